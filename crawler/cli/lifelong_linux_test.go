package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"crawler/crawler/api"
)

// These drills are about what a group meets over the years: backups, wrong clocks and supervisors.

func (l *lab) awaitNote(text string) {
	l.t.Helper()
	l.awaitStatus(text, func(s api.Status) bool { return strings.Contains(strings.Join(s.Notes, "\n"), text) })
}

func TestDrillRestore(t *testing.T) {
	names := []string{"a", "b", "c"}
	for _, victim := range names { // one of them is the last to stop
		t.Run(victim, func(t *testing.T) {
			l := drill(t, 80)
			if l == nil {
				return
			}
			nodes := l.group(paced, names...)
			startAll := func() {
				for _, name := range names {
					nodes[name] = l.node(name, "")
				}
				l.settle(3)
			}
			wantRefused := func(old *process) {
				if old.awaitLog("is from a history that its group has left").exit() != 1 {
					t.Fatal("the old copy did not fail")
				}
			}
			folder := l.path("crawl-data-" + victim)
			l.awaitFetched(500)
			l.run("stop --all")
			l.shell("cp -a " + folder + " " + l.path("backup"))
			startAll()
			l.awaitFetched(1200)

			// First it is started before the others.
			l.run("stop --all")
			l.shell(fmt.Sprintf("mv %s %s; cp -a %s %[1]s", folder, l.path("current"), l.path("backup")))
			l.fail("pages list", 1, "is an old copy")
			before := l.web.Report()
			old := l.node(victim, "").awaitLog("not fetching")
			l.fail("pages list", 1, "--partial")
			if after := l.web.Report(); after != before {
				t.Fatalf("the sites saw %+v, and then %+v", before, after)
			}
			for _, name := range names {
				if name != victim {
					l.node(name, "")
				}
			}
			wantRefused(old)
			l.shell(fmt.Sprintf("rm -r %s; mv %s %[1]s", folder, l.path("current")))
			current := l.node(victim, "")
			l.settle(3)

			// Then while they run, and its user follows the message.
			current.kill()
			l.shell(fmt.Sprintf("rm -r %s; mv %s %[1]s", folder, l.path("backup")))
			wantRefused(l.spawn("start --dashboard off --listen 127.0.0.1:0 --data " + folder))
			l.must(os.RemoveAll(folder))
			l.run("remove " + victim)
			l.join(victim)
			l.finish(oneNodesSecond)
			l.settle(3)
			l.run("check")
		})
	}
}

// skewedNow replaces the start of time.Now. It adds to the wall clock the seconds in the file
// that SKEW_FILE names, and leaves the monotonic clock alone, as setting a machine's clock does.
// Timers call Now on the scheduler's stack, where only a raw system call is allowed.
const skewedNow = `
var skewFile, _ = syscall.Getenv("SKEW_FILE")
var skewPath, _ = syscall.BytePtrFromString(skewFile)

func Now() Time {
	sec, nsec, mono := runtimeNow()
	var text [20]byte
	n, _, _ := syscall.RawSyscall6(syscall.SYS_READLINKAT, 0, uintptr(unsafe.Pointer(skewPath)), uintptr(unsafe.Pointer(&text)), 20, 0, 0)
	skew, _ := atoi(text[:max(int(n), 0)])
	sec += int64(skew)
`

// buildSkewable builds the program against a standard library whose wall clock can be set for one process.
func (l *lab) buildSkewable() string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	l.must(err)
	path := filepath.Join(strings.TrimSpace(string(root)), "src", "time", "time.go")
	source, err := os.ReadFile(path)
	l.must(err)
	const now = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n"
	if !strings.Contains(string(source), now) {
		l.t.Fatalf("%s has another Now than this drill knows", path)
	}
	l.write("time.go", strings.NewReplacer(now, skewedNow, "import (\n", "import (\n\t\"syscall\"\n\t\"unsafe\"\n").Replace(string(source)))
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{path: l.path("time.go")}})
	l.must(err)
	l.write("overlay.json", string(overlay))
	l.shell(fmt.Sprintf("go build -overlay %s -o %s crawler/cmd/crawler", l.path("overlay.json"), l.path("skewable")))
	return l.path("skewable")
}

