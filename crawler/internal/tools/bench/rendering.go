//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// crawleeScript keeps each page's DOM and follows its links. It is told what to wait for, which the crawler is not.
const crawleeScript = `import { PlaywrightCrawler } from '@crawlee/playwright';
await new PlaywrightCrawler({
  launchContext: { launchOptions: { executablePath: process.argv[3] } },
  async requestHandler({ page, request, enqueueLinks, pushData }) {
    await page.waitForSelector('article');
    await pushData({ url: request.url, html: await page.content() });
    await enqueueLinks();
  },
}).run([process.argv[2]]);`

var renderings = []benchmark{
	{"render-all", func(l *lab) { l.compareRendering("100 pages that all need scripts", "2×", 100, 1) }},
	{"render-tenth", func(l *lab) { l.compareRendering("200 pages of which a tenth need scripts", "10×", 200, 10) }},
}

func (l *lab) compareRendering(work, target string, pages, every int) {
	browser, err := exec.LookPath("chromium")
	if err != nil || *crawlee == "" {
		log.Print("rendering is left out, as it needs chromium and -crawlee")
		return
	}
	modules, err := filepath.Abs(filepath.Join(*crawlee, "node_modules"))
	must(err)
	must(os.Symlink(modules, l.path("node_modules")))
	l.write("crawlee.mjs", crawleeScript)
	site := &app{pages: pages, every: every}
	server := httptest.NewServer(site)
	defer server.Close()
	measure := func(name, line string) func() float64 {
		return func() float64 {
			l.clean()
			must(os.RemoveAll(l.path("storage")))
			site.articles.Store(0)
			cpu := cpuOfFamily(l.spawn(bothCores, nil, name, line))
			if shown := site.articles.Load(); shown < int64(pages) {
				must(fmt.Errorf("%s got %d of %d pages", name, shown, pages))
			}
			return float64(pages) / cpu
		}
	}
	rates := medians(
		measure(*program, "start "+server.URL+"/page/0 --data crawl-data --render --browser "+browser+" --delay 0 --until-done --listen 127.0.0.1:0 --dashboard off"),
		measure("node", "crawlee.mjs "+server.URL+"/page/0 "+browser))
	row(work, target, "%.1f pages per CPU-second, Crawlee %.1f: **%.1f×**", rates[0], rates[1], rates[0]/rates[1])
}

// app is a site whose pages each have an article with five links. In one of every so many, a script fetches and shows that.
type app struct {
	pages, every int
	articles     atomic.Int64 // that were served
}

func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const head = `<!DOCTYPE html><meta charset="utf-8"><title>App</title><link rel="stylesheet" href="/app.css">`
	kind, number, _ := strings.Cut(r.URL.Path[1:], "/")
	n, _ := strconv.Atoi(number)
	switch {
	case kind == "app.css":
		w.Header().Set("Cache-Control", "max-age=3600")
		w.Header().Set("Content-Type", "text/css")
		_, _ = io.WriteString(w, "body { font-family: sans-serif; max-width: 50em }")
	case kind == "app.js": // about the size of a framework
		w.Header().Set("Cache-Control", "max-age=3600")
		w.Header().Set("Content-Type", "text/javascript")
		for i := range 2000 {
			fmt.Fprintf(w, "function part%d(list) { return list.map(x => x * %d).join() }\n", i, i)
		}
		_, _ = io.WriteString(w, `fetch(location.pathname.replace('page', 'data')).then(r => r.json()).then(html => { app.innerHTML = html })`)
	case kind == "data":
		_ = json.NewEncoder(w).Encode(a.article(n))
	case kind == "page" && n%a.every == 0:
		_, _ = io.WriteString(w, head+`<div id="app"></div><script src="/app.js"></script>`)
	case kind == "page":
		_, _ = io.WriteString(w, head+a.article(n))
	default:
		http.NotFound(w, r)
	}
}

func (a *app) article(n int) string {
	a.articles.Add(1)
	html := fmt.Sprintf("<article><h1>Page %d</h1>", n)
	for i := range 5 {
		html += strings.Repeat(fmt.Sprintf("<p>Page %d has a paragraph of some length, which says what paragraphs say and then ends.", n), 6)
		html += fmt.Sprintf(`<a href="/page/%d">Read on</a>`, (5*n+i+1)%a.pages)
	}
	return html + "</article>"
}

// cpuOfFamily waits for a command, and returns the CPU seconds that it and all its descendants took. A browser's
// processes are not all waited for, so it reads their clocks ten times a second, and misses up to that of each one's end.
func cpuOfFamily(cmd *exec.Cmd) float64 {
	const ticksPerSecond = 100
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	ticks := map[int]int{cmd.Process.Pid: 0}
	for {
		paths, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range paths {
			stat, _ := os.ReadFile(path)
			fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
			if len(fields) < 13 { // it has ended
				continue
			}
			number := func(text string) int { n, _ := strconv.Atoi(text); return n }
			pid := number(filepath.Base(filepath.Dir(path)))
			_, known := ticks[pid]
			if _, child := ticks[number(fields[1])]; known || child {
				ticks[pid] = number(fields[11]) + number(fields[12])
			}
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case err := <-ended:
			must(err)
			sum := 0
			for _, n := range ticks {
				sum += n
			}
			return max(float64(sum)/ticksPerSecond, cpuOf(cmd))
		}
	}
}
