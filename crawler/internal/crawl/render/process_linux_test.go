package render

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const doomedName = "RENDER_TEST_NAME"

// processesOf returns the status files of the processes that use a named browser's profile, by their command lines.
func processesOf(name string) map[string]string {
	found := map[string]string{}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte("crawler-browser-"+name+"-")) {
			status, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "status"))
			found[string(line)] = string(status)
		}
	}
	return found
}

func TestTheBrowserIsSandboxedAndDiesWithItsNode(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	b.name = os.Getenv(doomedName)
	if b.name != "" { // this is the node
		_, err := b.Render(t.Context(), Page{URL: "http://app.test/", Agent: "tester", Limit: time.Minute,
			Answer: Answer{Status: http.StatusOK, Body: []byte(`<html><script>new Image().src = '/a'; setTimeout(() => { for (;;); }, 50)</script>`)},
			Load:   func(context.Context, Request) *Answer { fmt.Println("running"); return nil }})
		t.Fatal("it was not killed: ", err)
	}
	b.name = fmt.Sprint("doomed", os.Getpid())
	node := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	node.Env = append(os.Environ(), doomedName+"="+b.name)
	out, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "running\n" {
		t.Fatalf("the node says %q", line)
	}
	tabs := 0
	for line, status := range processesOf(b.name) {
		if strings.Contains(status, "\nUid:\t0\t") {
			t.Errorf("%.100q runs as root", line)
		}
		if strings.Contains(line, "--type=renderer") && strings.Contains(status, "\nSeccomp:\t2") && !strings.Contains(line, "--no-sandbox") {
			tabs++
		}
	}
	if tabs == 0 {
		t.Error("no tab runs in a sandbox")
	}
	_, _ = node.Process.Kill(), node.Wait()
	for began := time.Now(); len(processesOf(b.name)) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("%d processes outlive the node", len(processesOf(b.name)))
		}
	}
	removeProfiles(b.name)
}
