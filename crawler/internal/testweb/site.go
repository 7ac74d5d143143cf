package testweb

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// route finds the site that a request to a listener is for.
func (w *Web) route(listener int, out http.ResponseWriter, r *http.Request) {
	if !w.options.Names {
		w.answer(listener, out, r)
		return
	}
	name, _, _ := strings.Cut(r.Host, ":")
	host, exists := w.siteNamed(name)
	if !exists || host%len(w.addresses) != listener {
		w.audit.misdirected()
		http.NotFound(out, r)
		return
	}
	w.answer(host, out, r)
}

func (w *Web) answer(host int, out http.ResponseWriter, r *http.Request) {
	page, exists := w.graph.pageAt(r.URL.RequestURI())
	at := place{host, page}
	etag := fmt.Sprintf(`"%d-%d-%d"`, host, page, w.graph.edition(at))
	what := askedPage
	switch {
	case r.URL.Path == "/robots.txt":
		what = askedRobots
	case strings.HasPrefix(r.URL.Path, privateFolder(host)):
		what = askedForbidden
	case !exists || r.Method != http.MethodGet:
		what = askedStray
	case r.Header.Get("If-None-Match") == etag:
		what = askedUnchanged
	}

	w.audit.begin(host, what)
	if w.options.Latency > 0 {
		select {
		case <-time.After(w.options.Latency):
		case <-r.Context().Done():
			what = gaveUp
		}
	}
	// Ended before the answer is sent, so a client's next request never overlaps this one.
	w.audit.end(at, what)

	switch what {
	case askedRobots:
		out.Header().Set("Content-Type", "text/plain")
		fmt.Fprintf(out, "User-agent: *\nDisallow: %s\n", privateFolder(host))
	case askedUnchanged:
		out.Header().Set("ETag", etag)
		out.WriteHeader(http.StatusNotModified)
	case askedPage:
		out.Header().Set("ETag", etag)
		w.sendPage(at, out, r)
	case gaveUp:
		panic(http.ErrAbortHandler) // a client that still reads must not take this for an answer
	default:
		http.NotFound(out, r)
	}
}

func (w *Web) sendPage(at place, out http.ResponseWriter, r *http.Request) {
	zipped := !w.options.Plain && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")
	if zipped {
		out.Header().Set("Content-Encoding", "gzip")
	}
	b := w.render(at, zipped)
	defer b.release()
	out.Header().Set("Content-Type", "text/html; charset=utf-8")
	out.Header().Set("Content-Length", strconv.Itoa(len(b.out)))
	_, _ = out.Write(b.out)
}
