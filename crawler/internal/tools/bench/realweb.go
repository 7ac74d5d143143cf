//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	brrr "github.com/molecule-man/go-brrr"
	"golang.org/x/net/html"

	"crawler/crawler/internal/content/extract/wcxb"
	"crawler/crawler/internal/testweb"
)

var corpus = flag.String("corpus", "", "real pages for `real`, as JSON lines with the field html; the file may end in .zst")

// siteCodings gives each site its content coding, in about the shares that the web has.
var siteCodings = strings.Split(strings.Repeat("br,br,br,br,gzip,gzip,gzip,gzip,gzip,,", 2), ",")[:20]

// realWeb compares on real pages, over TLS and HTTP/2. Every site serves a third of the corpus.
func realWeb(l *lab) {
	if *corpus == "" {
		log.Print("real: skipped, as there is no -corpus")
		return
	}
	var pages []string
	must(wcxb.Read(*corpus, 3, func(row wcxb.Row) { pages = append(pages, row.HTML) }))
	bodies, random := map[string][][]byte{}, rand.New(rand.NewPCG(1, 1))
	for _, page := range pages {
		plain := enclose(page, func() int { return random.IntN(len(pages)) })
		for _, coding := range []string{"", "gzip", "br"} {
			bodies[coding] = append(bodies[coding], compress(plain, coding))
		}
	}
	authority, err := testweb.NewAuthority()
	must(err)
	var sent atomic.Int64
	var seeds string
	for i, coding := range siteCodings {
		ip := netip.AddrFrom4([4]byte{127, 79, 0, byte(i + 1)})
		listener, err := net.Listen("tcp", ip.String()+":0")
		must(err)
		server := &http.Server{Handler: realSite(bodies[coding], coding, &sent), ErrorLog: log.New(io.Discard, "", 0)}
		defer server.Close()
		go func() { _ = server.Serve(tls.NewListener(listener, authority.ServerConfig(ip))) }() // until Close
		seeds += fmt.Sprintf("https://%s/\n", listener.Addr())
	}
	l.write("seeds", seeds)
	l.write("ca.pem", string(authority.PEM()))
	// wget2 crashes on a few of the pages, so each program is credited with what it fetched.
	fetched := func() float64 { return float64(sent.Swap(0)) }
	l.compare(fmt.Sprintf("%d real pages on each of %d sites, HTTP/2, brotli, gzip and plain", len(pages), len(siteCodings)), "",
		" --ca-cert ca.pem", " --ca-certificate=ca.pem --no-ocsp --compression=br,gzip", fetched, fetched)
}

// references are the ways other than a link in which a page names a URL, or steers a crawler.
var references = regexp.MustCompile(`(?i)\b(?:(?:href|src|srcset|(?:form)?action|poster|data|background|cite|manifest|http-equiv)\s*=|url\(|import\b|robots\b)`)

// enclose points a page's links at pages of its own site, and spoils its other references, so that all crawlers do the same work.
func enclose(page string, pick func() int) []byte {
	var out bytes.Buffer
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		raw := references.ReplaceAll(tokens.Raw(), []byte("x$0"))
		if token := tokens.Token(); token.Type == html.StartTagToken && token.Data == "a" {
			raw = fmt.Appendf(nil, `<a href="/%d"%s`, pick(), raw[len("<a"):])
		}
		out.Write(raw)
	}
	return out.Bytes()
}

func compress(plain []byte, coding string) []byte {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	var err error
	switch coding {
	case "":
		return plain
	case "br":
		w, err = brrr.NewWriter(&out, 5)
		must(err)
	}
	_, err = w.Write(plain)
	must(err)
	must(w.Close())
	return out.Bytes()
}

// realSite serves the bodies by number, and a list of them at the root.
func realSite(bodies [][]byte, coding string, sent *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		n, err := strconv.ParseUint(r.URL.Path[1:], 10, 32)
		switch {
		case r.URL.Path == "/":
			for i := range bodies {
				fmt.Fprintf(w, `<a href="/%d">%[1]d</a>`, i)
			}
		case err != nil || int(n) >= len(bodies):
			http.NotFound(w, r)
		default:
			if coding != "" {
				w.Header().Set("Content-Encoding", coding)
			}
			w.Header().Set("Content-Length", strconv.Itoa(len(bodies[n])))
			_, _ = w.Write(bodies[n])
			sent.Add(1)
		}
	}
}
