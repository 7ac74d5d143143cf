package cli

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/api"
)

// impatient drops a reader that takes nothing for three seconds.
type impatient struct{ http.ResponseWriter }

func (w impatient) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(3 * time.Second))
	return w.ResponseWriter.Write(p)
}

// servedFile is the body of /KIND/SEED/SIZE: noise, or for the kinds "text" and "gzip" noise that can be compressed.
func servedFile(path string) (body io.Reader, kind string, size int64) {
	var seed byte
	if _, err := fmt.Sscanf(strings.ReplaceAll(path, "/", " "), "%s %d %d", &kind, &seed, &size); err != nil {
		return nil, "", 0
	}
	// Making it costs nothing, so that the server keeps no core from the nodes or the small sites.
	var runs []io.Reader
	for made, from := int64(0), int(seed)*1001; made < size; from += 1<<20 + 1 {
		run := []string{noisePool()[from%(7<<20):][:1<<20]}
		if kind != "noise" {
			run = []string{run[0][:1<<14], filler}
		}
		for _, text := range run {
			runs, made = append(runs, strings.NewReader(text)), made+int64(len(text))
		}
	}
	return io.LimitReader(io.MultiReader(runs...), size), kind, size
}

var (
	noisePool = sync.OnceValue(func() string { return noiseText(0, 8<<20) })
	filler    = strings.Repeat("some text\n", 10_000)
)

// serveFiles serves files on every loopback address of the drill's network, and returns the port.
func (l *lab) serveFiles() int {
	listener, err := net.Listen("tcp4", ":0")
	l.must(err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, kind, size := servedFile(r.URL.Path)
		w.Header().Set("Content-Type", "application/octet-stream")
		switch kind {
		case "":
			w.WriteHeader(http.StatusNotFound)
		case "gzip":
			w.Header().Set("Content-Encoding", "gzip")
			zipped, _ := gzip.NewWriterLevel(impatient{w}, gzip.BestSpeed)
			_, _ = io.Copy(zipped, body)
			_ = zipped.Close()
		default:
			w.Header().Set("Content-Length", fmt.Sprint(size))
			_, _ = io.Copy(impatient{w}, body)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	l.t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}

func (l *lab) sum(body io.Reader) [32]byte {
	hash := sha256.New()
	_, err := io.Copy(hash, body)
	l.must(err)
	return [32]byte(hash.Sum(nil))
}

// wantFile compares a file with the one that is served at a path, and removes it.
func (l *lab) wantFile(name, path string) {
	l.t.Helper()
	file, err := os.Open(name)
	l.must(err)
	defer file.Close()
	if served, _, _ := servedFile(path); l.sum(file) != l.sum(served) {
		l.t.Errorf("%s is not what is served at %s", name, path)
	}
	l.must(os.Remove(name))
}

// smallNode starts a node that may have 1 GiB of memory.
func (l *lab) smallNode(name, flags string) *process {
	line := fmt.Sprintf("start --name %s --data crawl-data-%[1]s --listen 127.0.0.1:0 --dashboard off %s", name, flags)
	return l.spawn(line, "prlimit", "--data=1073741824").awaitLog("is running")
}

func (l *lab) smallGroup(names ...string) map[string]*process {
	nodes := map[string]*process{names[0]: l.smallNode(names[0], paced)}
	for _, name := range names[1:] {
		nodes[name] = l.smallNode(name, "--join "+l.status().Members[0].Address)
	}
	l.settle(len(names))
	return nodes
}

func (p *process) wantPeak(what string, mebibytes int64) {
	p.l.t.Helper()
	p.succeed()
	peak := p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	p.l.t.Logf("peak memory of %s: %d MiB", what, peak)
	if peak > mebibytes {
		p.l.t.Errorf("want at most %d MiB", mebibytes)
	}
}

func TestDrillManyLargeFiles(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"a", "b", "c"}} {
		t.Run(fmt.Sprint(len(names)), func(t *testing.T) {
			l := drill(t, 60)
			if l == nil {
				return
			}
			const files = 24
			port, nodes := l.serveFiles(), l.smallGroup(names...)
			var seeds []string
			for i := range files {
				seeds = append(seeds, fmt.Sprintf("http://127.200.0.%d:%d/noise/%d/50000000", i+1, port, i))
			}
			l.run("add --seeds seeds")
			l.awaitFetched(120)
			began := time.Now()
			l.run("add " + strings.Join(seeds, " "))
			l.await("the files", func() bool {
				return len(lines[api.Listed](l, "pages list --status 200 --type octet-stream")) == files
			})
			l.t.Logf("the files were stored after %.1f s", time.Since(began).Seconds())
			l.run("wait")
			report := l.web.Report()
			l.within(3*time.Second, "longest wait of a site with small pages", report.LongestWait)
			if len(report.Faults()) > 0 {
				l.t.Errorf("the sites report %v", report.Faults())
			}
			if len(names) > 1 {
				nodes["d"] = l.smallNode("d", "--join "+l.status().Members[0].Address)
				l.awaitStatus("the joiner's share", func(s api.Status) bool { return len(s.Members) == 4 && s.Members[3].Slots > 0 })
				l.settle(4)
				l.run("leave a")
				nodes["a"].exit()
				l.must(os.RemoveAll(l.path("crawl-data-a")))
				l.run("check")
			}
			l.spawn("pages export --format files --type octet-stream -o out").wantPeak("the export", 128)
			for i := range files {
				path := fmt.Sprintf("/noise/%d/50000000", i)
				l.wantFile(l.path(fmt.Sprintf("out/127.200.0.%d_%d%s", i+1, port, path)), path)
			}
			l.run("stop --all")
			for name, node := range nodes {
				node.wantPeak("node "+name, 512)
			}
		})
	}
}

