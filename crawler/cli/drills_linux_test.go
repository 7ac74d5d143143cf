package cli

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/testweb"
)

// Drills put real processes through real faults, and hold them to the times that
// the docs promise. They need root and a quiet machine: scripts/drills.sh runs them.

const drillDelay = 200 * time.Millisecond

// drill runs the test again in network and mount namespaces of its own, and there returns its lab.
func drill(t *testing.T, pages int) *lab {
	return drillOn(t, testweb.Options{Hosts: 60, Pages: pages, KiB: 12, MinGap: drillDelay, Latency: 20 * time.Millisecond})
}

func drillOn(t *testing.T, web testweb.Options) *lab {
	switch os.Getenv("DRILLS") {
	case "":
		t.Skip("scripts/drills.sh runs the drills")
	case "inside":
		(&lab{t: t}).shell("ip link set lo up")
		return newWebLab(t, web)
	}
	again := exec.Command("unshare", "--net", "--mount", os.Args[0], "-test.v", "-test.run", "^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	again.Env = append(os.Environ(), "DRILLS=inside")
	out, err := again.CombinedOutput()
	for line := range strings.Lines(string(out)) {
		if err != nil || strings.Contains(line, "_test.go:") {
			t.Log(strings.TrimSpace(line))
		}
	}
	if err != nil {
		t.Fail()
	}
	return nil
}

var paced = "--delay " + drillDelay.String()

// oneNodesSecond is what one of three nodes fetches in a second.
const oneNodesSecond = 60 * int(time.Second/drillDelay) / 3

func (l *lab) within(limit time.Duration, what string, seconds float64) {
	l.t.Helper()
	l.t.Logf("%s: %.2f s", what, seconds)
	if seconds > limit.Seconds() {
		l.t.Errorf("want at most %v", limit)
	}
}

func TestDrillJoinAndLeave(t *testing.T) {
	l := drill(t, 60)
	if l == nil {
		return
	}
	l.group(paced, "a")
	for i, name := range []string{"b", "c"} {
		l.awaitFetched(600 * (i + 1))
		began := time.Now()
		l.join(name)
		l.awaitStatus("the joiner to fetch", func(s api.Status) bool { return s.Members[i+1].Fetched > 0 })
		l.within(2*time.Second, "from start to fetching", time.Since(began).Seconds())
	}
	l.run("leave a")
	l.must(os.RemoveAll(l.path("crawl-data-a")))
	l.within(2*time.Second+drillDelay, "longest wait of a site", l.finish(0).LongestWait)
}

func TestDrillLoseANode(t *testing.T) {
	for _, victim := range []string{"a", "b", "c"} { // a is the coordinator
		t.Run(victim, func(t *testing.T) {
			if l := drill(t, 60); l != nil {
				nodes := l.group(paced, "a", "b", "c")
				l.awaitFetched(1000)
				nodes[victim].kill()
				l.must(os.RemoveAll(l.path("crawl-data-" + victim)))
				l.within(5*time.Second+drillDelay, "longest wait of a site", l.finish(oneNodesSecond).LongestWait)
			}
		})
	}
}

func TestDrillKillAtAnyMoment(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"a", "b", "c"}} {
		t.Run(fmt.Sprint(len(names)), func(t *testing.T) {
			l := drill(t, 60)
			if l == nil {
				return
			}
			nodes, random := l.group(paced, names...), rand.New(rand.NewPCG(1, 0))
			for range 12 {
				time.Sleep(time.Duration(random.IntN(1800)) * time.Millisecond)
				for _, node := range nodes {
					node.signal(os.Kill)
				}
				for name, node := range nodes {
					node.exit()
					nodes[name] = l.spawn("start --dashboard off --data crawl-data-" + name)
				}
			}
			for _, node := range nodes {
				node.awaitLog("is running")
			}
			l.finish(math.MaxInt)
		})
	}
}

