package testweb

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// Seeds gives each site's front page.
func (w *Web) Seeds() []string {
	seeds := make([]string, len(w.origins))
	for host := range seeds {
		seeds[host] = w.url(place{host, 0})
	}
	return seeds
}

// Report gives what the sites saw since the last Reset.
func (w *Web) Report() Report { return w.audit.report() }

// Reset forgets all requests. Before a recrawl it remembers which robots.txt
// were read, as a crawler may still know them.
func (w *Web) Reset(recrawl bool) { w.audit.reset(recrawl) }

// Edit changes one page in ten, and its ETag.
func (w *Web) Edit() { w.graph.edits.Add(1) }

// Manifest gives each page's URL and the SHA-256 of its present, decoded body.
func (w *Web) Manifest() map[string][32]byte { return maps.Collect(w.digests) }

func (w *Web) digests(yield func(string, [32]byte) bool) {
	for host := range w.graph.hosts {
		for page := range w.graph.pages {
			b := w.render(place{host, page}, false)
			digest := sha256.Sum256(b.out)
			b.release()
			if !yield(w.url(place{host, page}), digest) {
				return
			}
		}
	}
}

// Depths gives, by URL, the least number of links from any of the seeds to each
// page that they lead to, on any site. Seeds that are no page of this web lead nowhere.
func (w *Web) Depths(seeds []string) map[string]int {
	hosts := make(map[string]int, len(w.origins))
	for host, origin := range w.origins {
		hosts[origin] = host
	}
	var starts []place
	for _, seed := range seeds {
		scheme, rest, _ := strings.Cut(seed, "://")
		address, path, _ := strings.Cut(rest, "/")
		host, isSite := hosts[scheme+"://"+address]
		if page, isPage := w.graph.pageAt("/" + path); isSite && isPage {
			starts = append(starts, place{host, page})
		}
	}
	depths := make(map[string]int)
	for at, depth := range w.graph.depths(starts) {
		depths[w.url(at)] = depth
	}
	return depths
}

func (w *Web) url(at place) string { return w.origins[at.host] + path(at.page) }

// Control lets scripts steer the web:
//
//	/seeds          the Seeds, one a line
//	/manifest       the Manifest, as lines of URL and hexadecimal digest
//	/report         the Report as JSON
//	/reset          Reset; /reset?recrawl before a recrawl
//	/edit           Edit
func (w *Web) Control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/seeds", func(out http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(out, strings.Join(w.Seeds(), "\n"))
	})
	mux.HandleFunc("/manifest", func(out http.ResponseWriter, _ *http.Request) {
		for url, digest := range w.digests {
			if _, err := fmt.Fprintf(out, "%s %x\n", url, digest); err != nil {
				return
			}
		}
	})
	mux.HandleFunc("/report", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(out).Encode(w.Report())
	})
	mux.HandleFunc("/reset", func(_ http.ResponseWriter, r *http.Request) { w.Reset(r.URL.Query().Has("recrawl")) })
	mux.HandleFunc("/edit", func(http.ResponseWriter, *http.Request) { w.Edit() })
	return mux
}
