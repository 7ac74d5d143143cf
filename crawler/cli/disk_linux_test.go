package cli

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/testweb"
	"crawler/storage/boltfile"
)

// These drills are about what is on a node's disk: how much, what is gone from it, and what is damaged.

// eachFile visits the files under a path in the lab. One that goes meanwhile is left out.
func (l *lab) eachFile(dir string, visit func(path string, info fs.FileInfo)) {
	_ = filepath.Walk(l.path(dir), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			visit(path, info)
		}
		return nil
	})
}

// storeSize is the disk that a node's store takes, as du counts it, without a file that is being rewritten.
func (l *lab) storeSize(name string) (size int64) {
	l.eachFile("crawl-data-"+name+"/store", func(path string, info fs.FileInfo) {
		if !strings.HasSuffix(path, boltfile.Unfinished) {
			size += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
	})
	return size
}

func (l *lab) holds(name, text string) (found bool) {
	l.eachFile("crawl-data-"+name, func(path string, _ fs.FileInfo) {
		content, _ := os.ReadFile(path)
		found = found || bytes.Contains(content, []byte(text))
	})
	return found
}

func TestDrillAMillionRevisits(t *testing.T) {
	l := drillOn(t, testweb.Options{Hosts: 50, Pages: 40, KiB: 12})
	if l == nil {
		return
	}
	node := l.group("--delay 0 --keep-versions 1", "a")["a"]
	l.run("wait")
	node.signal(syscall.SIGTERM).succeed()
	live := l.storeSize("a")
	wantSmall := func(what string, size, allowance int64) {
		t.Logf("%s: %d bytes, %.2f times the %d of the first crawl", what, size, float64(size)/float64(live), live)
		if size > live*3/2+allowance {
			t.Errorf("want at most 1.5 times, and %d bytes", allowance)
		}
	}

	node = l.node("a", "--revisit-after 200ms")
	var peak int64
	for next := 50_000; next <= 1_000_000; next += 50_000 {
		l.await("revisits", func() bool {
			time.Sleep(200 * time.Millisecond)
			peak = max(peak, l.storeSize("a"))
			return l.web.Report().NotModified >= next
		})
	}
	wantSmall("the most while it ran", peak, 16<<20) // the records of the last few seconds wait for their compaction
	l.run("set --revisit-after 0s")
	l.run("wait")
	l.await("the last compaction", func() bool { return l.storeSize("a") <= live*3/2 })
	if counted, size := l.status().Members[0].Bytes, l.storeSize("a"); counted < size*3/4 {
		t.Errorf("status and --max-disk count %d of its %d bytes", counted, size)
	}
	node.kill()
	began := time.Now()
	l.node("a", "")
	l.within(2*time.Second, "the restart after a crash", time.Since(began).Seconds())
	l.join("b")
	l.settle(2)
	l.checkPages("")
	l.run("check")
	l.run("stop --all")
	wantSmall("stopped", l.storeSize("a"), 0)
	wantSmall("a joiner", l.storeSize("b"), 0)
}

func TestDrillErase(t *testing.T) {
	l := drill(t, 17)
	if l == nil {
		return
	}
	// Noise is stored as it is, so it can be looked for.
	bodies := map[string]string{"/small": noiseText(1, 2000), "/large": noiseText(2, 9<<20), "/last": noiseText(3, 2000)}
	names := []string{"a", "b", "c"}
	l.group(paced+" --replicas 3", names...)
	site := l.fileSite(bodies)
	l.run("add --seeds seeds")
	l.run("wait")
	holders := func(path string) (found []string) {
		for _, name := range names {
			if l.holds(name, bodies[path][1000:1040]) {
				found = append(found, name)
			}
		}
		return found
	}
	for _, path := range []string{"/small", "/large", "/last"} {
		if len(holders(path)) != len(names) {
			t.Fatalf("%s is only on %v to begin with", path, holders(path))
		}
		l.run("pages delete --prefix " + site + path)
		began := time.Now()
		if path == "/last" {
			l.run("stop --all")
			if left := holders(path); len(left) > 0 {
				t.Errorf("after a clean stop, %s is on %v", path, left)
			}
			break
		}
		l.await("the body to be erased", func() bool { time.Sleep(time.Second); return len(holders(path)) == 0 })
		l.within(time.Minute, "erasing "+path, time.Since(began).Seconds())
	}
	l.checkPages("")
}

func TestDrillAPausedNodeLeaves(t *testing.T) {
	l := drill(t, 40)
	if l == nil {
		return
	}
	nodes := l.group(paced, "a", "b", "c")
	l.finish(0)
	pause := func(name string) {
		nodes[name].signal(syscall.SIGTERM).succeed()
		nodes[name] = l.node(name, "--min-free 1000TB").awaitLog("this node is paused")
	}
	pause("b")
	pause("c")
	l.awaitStatus("all slots to be short of copies", func(s api.Status) bool { return s.UnderReplicated == 1024 })
	nodes["b"].signal(syscall.SIGTERM).succeed()
	before := l.storeSize("c")
	nodes["b"] = l.node("b", "")
	l.await("c to give back its disk", func() bool { return l.storeSize("c") < before/4 })
	l.run("leave c")
	nodes["c"].succeed()
	l.settle(2)
	l.finish(0)
	nodes["b"].kill()
	l.awaitStatus("a group of two that has lost a node to be short of copies", func(s api.Status) bool { return s.UnderReplicated == 1024 })
}

// The damage is in the records of links, which a join and a leave then copy.
func TestDrillDamagedSoleCopy(t *testing.T) {
	l := drill(t, 40)
	if l == nil {
		return
	}
	node := l.group(paced, "a")["a"]
	l.awaitFetched(500)
	l.run("pause")
	node.signal(syscall.SIGTERM).succeed()
	flipped := 0
	for _, seed := range l.web.Seeds()[:10] {
		l.eachFile("crawl-data-a/store/journal", func(path string, _ fs.FileInfo) {
			content, err := os.ReadFile(path)
			l.must(err)
			if at := bytes.LastIndex(content, []byte(seed+"section-")); at >= 0 {
				content[at] ^= 1
				l.must(os.WriteFile(path, content, 0o600))
				flipped++
			}
		})
	}
	if flipped == 0 {
		t.Fatal("no record has such a URL")
	}
	l.node("a", "")
	l.join("b")
	l.run("leave a")
	l.must(os.RemoveAll(l.path("crawl-data-a")))
	l.run("resume")
	l.run("wait")
	if missing := l.web.Report().Missing; missing > 0 {
		t.Errorf("the crawl is done with %d pages missing", missing)
	}
	l.spawn("check").exit() // which fetches again the pages that were hit
	l.finish(flipped)
}

func TestDrillBrokenAnswers(t *testing.T) {
	l := drill(t, 4)
	if l == nil {
		return
	}
	var body atomic.Value
	var sent, ranges atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/file" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		content := body.Load().(string)
		if r.Header.Get("Range") != "" {
			ranges.Add(1)
		}
		if len(content) > 1<<20 { // only this one can be resumed
			w.Header().Set("ETag", `"large"`)
		}
		http.ServeContent(&breaking{w, min(4<<20, len(content)/2), &sent}, r, "", time.Time{}, strings.NewReader(content))
	}))
	defer server.Close()
	whole, url := noiseText(1, 10<<20), server.URL+"/file"
	body.Store(whole)
	l.node("a", "--delay 0 --keep-versions 1 "+url)
	l.run("wait")
	if l.run("pages get "+url) != whole || ranges.Load() != 2 || sent.Load() != int64(len(whole)) {
		t.Fatalf("the download was not resumed: %d bytes were sent, in %d ranges", sent.Load(), ranges.Load())
	}
	body.Store(noiseText(2, 5000))
	l.run("recrawl")
	l.run("wait")
	if why := l.run("why " + url); l.run("pages get "+url) != whole || !strings.Contains(why, "stays the latest") {
		t.Errorf("after a recrawl that broke off: %s", why)
	}
}

// breaking ends an answer after so many bytes of its body.
type breaking struct {
	http.ResponseWriter
	left int
	sent *atomic.Int64
}

func (w *breaking) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	w.left -= n
	w.sent.Add(int64(n))
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	return n, err
}
