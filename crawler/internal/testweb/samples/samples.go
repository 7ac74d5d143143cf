// Package samples makes stored pages for tests and benchmarks, with no crawl and no store.
package samples

import (
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/testweb"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Page returns an answer with status 200 whose body is kept as it is.
func Page(url weburl.URL, contentType, body string) *storage.Page {
	return &storage.Page{
		PageInfo: storage.PageInfo{
			URL: url, Seq: 1, Status: http.StatusOK, ContentType: contentType, Size: len(body),
			FetchedAt: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		},
		Protocol:     "HTTP/1.1",
		Address:      netip.MustParseAddr("192.0.2.1"),
		RequestHead:  []byte("Host: " + url.Host() + "\r\nUser-Agent: crawler\r\nAccept-Encoding: " + coding.Accepted + "\r\n"),
		ResponseHead: []byte("Content-Type: " + contentType + "\r\n"),
		Body:         []byte(body),
	}
}

// Web returns 200 pages of the test web, sent with gzip or else sent plain and packed.
func Web(t testing.TB, plain bool) (pages []*storage.Page) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	web, err := testweb.Start(testweb.Options{Hosts: 1, Pages: 200, KiB: 12, Plain: plain, OneAddress: true})
	check(err)
	defer web.Close()
	var client http.Transport
	for _, url := range slices.Sorted(maps.Keys(web.Manifest())) {
		request, err := http.NewRequest(http.MethodGet, url, nil)
		check(err)
		request.URL.Host = "127.0.0.1:" + request.URL.Port()
		request.Header.Set("Accept-Encoding", "gzip")
		response, err := client.RoundTrip(request)
		check(err)
		body, err := io.ReadAll(response.Body)
		check(err)
		check(response.Body.Close())
		var head strings.Builder
		check(response.Header.Write(&head))
		p := Page(weburl.URL(url), response.Header.Get("Content-Type"), string(body))
		p.ResponseHead, p.Encoding = []byte(head.String()), response.Header.Get("Content-Encoding")
		decoded, err := coding.Decode(nil, body, p.Encoding, 1<<20)
		check(err)
		p.Size = len(decoded)
		if plain {
			p.Packed, p.Body = true, coding.Pack(nil, body)
		}
		pages = append(pages, p)
	}
	return pages
}