func TestDrillKillWhileSlotsMove(t *testing.T) {
	l := drill(t, 200)
	if l == nil {
		return
	}
	nodes := l.group(paced, "a", "b", "c")
	bounce := func(name string) {
		nodes[name].kill()
		nodes[name] = l.node(name, "")
	}
	for i, victim := range []string{"a", "joiner"} {
		l.awaitFetched(2000 * (i + 1))
		name := fmt.Sprint("joiner", i)
		nodes[name] = l.join(name)
		bounce(strings.Replace(victim, "joiner", name, 1))
		l.settle(4 + i)
	}
	for leaver, victim := range map[string]string{"joiner0": "b", "joiner1": "joiner1"} {
		leaving := l.spawn("leave " + leaver)
		time.Sleep(60 * time.Millisecond)
		bounce(victim)
		if leaving.exit() != 0 {
			l.awaitStatus("its return", func(s api.Status) bool { return s.Moving+s.UnderReplicated == 0 })
			l.run("leave " + leaver)
		}
	}
	l.settle(3)
	nodes["c"].kill()
	l.must(os.RemoveAll(l.path("crawl-data-c")))
	l.run("remove c") // which starts the repair
	bounce("b")
	l.finish(math.MaxInt)
	l.settle(2)
	l.run("check")
}

func TestDrillFreeze(t *testing.T) {
	l := drill(t, 120)
	if l == nil {
		return
	}
	nodes := l.group(paced, "a", "b", "c")
	for _, name := range []string{"a", "c"} {
		nodes[name].signal(syscall.SIGSTOP)
		nodes["b"].awaitLog(name + " is down")
		time.Sleep(2 * time.Second)
		nodes[name].signal(syscall.SIGCONT)
		l.settle(3)
	}
	l.finish(2 * oneNodesSecond)
}

func TestDrillPartitions(t *testing.T) {
	for _, delay := range []time.Duration{0, 50 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			l := drill(t, 250)
			if l == nil {
				return
			}
			n := newNetwork(l, 3, delay)
			n.on(0, "start --seeds ../seeds --allow-private --proxy "+n.proxy+" "+paced).awaitLog("to add a node")
			token := "CRAWLER_TOKEN=" + strings.TrimSpace(n.on(0, "token").succeed())
			for machine := 1; machine < 3; machine++ {
				n.on(machine, "start --join "+machineAddress(0), token).awaitLog("is running")
			}
			l.env = append(l.env, token, "CRAWLER_NODE="+machineAddress(1))
			for _, cut := range []func(){
				func() { n.cut(0, 1, 2); n.cut(1, 0); n.cut(2, 0) }, // the coordinator, both ways
				func() { n.cut(2, 0, 1) },                           // one that can send but not hear
				func() { n.cut(0, 2) },                              // one direction of one pair
			} {
				l.settle(3)
				cut()
				l.awaitStatus("a member to be put out", func(s api.Status) bool {
					return slices.ContainsFunc(s.Members, func(m api.Member) bool { return m.State == "down" })
				})
				time.Sleep(3 * time.Second)
				n.heal(0, 1, 2)
			}
			l.settle(3)
			l.finish(math.MaxInt)
			l.run("check")
		})
	}
}

func TestDrillTwoNodes(t *testing.T) {
	l := drill(t, 100)
	if l == nil {
		return
	}
	nodes := l.group(paced, "a", "b")
	l.awaitFetched(500)
	nodes["b"].kill()
	l.awaitStatus("a to take over", func(s api.Status) bool { return s.Members[0].Slots == 1024 })
	nodes["b"] = l.node("b", "")
	l.settle(2)
	nodes["a"].kill()
	nodes["b"].awaitLog("`crawler recover`")
	l.run("recover")
	old := l.spawn("start --dashboard off --data crawl-data-a")
	if old.awaitLog("recovered without this node").exit() != 1 {
		t.Error("the old coordinator did not fail")
	}
	l.must(os.RemoveAll(l.path("crawl-data-a")))
	l.finish(3 * oneNodesSecond)
}

func TestDrillOneCopy(t *testing.T) {
	l := drill(t, 40)
	if l == nil {
		return
	}
	nodes := l.group(paced+" --replicas 1", "a", "b", "c")
	l.awaitFetched(1000)
	nodes["c"].kill()
	l.must(os.RemoveAll(l.path("crawl-data-c")))
	l.awaitStatus("the note", func(s api.Status) bool { return strings.Contains(strings.Join(s.Notes, ""), "wait for c") })
	l.fail("pages list", 1, "kept on c")
	l.fail("remove c", 1, "--force")
	l.run("remove c --force")
	l.finish(600)
}

