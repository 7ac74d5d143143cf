package e2e_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"crawler/gcs/memnet"
)

const serverIP = "192.0.2.1"

// web answers for every host, by http and (under example.com) https. It opens no socket.
type web struct {
	t       *testing.T
	network *memnet.Network
	caCert  string

	mu       sync.Mutex
	sites    map[string]http.HandlerFunc // by host, or by "*." and a domain
	broken   map[string]fault            // by host, or host and port
	requests []*request
}

// fault is how an address fails to connect.
type fault int

const (
	refuses fault = iota + 1
	silent
	unknownName
)

// request is one that a site got. It is open while end is zero.
type request struct {
	url        string
	header     http.Header
	start, end time.Time
}

func newWeb(t *testing.T) *web {
	w := &web{t: t, network: memnet.New(1), sites: map[string]http.HandlerFunc{}, broken: map[string]fault{}}
	serve := func(port string) *httptest.Server {
		listener, err := w.network.Host(serverIP).Listen(serverIP + ":" + port)
		must(t, err)
		server := &httptest.Server{Listener: listener, EnableHTTP2: true, Config: &http.Server{Handler: w, ErrorLog: log.New(io.Discard, "", 0)}}
		t.Cleanup(server.Close)
		return server
	}
	serve("80").Start()
	secure := serve("443")
	secure.StartTLS()
	w.caCert = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	return w
}

func (w *web) serve(host string, site http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sites[host] = site
}

// fail makes an address fail, or with 0 work again.
func (w *web) fail(address string, how fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.broken[address] = how
}

func (w *web) dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	w.mu.Lock()
	how := max(w.broken[host], w.broken[address])
	w.mu.Unlock()
	switch how {
	case refuses:
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	case silent:
		<-ctx.Done()
		return nil, ctx.Err()
	case unknownName:
		return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
	}
	if port != "443" {
		port = "80"
	}
	return w.network.Host("192.0.2.2").Dial(ctx, serverIP+":"+port)
}

func (w *web) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	seen := &request{url: "http://" + r.Host + r.RequestURI, header: r.Header, start: time.Now()}
	if r.TLS != nil {
		seen.url = "https://" + r.Host + r.RequestURI
	} else if r.URL.IsAbs() { // as to a proxy
		seen.url = r.RequestURI
	}
	w.mu.Lock()
	w.requests = append(w.requests, seen)
	site := w.sites[r.Host]
	for name, more := r.Host, true; site == nil && more; _, name, more = strings.Cut(name, ".") {
		site = w.sites["*."+name]
	}
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		seen.end = time.Now()
	}()
	if site == nil {
		site = http.NotFound
	}
	site(out, r)
}

// log lists the requests whose URLs start with prefix, in order.
func (w *web) log(prefix string) (requests []request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.requests {
		if strings.HasPrefix(r.url, prefix) {
			requests = append(requests, *r)
		}
	}
	return requests
}

// asked is the URLs of log, less prefix and less robots.txt.
func (w *web) asked(prefix string) (urls []string) {
	for _, r := range w.log(prefix) {
		if !strings.HasSuffix(r.url, "/robots.txt") {
			urls = append(urls, strings.TrimPrefix(r.url, prefix))
		}
	}
	return urls
}

func (w *web) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests = nil
}

func (w *web) wantNoRepeats() {
	w.t.Helper()
	urls := slices.Sorted(slices.Values(w.asked("")))
	for i := 1; i < len(urls); i++ {
		if urls[i] == urls[i-1] {
			w.t.Fatalf("%s was requested twice", urls[i])
		}
	}
}

// mostOpen is the most of the requests that were open at once.
func mostOpen(requests []request) (most int) {
	for _, r := range requests {
		open := 0
		for _, other := range requests {
			if !other.start.After(r.start) && other.end.After(r.start) {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}

// leastGap is the shortest time from an answer to the next request.
func leastGap(requests []request) time.Duration {
	least := time.Duration(1 << 62)
	for i := 1; i < len(requests); i++ {
		least = min(least, requests[i].start.Sub(requests[i-1].end))
	}
	return least
}

// pages is a site by request target. Others are not found.
type pages map[string]http.HandlerFunc

func (p pages) site(w http.ResponseWriter, r *http.Request) {
	if page := p[r.URL.RequestURI()]; page != nil {
		page(w, r)
	} else {
		http.NotFound(w, r)
	}
}

// answer sends a status, a body, and headers as names and values in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func typed(contentType, body string) http.HandlerFunc {
	return answer(http.StatusOK, body, "Content-Type", contentType)
}

func html(body string) http.HandlerFunc { return typed("text/html", body) }
func text(body string) http.HandlerFunc { return typed("text/plain", body) }

func linksTo(refs ...string) http.HandlerFunc { return html(anchors(refs...)) }

func anchors(refs ...string) (markup string) {
	for _, ref := range refs {
		markup += `<a href="` + ref + `">link</a>` + "\n"
	}
	return markup
}

func redirect(to string, headers ...string) http.HandlerFunc {
	return answer(http.StatusFound, "", append(headers, "Location", to)...)
}

// raw sends bytes as they are, and hangs up.
func raw(response string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := w.(http.Hijacker).Hijack(); err == nil {
			_, _ = io.WriteString(conn, response)
			_ = conn.Close()
		}
	}
}

func after(wait time.Duration, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(wait):
			then(w, r)
		case <-r.Context().Done():
		}
	}
}

// inTurn gives each answer once, and the last for ever.
func inTurn(answers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		next := answers[0]
		answers = answers[min(1, len(answers)-1):]
		mu.Unlock()
		next(w, r)
	}
}

// fan is a front page that links to /1 and so on up to /n, which all answer with leaf.
func fan(n int, leaf http.HandlerFunc) pages {
	site := pages{}
	var refs []string
	for i := range n {
		refs = append(refs, fmt.Sprintf("/%d", i+1))
		site[refs[i]] = leaf
	}
	site["/"] = linksTo(refs...)
	return site
}

var leaf = html("a leaf")

// generated is a site with no robots.txt whose every other answer is a page that write makes.
func generated(write func(r *http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
		} else {
			html(write(r))(w, r)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