func TestDrillClocks(t *testing.T) {
	l := drill(t, 60)
	if l == nil {
		return
	}
	skewed := *l
	skewed.program, skewed.env = l.buildSkewable(), append(l.env[:len(l.env):len(l.env)], "SKEW_FILE="+l.path("skew"))
	setClock := func(hours int) { l.shell(fmt.Sprintf("ln -sfn -- %d %s", hours*3600, l.path("skew"))) }
	recrawl := func(flags string, want int) {
		t.Helper()
		l.web.Reset(true)
		l.run("recrawl " + flags)
		l.run("wait")
		if l.web.Report().Fetched != want || l.web.Report().TooSoon > 0 {
			t.Errorf("recrawl %s: the sites saw %+v, want %d pages", flags, l.web.Report(), want)
		}
	}

	setClock(3)
	a := skewed.node("a", paced)
	l.join("b")
	l.join("c")
	l.settle(3)
	l.run("add --seeds seeds")
	l.awaitNote("the clock of a is 3h0m0s ahead")
	l.awaitFetched(800)
	a.signal(syscall.SIGTERM).succeed()
	l.awaitFetched(1600)
	setClock(-3)
	skewed.node("a", "")
	l.awaitNote("the clock of a is 3h0m0s behind")
	l.awaitFetched(2400)
	setClock(3) // while it runs; that ends its lease for a moment
	l.awaitNote("the clock of a is 3h0m0s ahead")
	report := l.finish(oneNodesSecond)
	l.within(2*time.Second+drillDelay, "longest wait of a site", report.LongestWait)

	recrawl("--older-than 1h", 0)
	recrawl("", report.Expected)
	if swept := lines[api.Swept](l, "pages delete --since 10m")[0]; swept.Deleted != int64(report.Expected) {
		t.Errorf("of the pages of the last minutes, %d were deleted", swept.Deleted)
	}
}

func TestDrillPark(t *testing.T) {
	l := drill(t, 5)
	if l == nil {
		return
	}
	l.env = append(l.env, "CRAWLER_PARK=on")
	const parked = "idles until it gets a signal"
	nodes := l.group(paced, "a", "b")
	join := "start --data crawl-data-b --dashboard off --listen 127.0.0.1:0 --join " + l.status().Members[0].Address
	l.run("leave b")
	nodes["b"].awaitLog(parked).signal(syscall.SIGTERM).succeed()
	rebooted := l.spawn(join).awaitLog(parked)
	l.finish(0)
	if len(l.status().Members) != 1 {
		t.Error("the node that had left has joined again")
	}
	rebooted.signal(syscall.SIGTERM).exit()
	l.run("stop")
	nodes["a"].awaitLog(parked).signal(syscall.SIGTERM).succeed()
	l.node("a", "--until-done").awaitLog(parked).signal(syscall.SIGTERM).succeed()
}

// The Go runtime ends a process in one way after a panic, a fatal error and SIGQUIT.
func TestDrillTheUnitTellsACrashFromWrongUsage(t *testing.T) {
	l := drill(t, 5)
	if l == nil {
		return
	}
	unit, err := os.ReadFile("../../configs/crawler.service")
	l.must(err)
	for line := range strings.Lines(string(unit)) {
		if variable, found := strings.CutPrefix(strings.TrimSpace(line), "Environment=GO"); found {
			l.env = append(l.env, "GO"+variable)
		}
	}
	l.fail("start --delay soon", 2, "--delay")
	node := l.node("a", "")
	if code := node.signal(syscall.SIGQUIT).exit(); code == 0 || code == 2 {
		t.Errorf("a crash exits with %d, after which the unit is not started again", code)
	}
	node.stderr = output{} // the stacks are no sign of a fault here
}