func TestDrillFullDisk(t *testing.T) {
	for name, c := range map[string]struct {
		nodes []string
		flags string
	}{
		"nearly":        {[]string{"a"}, " --min-free 20MB"},
		"wholly":        {[]string{"a"}, " --min-free none"},
		"wholly-in-one": {[]string{"a", "b", "c"}, " --min-free none"},
	} {
		t.Run(name, func(t *testing.T) {
			l := drill(t, 80)
			if l == nil {
				return
			}
			disk := l.path("crawl-data-a")
			l.shell("mkdir " + disk + "; mount -t tmpfs -o size=150m none " + disk)
			t.Cleanup(func() { l.shell("umount -l " + disk) })
			nodes := l.group(paced+c.flags, c.nodes...)
			l.awaitFetched(600)
			l.shell("cat /dev/zero >" + disk + "/filler || true")
			if name == "nearly" {
				l.shell("truncate -s -10M " + disk + "/filler")
			}
			nodes["a"].awaitLog("this node is paused")
			l.awaitStatus("the note", func(s api.Status) bool { return strings.Contains(fmt.Sprint(s.Notes, s.Members), "disk") })
			time.Sleep(4 * time.Second)
			l.must(os.Remove(disk + "/filler"))
			l.settle(len(c.nodes))
			l.finish((len(c.nodes) - 1) * oneNodesSecond)
			l.run("check")
		})
	}
}

func TestDrillDamagedRecord(t *testing.T) {
	l := drill(t, 10)
	if l == nil {
		return
	}
	l.group(paced, "a", "b")
	l.finish(0)
	l.run("stop --all")
	segment := l.path("crawl-data-a/store/journal/000000000000.segment")
	content, err := os.ReadFile(segment)
	l.must(err)
	l.must(os.WriteFile(segment, bytes.Replace(content, []byte("<title>Site"), []byte("<title>SITE"), 5), 0o600))
	if l.spawn("check").exit() != 1 {
		t.Fatal("check found no damage")
	}
	l.node("a", "")
	l.node("b", "")
	l.settle(2)
	if v := lines[verdict](l, "check")[0]; v.Healed != 5 || lines[verdict](l, "check")[0].Healed != 0 {
		t.Errorf("check says %+v", v)
	}
	l.finish(0)
}

func TestDrillBusyCores(t *testing.T) {
	l := drill(t, 300)
	if l == nil {
		return
	}
	l.group(paced, "a", "b", "c")
	view := l.status().View
	busy, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for range 4 * runtime.NumCPU() {
		hog := exec.CommandContext(busy, "sh", "-c", "while :; do :; done")
		l.must(hog.Start())
		defer func() { _ = hog.Wait() }()
	}
	<-busy.Done()
	l.finish(0)
	if l.status().View != view {
		t.Errorf("the view changed: %+v", l.status().Members)
	}
}

func TestDrillRollingRestart(t *testing.T) {
	l := drill(t, 80)
	if l == nil {
		return
	}
	nodes := l.group(paced, "a", "b", "c")
	l.awaitFetched(2000)
	for name, node := range nodes {
		began := time.Now()
		node.signal(syscall.SIGTERM).succeed()
		l.within(10*time.Second, "the stop", time.Since(began).Seconds())
		journal := l.path("crawl-data-" + name + "/store/journal")
		before, _ := os.ReadDir(journal)
		l.node(name, "")
		held := l.settle(3).Members[0].Bytes
		// Each run of a node begins a new segment, so the last holds what it has been sent.
		after, _ := os.ReadDir(journal)
		segment, err := os.ReadFile(journal + "/" + after[len(after)-1].Name())
		l.must(err)
		written := len(bytes.TrimRight(segment, "\x00"))
		t.Logf("%s wrote %d bytes since its restart, and holds about %d", name, written, held)
		if len(after) != len(before)+1 || int64(written) > held/2 {
			t.Error("it copied more than it missed")
		}
	}
	l.finish(0)
}
