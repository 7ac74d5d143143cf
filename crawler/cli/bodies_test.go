package cli

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"crawler/crawler/api"
)

func noiseText(seed byte, size int) string {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(text)
	return string(text)
}

// fileSite serves bodies by path, and writes their URLs to the file "seeds". It codes those whose path ends in .gz.txt, and breaks off /cut.
func (l *lab) fileSite(bodies map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := bodies[r.URL.Path]
		w.Header().Set("Content-Type", map[bool]string{true: "text/plain", false: "application/octet-stream"}[strings.HasSuffix(r.URL.Path, ".txt")])
		switch {
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case strings.HasSuffix(r.URL.Path, ".gz.txt"):
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, body)
			_ = zipped.Close()
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", fmt.Sprint(len(body)+1))
			fallthrough
		default:
			_, _ = io.WriteString(w, body)
		}
	}))
	l.t.Cleanup(server.Close)
	var seeds []string
	for path := range bodies {
		seeds = append(seeds, server.URL+path)
	}
	l.write("seeds", strings.Join(seeds, "\n"))
	return server.URL
}

func TestLargeBodiesComeBackWhole(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	text := strings.Repeat(strings.Repeat("hay ", 250)+"\n", 4500) + "the needle\n"
	bodies := map[string]string{"/noise": noiseText(1, 4<<20+1), "/plain.txt": text, "/coded.gz.txt": "\n" + text, "/cut": "half"}
	site := l.fileSite(bodies)
	l.group("--delay 0 --max-decoded 1MB", "a", "b")
	l.run("wait")
	for _, page := range lines[api.Listed](l, "pages list") {
		if want := len(bodies[strings.TrimPrefix(string(page.URL), site)]); page.Size != want {
			t.Errorf("%s is listed with %d bytes, not %d", page.URL, page.Size, want)
		}
	}
	for _, member := range l.status().Members { // one of them has to ask the other
		if l.run("pages get --node "+member.Address+" "+site+"/noise") != bodies["/noise"] {
			t.Errorf("%s gives another body", member.Name)
		}
	}
	l.run("stop --all")
	l.await("the nodes to stop", func() bool { return !l.status().Running })

	type printed struct {
		Body []byte `json:"body_base64"`
	}
	if l.run("pages get --raw "+site+"/plain.txt") != text || string(lines[printed](l, "pages get "+site+"/coded.gz.txt")[0].Body) != "\n"+text {
		t.Error("`pages get` gives another body")
	}
	if got, want := l.run("pages grep needle --prefix "+site+"/coded"), site+"/coded.gz.txt:4502:the needle\n"; got != want {
		t.Errorf("grep gives %q", got)
	}
	if followed := lines[struct{ Text string }](l, "pages follow --from-start --text --prefix "+site+"/plain"); len(followed) != 1 || followed[0].Text != text {
		t.Errorf("follow gives %d pages, or another text", len(followed))
	}
	export := l.spawn("pages export --format files -o out --json")
	var counts struct{ URLs, Truncated int }
	l.must(json.Unmarshal([]byte(export.succeed()), &counts))
	marked, _ := filepath.Glob(l.path("out/*/*.truncated"))
	if counts.URLs != 4 || counts.Truncated != 1 || len(marked) != 1 || !strings.Contains(export.stderr.String(), "not whole: 1 of 4") {
		t.Errorf("the export counts %+v, marks %v and says %q", counts, marked, export.stderr.String())
	}
	exported := bodiesUnder(l, l.path("out"))
	for path, body := range bodies {
		if exported[sha256.Sum256([]byte(body))] != 1 {
			t.Errorf("%s is not in the export", path)
		}
	}
}

// damage changes the stored bytes that are these.
func (l *lab) damage(node, stored string) {
	l.t.Helper()
	segments, _ := filepath.Glob(l.path("crawl-data-" + node + "/store/journal/*.segment"))
	found := false
	for _, segment := range segments {
		content, err := os.ReadFile(segment)
		l.must(err)
		found = found || bytes.Contains(content, []byte(stored))
		l.must(os.WriteFile(segment, bytes.ReplaceAll(content, []byte(stored), make([]byte, len(stored))), 0o600))
	}
	if !found {
		l.t.Fatalf("%s does not have the bytes", node)
	}
}

func TestNoReaderPassesOverDamageInSilence(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	bodies := map[string]string{"/a": noiseText(1, 500), "/small": noiseText(2, 500), "/large": noiseText(3, 4<<20+1), "/z": noiseText(4, 500)}
	site := l.fileSite(bodies)
	nodes := l.group("--delay 0", "a", "b")
	l.run("wait")
	l.run("stop --all")
	nodes["a"].exit()
	nodes["b"].exit()
	damage := func(node string) {
		l.damage(node, bodies["/small"][100:120])
		l.damage(node, bodies["/large"][3<<20+100:][:20])
	}
	owner := lines[api.Shown](l, "pages show "+site+"/a")[0].KeptOn
	damage(owner[0])
	if healed := l.exportedBodies(""); healed[sha256.Sum256([]byte(bodies["/small"]))]+healed[sha256.Sum256([]byte(bodies["/large"]))] != 2 {
		t.Error("the other folder's copies were not used")
	}
	damage(owner[1])

	for _, path := range []string{"/small", "/large"} {
		for _, line := range []string{"get ", "grep --raw x --prefix ", "export --format warc -o x.warc --prefix ", "export --format files -o x --prefix "} {
			l.fail("pages "+line+site+path, 1, site+path+" is damaged")
		}
	}
	rest := l.spawn("pages export --format files -o rest --partial")
	rest.succeed()
	if len(bodiesUnder(l, l.path("rest"))) != 2 || strings.Count(rest.stderr.String(), " is damaged") != 2 {
		t.Errorf("--partial wrote %d files, and said %q", len(bodiesUnder(l, l.path("rest"))), rest.stderr.String())
	}
	const follow = "pages follow --from-start --cursor cursor"
	var followed string
	for range 2 { // the cursor stays before the page
		p := l.spawn(follow)
		if p.exit() != 1 || !strings.Contains(p.stderr.String(), site+"/small is damaged") || !strings.Contains(p.stderr.String(), "crawler check") {
			t.Errorf("follow says %q", p.stderr.String())
		}
		followed += p.stdout.String()
	}
	p := l.spawn(follow + " --partial")
	followed += p.succeed()
	if strings.Count(followed, "\n") != 3 || !strings.Contains(p.stderr.String(), site+"/small is damaged") {
		t.Errorf("follow gave %q, and said %q", followed, p.stderr.String())
	}

	l.node("a", "")
	l.node("b", "")
	l.settle(2)
	l.fail("pages export --format files -o x", 1, " is damaged")
	l.spawn("check").exit()
	l.run("wait")
	if whole := l.exportedBodies(""); len(whole) != len(bodies) {
		t.Errorf("after the remedy there are %d pages", len(whole))
	}
}
