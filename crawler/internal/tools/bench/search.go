//go:build linux

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/server/dashboard"
	"crawler/storage"
)

var (
	rankedPages = flag.Int("ranked-pages", 200_000, "the size of the crawl that `ranked` searches")
	rankedKeep  = flag.String("ranked-keep", "", "a folder in which `ranked` keeps its crawl and index, and finds them the next time")
)

const rankedHosts, rankedPort, rankedQueries = 200, 8098, 1000

// prose is the lines of the manuals' main text, by page.
type prose [][]string

func readProse() (all prose) {
	for _, pattern := range []string{"python3-doc/html/*/*.html", "postgresql-doc-15/html/*.html"} {
		paths, _ := filepath.Glob("/usr/share/doc/" + pattern)
		for _, path := range paths {
			body, err := os.ReadFile(path)
			must(err)
			page := &storage.Page{PageInfo: storage.PageInfo{URL: "http://manual.test/", ContentType: "text/html"}}
			lines := slices.DeleteFunc(strings.Split(extract.Parse(page, body).Text(), "\n"), func(line string) bool { return len(strings.Fields(line)) < 8 })
			if len(lines) > 0 {
				all = append(all, lines)
			}
		}
	}
	return all
}

// passage is up to n lines that follow each other.
func (p prose) passage(random *rand.Rand, n int) []string {
	lines := p[random.IntN(len(p))]
	lines = lines[random.IntN(len(lines)):]
	return lines[:min(n, len(lines))]
}

// words is n words that follow each other.
func (p prose) words(random *rand.Rand, n int) string {
	words := strings.Fields(p.passage(random, 1)[0])
	return strings.Join(words[random.IntN(len(words)-n+1):][:n], " ")
}

// serveHost serves pages with a mean of 10 KB of text in 35 KB of markup, and 30 links. No two are alike.
func (p prose) serveHost(host, pages int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		n, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		random := rand.New(rand.NewPCG(uint64(host), uint64(n)))
		page := fmt.Appendf(nil, "<!doctype html><meta charset=utf-8><title>%s</title><body><main>", html.EscapeString(p.words(random, 5)))
		for text := 1000 + int(9000*random.ExpFloat64()); text > 0; {
			for _, line := range p.passage(random, 10) {
				page = fmt.Appendf(page, `<div class="section level-2" id="s%d"><div class="content body-text"><p class="paragraph">%s</p></div></div>%s`,
					text, html.EscapeString(line), strings.Repeat(`<span class="icon icon-small" aria-hidden="true"></span>`, 6))
				text -= len(line)
			}
		}
		page = append(page, "</main><nav>"...)
		for i := range 30 {
			toHost, to := host, random.IntN(1+random.IntN(pages))
			if i < 2 { // a tree that reaches every page
				to = (2*n + 1 + i) % pages
			} else if i%10 == 2 {
				toHost = random.IntN(rankedHosts)
			}
			page = fmt.Appendf(page, `<a href="http://%s/%d">%s</a>`, rankedAddress(toHost), to, html.EscapeString(p.words(rand.New(rand.NewPCG(uint64(to), uint64(i%3))), 2)))
		}
		_, _ = w.Write(page)
	}
}

func rankedAddress(host int) string { return fmt.Sprintf("127.79.0.%d:%d", host+1, rankedPort) }

// ranked measures `search` on three nodes.
func ranked(l *lab) {
	l.cores = bothCores
	if *rankedKeep != "" {
		defer func(scratch string) { l.dir = scratch }(l.dir)
		l.dir = *rankedKeep
		must(os.MkdirAll(l.dir, 0o700))
	}
	text := readProse()
	var nodes []*exec.Cmd
	if folder.Folder(l.path("crawl-data-3")).Used() {
		nodes = []*exec.Cmd{l.launch(1, rankedListen(1)), l.launch(2, rankedListen(2)), l.node(3, rankedListen(3))}
		l.awaitBalance(3)
	} else {
		nodes = l.crawlProse(text)
	}
	before := cpuSoFar(nodes...)
	l.run("search first")
	l.awaitRest(nodes)
	work := fmt.Sprintf("%d pages on three nodes", l.status().Pages)
	row("bringing the index of "+work+" up to date", "", "%.0f CPU-seconds for two copies; %.0f MiB of index and %.0f MiB of memory on a node",
		cpuSoFar(nodes...)-before, l.diskUse("crawl-data-1/store/derived/search")/(1<<20), anonymousMiB(nodes[0]))

	before = cpuSoFar(nodes...)
	took := l.timeSearches(text)
	row("`GET /api/search`, "+work, "95% under 25 ms", "median %.1f ms, **95%% under %.1f ms**, slowest %.0f ms; %.1f ms of CPU each",
		took[len(took)/2], took[len(took)*95/100], took[len(took)-1], 1000*(cpuSoFar(nodes...)-before)/rankedQueries)
	l.stop(nodes...)
}

// rankedListen gives a node the same address in each run.
func rankedListen(n int) string { return fmt.Sprintf(" --listen 127.79.1.%d:%d", n, rankedPort) }

func (l *lab) crawlProse(text prose) []*exec.Cmd {
	var seeds strings.Builder
	for host := range rankedHosts {
		listener, err := net.Listen("tcp", rankedAddress(host))
		must(err)
		server := &http.Server{Handler: text.serveHost(host, *rankedPages/rankedHosts)}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		fmt.Fprintf(&seeds, "http://%s/0\n", rankedAddress(host))
	}
	l.write("seeds", seeds.String())
	nodes := []*exec.Cmd{l.node(1, "--delay 0 --scope host --traps=off"+rankedListen(1))}
	nodes = append(nodes, l.node(2, l.joinFlag()+rankedListen(2)), l.node(3, l.joinFlag()+rankedListen(3)))
	l.awaitBalance(3)
	l.crawl()
	return nodes
}

// awaitRest waits until the nodes have indexed their backups too.
func (l *lab) awaitRest(nodes []*exec.Cmd) {
	last := -1.0
	l.await(5*time.Second, func() bool {
		before := last
		last = cpuSoFar(nodes...)
		return last-before < 0.3
	})
}

// timeSearches asks for one to four words that stand together in the text, a fifth of them as a phrase. It returns the milliseconds, in order.
func (l *lab) timeSearches(text prose) (took []float64) {
	note, err := folder.Folder(l.path("crawl-data-1")).Note()
	must(err)
	base, key := dashboard.Split(note.Dashboard)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range rankedQueries {
		query := text.words(random, 1+i%4)
		if i%5 == 0 {
			query = `"` + query + `"`
		}
		request, err := http.NewRequestWithContext(l.ctx, http.MethodGet, base+"/api/search?q="+url.QueryEscape(query), nil)
		must(err)
		request.Header.Set("Authorization", "Bearer "+key)
		began := time.Now()
		response, err := http.DefaultClient.Do(request)
		must(err)
		var answer api.SearchAnswer
		must(json.NewDecoder(response.Body).Decode(&answer))
		must(response.Body.Close())
		if response.StatusCode != http.StatusOK {
			must(fmt.Errorf("the search for %s got %s", query, response.Status))
		}
		took = append(took, time.Since(began).Seconds()*1000)
	}
	slices.Sort(took)
	return took
}
