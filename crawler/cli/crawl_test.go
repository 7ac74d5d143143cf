package cli

import (
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/port"
	"crawler/crawler/internal/testweb"
)

// slowWeb takes some seconds at slowDelay, so that things can happen during its crawl.
var slowWeb = testweb.Options{Hosts: 16, Pages: 50, MinGap: 100 * time.Millisecond, Latency: 2 * time.Millisecond}

const slowDelay = "--delay 100ms"

func TestOneNodeCrawlsAndItsFolderAnswers(t *testing.T) {
	t.Parallel()
	l := newWebLab(t, testweb.Options{Hosts: 10, Pages: 20, KiB: 12})
	node := l.node("a", "--seeds seeds --delay 0 --until-done")
	node.succeed()
	node.awaitLog("the crawl is done, with 200 pages")
	l.finish(0)
	if s := l.status(); s.State != api.Done || s.Pages != 200 || s.Running || s.Members[0].Bytes != s.Bytes {
		t.Errorf("the folder's status is %+v", s)
	}
	seed := l.web.Seeds()[0]
	for url, want := range map[string]api.URLState{
		seed:                            {State: "stored"},
		seed + "private-0/draft-0.html": {State: "skipped", Cause: "robots"},
		"http://127.0.0.1:9/":           {State: "skipped", Cause: "scope"},
		seed + "nothing-links-here":     {State: "unknown"},
	} {
		if got := lines[api.URLState](l, "why "+url)[0]; got.State != want.State || got.Cause != want.Cause || got.Reason == "" {
			t.Errorf("why %s: %+v", url, got)
		}
	}
	if shown := l.run("pages show " + seed); !strings.Contains(shown, "Site 0 page 0") {
		t.Errorf("pages show: %s", shown)
	}
	if hosts := lines[api.Host](l, "hosts"); len(hosts) != 10 || hosts[0].Pages != 20 {
		t.Errorf("hosts: %+v", hosts)
	}
	if matches := lines[api.Match](l, "pages grep s3p7\\b"); len(matches) != 1 {
		t.Errorf("pages grep: %+v", matches)
	}
	l.run("check")
	l.fail("pages get "+seed+"private-0/draft-0.html", 1, "robots.txt says")
	l.fail("pause", 1, "`crawler start` resumes")
}

func TestNodesJoinAndLeaveDuringACrawl(t *testing.T) {
	t.Parallel()
	l := newWebLab(t, slowWeb)
	first := l.node("a", "--seeds seeds "+slowDelay)
	l.awaitFetched(50)
	l.join("b")
	l.join("c")
	var slots []int
	for _, m := range l.settle(3).Members {
		slots = append(slots, m.Slots)
	}
	if slices.Max(slots)-slices.Min(slots) > 1 {
		t.Errorf("the members own %v slots", slots)
	}
	if early := lines[api.Listed](l, "pages list"); len(early) == 0 {
		t.Error("no page is listed during the crawl")
	}
	l.fail("leave", 2, "a, b, c")
	l.run("leave a")
	l.must(os.RemoveAll(l.path("crawl-data-a")))
	first.succeed()
	l.finish(0)
	l.checkPages("--data crawl-data-c")
	l.run("check")
	l.run("stop --all")
	l.checkPages("")
}

func TestCleanStopsResumeWithNoRepeats(t *testing.T) {
	t.Parallel()
	l := newWebLab(t, slowWeb)
	lone := l.node("a", "--seeds seeds "+slowDelay)
	l.awaitFetched(50)
	lone.signal(os.Interrupt).succeed()
	nodes := []*process{l.node("a", ""), l.join("b"), l.join("c")}
	l.settle(3)
	for _, node := range nodes[:2] {
		node.signal(os.Interrupt)
	}
	nodes[0].succeed()
	nodes[1].succeed()
	nodes[2].signal(os.Interrupt).succeed()
	l.fail("pages list --data crawl-data-a", 1, "--partial")
	for _, name := range []string{"b", "a", "c"} {
		l.node(name, "")
	}
	l.finish(0)
}

func TestKilledNodesLoseNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow, and runs no code that the other tests do not")
	}
	t.Parallel()
	l := newWebLab(t, slowWeb)
	nodes := l.group(slowDelay, "a", "b", "c")
	l.awaitFetched(100)
	for _, node := range nodes {
		node.signal(os.Kill)
	}
	for name, node := range nodes {
		node.exit()
		nodes[name] = l.node(name, "")
	}
	coordinator := l.settle(3).Members[0].Name
	nodes[coordinator].kill()
	l.must(os.RemoveAll(l.path("crawl-data-" + coordinator)))
	l.finish(math.MaxInt)
}

