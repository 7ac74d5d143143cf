package testweb

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	fanOut       = 8
	menuLinks    = 40
	localLinks   = 30
	foreignLinks = 4
)

// graph decides what each page holds. On each site the first half of the pages
// are hubs, linked many times. The rest are leaves, each linked exactly once,
// every other one from a different site.
type graph struct {
	hosts, pages, hubs int
	seed               uint64
	meanBlocks         int
	blocks             []block
	menu               block // links to the first hubs, the same on every page
	edits              atomic.Int64
}

// place is one page of one site.
type place struct{ host, page int }

// link is a place and the way in which a page spells it.
type link struct {
	place
	absolute       bool
	prefix, suffix string // around the path
}

func newGraph(o Options) *graph {
	g := &graph{hosts: o.Hosts, pages: o.Pages, hubs: (o.Pages + 1) / 2, seed: o.Seed, meanBlocks: o.KiB * 1024 / blockSize}
	if g.meanBlocks > 0 {
		g.blocks = textBlocks(o.Seed)
	}
	var menu []byte
	for page := range min(menuLinks, g.hubs) {
		menu = appendAnchor(menu, path(page))
	}
	g.menu = newBlock(menu)
	return g
}

// walk reports a page's text, and then its links outside the menu.
func (g *graph) walk(at place, text func(block), visit func(link)) {
	r := rand.New(rand.NewPCG(g.seed, uint64(at.host)<<32|uint64(at.page)))
	for range g.meanBlocks/2 + r.IntN(g.meanBlocks+1) {
		text(g.blocks[r.IntN(len(g.blocks))])
	}
	for range localLinks {
		l := link{place: place{at.host, r.IntN(g.hubs)}}
		switch spelling := r.IntN(4); {
		case spelling == 0:
			l.absolute = true
		case spelling == 1:
			l.suffix = "#part-" + strconv.Itoa(r.IntN(9))
		case spelling == 2 && at.page > 0:
			l.prefix = ".."
		}
		visit(l)
	}
	for range foreignLinks {
		visit(link{place: place{r.IntN(g.hosts), r.IntN(g.hubs)}, absolute: true})
	}
	if at.page >= g.hubs {
		return
	}
	for child := at.page*fanOut + 1; child <= (at.page+1)*fanOut && child < g.hubs; child++ {
		visit(link{place: place{at.host, child}})
	}
	if leaf := g.hubs + at.page; leaf < g.pages {
		visit(link{place: place{(at.host + at.page%2*at.page) % g.hosts, leaf}, absolute: true})
	}
}

// edition changes for one page in ten at each edit.
func (g *graph) edition(at place) int64 {
	if (at.host+at.page)%10 == 0 {
		return g.edits.Load()
	}
	return 0
}

func path(page int) string {
	if page == 0 {
		return "/"
	}
	return "/section-" + strconv.Itoa(page%7) + "/article-" + strconv.Itoa(page) + ".html"
}

// pageAt is the inverse of path.
func (g *graph) pageAt(uri string) (page int, exists bool) {
	_, rest, _ := strings.Cut(uri, "/article-")
	page, _ = strconv.Atoi(strings.TrimSuffix(rest, ".html"))
	return page, page >= 0 && page < g.pages && uri == path(page)
}

// privateFolder is what a site's robots.txt disallows. Neighbours differ in it.
func privateFolder(host int) string { return "/private-" + strconv.Itoa(host%5) + "/" }