func TestDrillOneHugeFile(t *testing.T) {
	for _, kind := range []string{"noise", "text", "gzip"} {
		t.Run(kind, func(t *testing.T) {
			l := drill(t, 4)
			if l == nil {
				return
			}
			path := fmt.Sprintf("/%s/1/%d", kind, 1<<30)
			url, nodes := fmt.Sprintf("http://127.200.0.1:%d%s", l.serveFiles(), path), l.smallGroup("a", "b")
			l.run("add " + url)
			l.run("wait")
			shown := lines[api.Shown](l, "pages show "+url)[0]
			if shown.Size != 1<<30 || shown.Truncated != "" {
				t.Fatalf("it is stored as %+v", shown.Listed)
			}
			l.spawn("pages get "+url+" --data crawl-data-"+shown.KeptOn[1], "sh", "-c", `exec "$0" "$@" >got`).wantPeak("get", 128)
			l.wantFile(l.path("got"), path)
			l.spawn("pages export --format warc --status 200 -o out.warc.gz").wantPeak("the WARC export", 128)
			l.wantPayload(l.path("out.warc.gz"), path)
			l.run("stop --all")
			for name, node := range nodes {
				node.wantPeak("node "+name, 256)
			}
			l.spawn("pages export --format files -o out").wantPeak("the export of files from stopped folders", 256)
			written, _ := filepath.Glob(l.path("out/*" + path))
			l.wantFile(strings.Join(written, ""), path)
		})
	}
}

// wantPayload reads a WARC file strictly, compares its one response with what is served at a path, and removes it.
func (l *lab) wantPayload(name, path string) {
	l.t.Helper()
	reader, err := gowarc.NewWarcFileReader(name, 0, gowarc.WithStrictValidation(), gowarc.WithBufferTmpDir(l.dir))
	l.must(err)
	defer reader.Close()
	matches := 0
	for r, err := range reader.Records() {
		l.must(err)
		if len(r.Validation) > 0 {
			l.t.Error(r.Validation)
		}
		if response, is := r.WarcRecord.Block().(gowarc.HttpResponseBlock); is {
			payload, err := response.PayloadBytes()
			l.must(err)
			if response.HttpHeader().Get("Content-Encoding") == "gzip" {
				payload, err = gzip.NewReader(payload)
				l.must(err)
			}
			if served, _, _ := servedFile(path); l.sum(payload) == l.sum(served) {
				matches++
			}
		}
		_ = r.Close()
	}
	if matches != 1 {
		l.t.Errorf("%s has the body %d times", name, matches)
	}
	l.must(os.Remove(name))
}
