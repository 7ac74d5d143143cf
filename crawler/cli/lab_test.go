package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/testweb"
)

// The test binary stands in for the program, so that its processes are real and yet under the race detector.
const asProgram = "TEST_AS_CRAWLER"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(Main())
	}
	os.Exit(m.Run())
}

// patience bounds every wait. It is no measure of speed.
const patience = 2 * time.Minute

// lab is a working folder and a user, with real processes and, if asked for, a web.
type lab struct {
	t   *testing.T
	dir string
	env []string
	web *testweb.Web
	// program, if set, is run in place of this one.
	program string
}

func newLab(t *testing.T) *lab {
	l := &lab{t: t, dir: t.TempDir()}
	l.env = []string{asProgram + "=1", "HOME=" + l.dir, "XDG_CONFIG_HOME=" + filepath.Join(l.dir, ".config"), "PATH=" + os.Getenv("PATH"), "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	return l
}

// newWebLab also starts a web, whose seeds are in the file "seeds".
func newWebLab(t *testing.T, o testweb.Options) *lab {
	l := newLab(t)
	var err error
	l.web, err = testweb.Start(o)
	if errors.Is(err, syscall.EADDRNOTAVAIL) {
		t.Skip("this system has no loopback addresses beyond 127.0.0.1")
	}
	l.must(err)
	t.Cleanup(l.web.Close)
	l.write("seeds", strings.Join(l.web.Seeds(), "\n"))
	return l
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) write(name, content string) { l.must(os.WriteFile(l.path(name), []byte(content), 0o600)) }

// output collects what a process writes, while it runs.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type process struct {
	l              *lab
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// spawn starts the program with a command line split at spaces, under a wrapper command if one is given.
func (l *lab) spawn(line string, wrapper ...string) *process {
	l.t.Helper()
	self, err := os.Executable()
	l.must(err)
	args := slices.Concat(wrapper, []string{cmp.Or(l.program, self)}, strings.Fields(line))
	ctx, cancel := context.WithTimeout(context.Background(), 15*patience)
	p := &process{l: l, cmd: exec.CommandContext(ctx, args[0], args[1:]...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = l.dir, l.env, &p.stdout, &p.stderr
	l.must(p.cmd.Start())
	go func() { _ = p.cmd.Wait(); close(p.exited) }()
	l.t.Cleanup(func() {
		cancel()
		<-p.exited
		log := p.stderr.String()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			l.t.Errorf("crawler %s crashed", line)
		}
		if l.t.Failed() && log != "" {
			l.t.Logf("crawler %s:\n%.6000s", line, log)
		}
	})
	return p
}

func (p *process) exit() int {
	p.l.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		<-p.exited
		p.l.t.Fatalf("%v does not end", p.cmd.Args[1:])
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) succeed() string {
	p.l.t.Helper()
	if code := p.exit(); code != 0 {
		p.l.t.Fatalf("%v exited with %d", p.cmd.Args[1:], code)
	}
	return p.stdout.String()
}

func (p *process) signal(s os.Signal) *process {
	p.l.t.Helper()
	p.l.must(p.cmd.Process.Signal(s))
	return p
}

func (p *process) kill() { p.signal(os.Kill).exit() }

func (p *process) awaitLog(text string) *process {
	p.l.t.Helper()
	p.l.await(fmt.Sprintf("%q in the log", text), func() bool {
		select {
		case <-p.exited:
			if !strings.Contains(p.stderr.String(), text) {
				p.l.t.Fatalf("%v ended before it said %q", p.cmd.Args[1:], text)
			}
		default:
		}
		return strings.Contains(p.stderr.String(), text)
	})
	return p
}

func (l *lab) run(line string) string { l.t.Helper(); return l.spawn(line).succeed() }

// fail expects an exit code, and one line that has the given text.
func (l *lab) fail(line string, code int, text string) {
	l.t.Helper()
	p := l.spawn(line)
	got := p.exit()
	if message := p.stderr.String(); got != code || !strings.Contains(message, text) || strings.Count(message, "\n") != 1 {
		l.t.Errorf("crawler %s: exit %d with %q, want %d and one line with %q", line, got, message, code, text)
	}
}

func (l *lab) await(what string, ready func() bool) {
	l.t.Helper()
	for began := time.Now(); !ready(); time.Sleep(25 * time.Millisecond) {
		if time.Since(began) > patience {
			l.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// node starts the node of folder crawl-data-NAME on a free port.
func (l *lab) node(name, flags string) *process {
	l.t.Helper()
	return l.spawn(fmt.Sprintf("start --name %s --data crawl-data-%[1]s --listen 127.0.0.1:0 --dashboard off %s", name, flags)).awaitLog("is running")
}

// group starts a first node with the web's seeds, and has the others join it.
func (l *lab) group(flags string, names ...string) map[string]*process {
	l.t.Helper()
	nodes := map[string]*process{names[0]: l.node(names[0], flags)}
	for _, name := range names[1:] {
		nodes[name] = l.join(name)
	}
	l.settle(len(names))
	l.run("add --seeds seeds")
	return nodes
}

func (l *lab) join(name string) *process {
	l.t.Helper()
	return l.node(name, "--join "+l.status().Members[0].Address)
}

func lines[Row any](l *lab, line string) (rows []Row) {
	l.t.Helper()
	for text := range strings.Lines(l.run(line + " --json")) {
		rows = append(rows, *new(Row))
		l.must(json.Unmarshal([]byte(text), &rows[len(rows)-1]))
	}
	return rows
}

func (l *lab) status() api.Status { l.t.Helper(); return lines[api.Status](l, "status")[0] }

func (l *lab) awaitStatus(what string, ready func(api.Status) bool) (s api.Status) {
	l.t.Helper()
	l.await(what, func() bool { time.Sleep(100 * time.Millisecond); s = l.status(); return ready(s) })
	return s
}

func (l *lab) settle(up int) api.Status {
	l.t.Helper()
	return l.awaitStatus("the slots to settle", func(s api.Status) bool {
		others := slices.DeleteFunc(slices.Clone(s.Members), func(m api.Member) bool { return m.State == "up" })
		return len(s.Members)-len(others) == up && s.Moving+s.UnderReplicated+s.Unavailable == 0
	})
}

func (l *lab) awaitFetched(pages int) {
	l.t.Helper()
	l.await("pages to be fetched", func() bool { return l.web.Report().Fetched >= pages })
}

// finish waits for the end of the crawl, and checks the web's account and every stored page.
func (l *lab) finish(repeats int) testweb.Report {
	l.t.Helper()
	l.run("wait")
	report := l.web.Report()
	l.t.Logf("%+v", report)
	allowed := report
	if allowed.Repeats <= repeats {
		allowed.Repeats = 0
	}
	if faults := allowed.Faults(); len(faults) > 0 || report.MaxParallel != 1 {
		l.t.Fatalf("the sites report %v, and up to %d requests at once", faults, report.MaxParallel)
	}
	l.checkPages("")
	return report
}

// checkPages compares the list and the files export with the manifest, and some pages as `pages get` gives them.
func (l *lab) checkPages(flags string) {
	l.t.Helper()
	manifest := l.web.Manifest()
	listed := lines[api.Listed](l, "pages list "+flags)
	once := map[string]bool{}
	for i, page := range listed {
		want, expected := manifest[string(page.URL)]
		if !expected || once[string(page.URL)] {
			l.t.Errorf("%s is listed twice, or is no page", page.URL)
		}
		once[string(page.URL)] = true
		if i%(len(listed)/4+1) == 0 && sha256.Sum256([]byte(l.run("pages get "+flags+" "+string(page.URL)))) != want {
			l.t.Errorf("%s is not what the site serves", page.URL)
		}
	}
	bodies := l.exportedBodies(flags)
	for _, want := range manifest {
		bodies[want]--
		if bodies[want] != 0 {
			l.t.Fatalf("the export does not have each of the %d pages once; %d are listed", len(manifest), len(listed))
		}
	}
}

func (l *lab) exportedBodies(flags string) map[[32]byte]int {
	l.t.Helper()
	out := filepath.Join(l.t.TempDir(), "files")
	l.run("pages export --format files -o " + out + " " + flags)
	return bodiesUnder(l, out)
}

func bodiesUnder(l *lab, dir string) map[[32]byte]int {
	bodies := map[[32]byte]int{}
	l.must(filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		body, err := os.ReadFile(path)
		bodies[sha256.Sum256(body)]++
		return err
	}))
	return bodies
}
