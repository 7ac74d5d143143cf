package testweb

import "crypto/sha256"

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
func (w *Web) Manifest() map[string][32]byte {
	digests := map[string][32]byte{}
	for host := range w.graph.hosts {
		for page := range w.graph.pages {
			b := w.render(place{host, page}, false)
			digests[w.url(place{host, page})] = sha256.Sum256(b.out)
			b.release()
		}
	}
	return digests
}

func (w *Web) url(at place) string { return w.origins[at.host] + path(at.page) }
