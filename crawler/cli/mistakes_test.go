package cli

import (
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"crawler/crawler/internal/testweb"
)

func TestMistakesGetOneSentence(t *testing.T) {
	t.Parallel()
	l := newWebLab(t, testweb.Options{Hosts: 2, Pages: 4})
	l.fail("status", 1, "crawler start URL")
	l.node("a", "--delay 0 "+l.web.Seeds()[0])
	l.run("wait")
	address := l.status().Members[0].Address
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	l.must(err)
	l.must(closed.Close())
	l.write("typo.toml", "dealy = '1s'\n")
	l.write("wrong-token", "another group's token\n")
	l.write("empty", "# nothing\n")
	const elsewhere = " --data other --listen 127.0.0.1:0 --dashboard off"
	for _, mistake := range []struct {
		line string
		code int
		text string
	}{
		{"start ftp://127.0.0.1/", 2, "http"},
		{"start seeds", 2, "--seeds seeds"},
		{"start --seeds empty", 1, "no seed"},
		{"start --seeds absent", 1, "absent"},
		{"start --config typo.toml", 2, "delay"},
		{"start --delay soon", 2, "500ms"},
		{"start --no-such-flag", 2, "--help"},
		{"stard", 2, "start"},
		{"start --data crawl-data-a", 1, "in use"},
		{"start --join " + closed.Addr().String() + elsewhere, 1, "no node answers"},
		{"start --token-file wrong-token --join " + address + elsewhere, 1, "crawler token"},
		{"start --delay 9s --join " + address + elsewhere, 1, "crawler set"},
		{"start --name a --join " + address + elsewhere, 1, "name"},
		{"pages list --token-file wrong-token --node " + address, 1, "token"},
		{"pause --token-file wrong-token --node " + address, 1, "token"},
		{"leave", 1, "last node"},
		{"leave nobody", 1, "the group has a"},
		{"remove a", 1, "crawler leave"},
		{"recover", 1, "needs no recovery"},
		{"set", 2, "give a setting"},
		{"pages list --status ok", 2, "404"},
		{"pages export --format zip", 2, "warc"},
		{"pages grep (", 2, "missing closing"},
		{"pages lsit", 2, "lsit"},
		{"crawl", 2, "start"},
		{"export", 2, "pages"},
		{"completion tcsh", 2, "tcsh"},
		{"pages get", 2, "URL is missing"},
		{"pages export warc", 2, `"warc" is an argument too many`},
		{"pages export", 2, "--format"},
		{"pages export --format files", 2, "with -o"},
		{"status --node http://" + address, 2, "HOST:PORT"},
		{"errors --cause 404", 0, "--all --summary"},
		{"errors --summary", 0, "no errors"},
	} {
		l.fail(mistake.line, mistake.code, mistake.text)
	}
	if _, err := os.Stat(l.path("other")); err == nil {
		t.Error("a join that failed left a folder behind")
	}

	for line, want := range map[string]string{"leave a": "a\n", "start --scope h": "host\n", "pages export --format w": "warc\n"} {
		if got := l.run("__complete " + line); !strings.Contains(got, want) {
			t.Errorf("%s is completed by %q", line, got)
		}
	}

	sendJunk(l, address)
	l.run("check")
	l.run("stop")
	l.fail("start --data crawl-data-a "+l.web.Seeds()[1], 1, "holds another crawl")
	for _, file := range []string{"store/journal/000000000000.segment", "store/store.db", "node.json", "group.db"} {
		l.must(os.Truncate(l.path("crawl-data-a/"+file), 5000))
		l.fail("start --data crawl-data-a --listen 127.0.0.1:0", 1, file)
	}
}

func sendJunk(l *lab, address string) {
	random := rand.NewChaCha8([32]byte{1})
	for _, start := range []string{"", "GET /api/status HTTP/1.1\r\n\r\n", "\x16\x03\x01\xff\xff"} {
		junk := make([]byte, 70_000)
		_, _ = random.Read(junk[copy(junk, start):])
		conn, err := net.Dial("tcp", address)
		l.must(err)
		_, _ = conn.Write(junk) // the node hangs up early
		l.must(conn.Close())
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if strings.Contains(flag.Usage, "`") {
				t.Errorf("the help of %s would show what --%s has in back quotes as its value", cmd.CommandPath(), flag.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot())
}

func TestTextFromPagesHasNoControlCodes(t *testing.T) {
	if got := oneLine("a\x1b]0;title\x07b\u009b2J\r\nc\u202ed"); got != "a\ufffd]0;title\ufffdb\ufffd2J c\ufffdd" {
		t.Errorf("got %q", got)
	}
}