func TestUntilDoneEndsEveryNode(t *testing.T) {
	t.Parallel()
	l := newWebLab(t, testweb.Options{Hosts: 20, Pages: 10})
	nodes := []*process{l.node("a", "--delay 0 --until-done")}
	for _, name := range []string{"b", "c"} {
		nodes = append(nodes, l.node(name, "--until-done --join "+l.status().Members[0].Address))
	}
	l.run("add --seeds seeds")
	for _, node := range nodes {
		node.succeed()
	}
	l.finish(0)
}

func TestAGroupNeedsNoFlags(t *testing.T) {
	t.Parallel()
	probe, err := net.Listen("tcp", ":"+port.Default)
	if err != nil {
		t.Skip("the default port is taken, maybe by a node that must not be joined")
	}
	l := newWebLab(t, testweb.Options{Hosts: 1, Pages: 4})
	l.must(probe.Close())
	first := l.spawn("start " + l.web.Seeds()[0]).awaitLog("is running")
	l.spawn("start --join localhost").awaitLog("crawl-data-2")
	l.spawn("start --join localhost").awaitLog("crawl-data-3")
	l.run("leave " + l.status().Node)
	first.succeed()
	l.spawn("start --join localhost").awaitLog("is running")
	l.finish(0)
}

func TestABareStartResumesTheNodeThatIsLeft(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	const start = "start --listen 127.0.0.1:0 --dashboard off"
	first := l.spawn(start + " --name one").awaitLog("is running")
	l.spawn(start + " --name two --join " + l.status().Members[0].Address).awaitLog("is running")
	l.run("leave one")
	first.succeed()
	l.run("stop")
	l.spawn(start).awaitLog("node two is running")
}

func TestRecrawlFollowAndDelete(t *testing.T) {
	t.Parallel()
	l := newWebLab(t, testweb.Options{Hosts: 10, Pages: 10})
	l.group("--delay 0", "a", "b")
	l.finish(0)
	follower := l.spawn("pages follow --json --from-start --cursor cursor")
	l.await("the stored pages", func() bool { return strings.Count(follower.stdout.String(), "\n") == 100 })
	follower.signal(os.Interrupt).succeed()

	first, edited := l.run("pages get "+l.web.Seeds()[0]), time.Now().UTC().Format(time.RFC3339Nano)
	l.web.Edit()
	l.web.Reset(true)
	l.run("recrawl")
	if report := l.finish(0); report.NotModified != 90 {
		t.Errorf("%d of 100 pages were answered 304", report.NotModified)
	}
	if changed := lines[api.Listed](l, "pages list --changed-since "+edited); len(changed) != 10 {
		t.Errorf("%d pages have changed", len(changed))
	}
	if versions := lines[api.Listed](l, "pages history "+l.web.Seeds()[0]); len(versions) != 2 || l.run("pages get --at "+edited+" "+l.web.Seeds()[0]) != first {
		t.Errorf("the first version is not kept: %+v", versions)
	}
	follower = l.spawn("pages follow --json --from-start --cursor cursor")
	l.await("the changed pages", func() bool { return strings.Count(follower.stdout.String(), "\n") >= 10 })
	if got := strings.Count(follower.signal(os.Interrupt).succeed(), "\n"); got != 10 {
		t.Errorf("the cursor gave %d pages", got)
	}

	l.fail("pages delete", 2, "--all")
	l.run("pages delete --prefix " + l.web.Seeds()[0])
	if left := lines[api.Listed](l, "pages list"); len(left) != 90 || l.status().Pages != 90 {
		t.Errorf("%d pages are left", len(left))
	}
	later := time.Now().UTC().Format(time.RFC3339Nano)
	l.run("recrawl --prefix " + l.web.Seeds()[1])
	l.run("wait")
	l.run("pages delete --since " + later)
	if left := lines[api.Listed](l, "pages list"); len(left) != 80 {
		t.Errorf("%d pages are left of those that were not visited since", len(left))
	}
	l.run("check")
}

func TestTheDemoEndsByItself(t *testing.T) {
	t.Parallel()
	if out := newLab(t).run("demo"); !strings.Contains(out, "2400 pages match") || !strings.Contains(out, " 1. Site 42 page 7\n") {
		t.Errorf("the demo said: %s", out)
	}
}
