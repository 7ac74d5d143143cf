package render

import (
	"bytes"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"crawler/scheduler/weburl"
)

const (
	// maxRequests is how many URLs a page may ask for, and maxQueries how many of them it may wait for at one path.
	// A page that polls with a counter or the time would never end.
	maxRequests, maxQueries = 2000, 30
)

// standIn is a transparent GIF of one pixel. An image that failed would have scripts take it out of the page.
var standIn = &Answer{Status: http.StatusOK, Head: []byte("Content-Type: image/gif\r\nAccess-Control-Allow-Origin: *\r\n"),
	Body: []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\x00\x00\x00!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")}

// quota counts a page's requests.
type quota struct {
	urls    map[weburl.URL]bool
	queries map[string]int // by path
}

// admits counts a request, and reports whether it may go ahead.
func (q *quota) admits(r Request) bool {
	if q.urls[r.URL] {
		return true
	}
	path, _, _ := strings.Cut(string(r.URL), "?")
	if len(q.urls) >= maxRequests || r.Use == Needed && q.queries[path] >= maxQueries {
		return false
	}
	if q.urls == nil {
		q.urls, q.queries = map[weburl.URL]bool{}, map[string]int{}
	}
	q.urls[r.URL] = true
	q.queries[path]++
	return true
}

func useOf(resourceType string, headers map[string]string) Use {
	switch {
	case resourceType == "Prefetch" || strings.Contains(headers["Sec-Purpose"]+headers["Purpose"], "prefetch"):
		return Prefetch
	case resourceType == "Image" || resourceType == "Media" || resourceType == "TextTrack" || resourceType == "Manifest",
		resourceType == "Other" && strings.HasPrefix(headers["Accept"], "image/"): // the tab's icon
		return Shown
	}
	return Needed
}

// intercept deals with a request that the browser holds, and reports whether it has. If not, the request is to fail.
func (l *load) intercept(e *event) (taken bool) {
	u, err := weburl.Parse(e.Request.URL)
	headers := e.Request.Headers
	r := Request{URL: u, Use: useOf(e.ResourceType, headers), Origin: headers["Origin"]}
	leaves := e.ResourceType == "Document" && e.FrameID == l.tab.frame
	l.update(func() {
		switch {
		case leaves && !l.served:
			// The browser may have turned it to https. Any other URL is where the last page tries to go.
			taken = err == nil && u.Host() == l.page.URL.Host() && u.Path() == l.page.URL.Document().Path()
			if taken {
				l.served = true
				l.routines.Go(func() { l.tab.fulfil(e, &l.page.Answer) })
			}
		case !l.served || err != nil:
		case e.Request.Method == http.MethodOptions && headers["Access-Control-Request-Method"] == http.MethodGet:
			taken = true
			l.routines.Go(func() { l.tab.fulfil(e, preflight(headers)) })
		case e.Request.Method != http.MethodGet, strings.Contains(headers["Accept"], "text/event-stream"):
		case leaves:
			l.tell(Request{URL: u.WithRoute(e.Request.URLFragment), Use: Visit})
		case r.Use != Needed:
			l.tell(r)
			taken = r.Use == Shown
			if taken {
				l.routines.Go(func() { l.tab.fulfil(e, standIn) })
			}
		case l.asked.admits(r):
			taken = true
			l.begun++
			l.waiting++
			l.routines.Go(func() { l.answer(e, r) })
		}
	})
	return taken
}

// preflight lets a script's GET go ahead. Whether the script may read the answer is still for the answer's own headers to say.
func preflight(asked map[string]string) *Answer {
	return &Answer{Status: http.StatusNoContent, Head: []byte("Access-Control-Allow-Credentials: true\r\nAccess-Control-Allow-Origin: " + asked["Origin"] +
		"\r\nAccess-Control-Allow-Headers: " + asked["Access-Control-Request-Headers"] + "\r\n")}
}

// tell passes on a request that the page does not wait for. The caller holds l.mu.
func (l *load) tell(r Request) {
	if l.asked.admits(r) {
		l.routines.Go(func() { l.page.Load(l.ctx, r) })
	}
}

func (l *load) answer(e *event, r Request) {
	began := time.Now()
	answer := l.page.Load(l.ctx, r)
	if answer != nil {
		l.tab.fulfil(e, answer)
	} else {
		l.tab.refuse(e)
	}
	l.update(func() {
		l.waiting--
		if answer != nil {
			l.longestWait = max(l.longestWait, time.Since(began))
		}
	})
}

// refuse fails a request. If that was for another document, the tab keeps the one it has.
func (t *tab) refuse(e *event) {
	t.send(t.session, "Fetch.failRequest", object{"requestId": e.RequestID, "errorReason": "Aborted"})
}

// withheld are the headers that tell of the transfer, or that would have the browser do more than show the body.
var withheld = map[string]bool{"content-encoding": true, "content-length": true, "content-disposition": true, "refresh": true,
	"cache-control": true, "pragma": true, "expires": true, "age": true, "date": true, "vary": true, "etag": true, "last-modified": true,
	"alt-svc": true, "strict-transport-security": true, "clear-site-data": true, "www-authenticate": true, "proxy-authenticate": true,
	"cross-origin-opener-policy": true, "origin-agent-cluster": true}

func (t *tab) fulfil(e *event, a *Answer) {
	var headers []object
	add := func(name, value string) { headers = append(headers, object{"name": name, "value": value}) }
	for line := range bytes.Lines(a.Head) {
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":")
		if !withheld[strings.ToLower(name)] && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value) {
			add(name, strings.TrimSpace(value))
		}
	}
	if e.ResourceType == "Document" {
		add("Content-Security-Policy", "form-action 'none'")
	} else if a.Status == http.StatusOK {
		add("Cache-Control", "max-age=86400") // so the tab need not be given a script, nor compile it, for each page
	}
	t.send(t.session, "Fetch.fulfillRequest", object{"requestId": e.RequestID, "responseCode": a.Status, "responsePhrase": "-",
		"responseHeaders": headers, "body": append([]byte{}, a.Body...)})
}
