package testweb

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/html"

	"crawler/gcs/memnet"
)

func start(t *testing.T, o Options) *Web {
	t.Helper()
	if runtime.GOOS == "darwin" && !o.OneAddress && o.Listen == nil {
		t.Skip("only 127.0.0.1 is on loopback here")
	}
	w, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w
}

// resolverOf asks the web's DNS server and no other.
func resolverOf(w *Web) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", w.DNSServer())
	}}
}

// visitor is a client of one web.
type visitor struct {
	*testing.T
	transport *http.Transport
}

func visitorOf(t *testing.T, w *Web) visitor {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(w.CACert())
	dialer := net.Dialer{Resolver: resolverOf(w)}
	transport := &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	t.Cleanup(transport.CloseIdleConnections)
	return visitor{t, transport}
}

type answer struct {
	status, version int
	zipped          bool
	etag, body      string
}

func (v visitor) try(ctx context.Context, address, etag string) (answer, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	request.Header.Set("If-None-Match", etag)
	response, err := v.transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.ProtoMajor, response.Uncompressed, response.Header.Get("ETag"), string(body)}, err
}

func (v visitor) get(address, etag string) answer {
	v.Helper()
	a, err := v.try(v.Context(), address, etag)
	if err != nil {
		v.Fatal(err)
	}
	return a
}

// crawl is a correct, breadth-first crawl.
func (v visitor) crawl(seed string) map[string]answer {
	pages, known := map[string]answer{}, map[string]bool{seed: true}
	disallowed := map[string]string{}
	for queue := []string{seed}; len(queue) > 0; queue = queue[1:] {
		page, _ := url.Parse(queue[0])
		if disallowed[page.Host] == "" {
			_, disallowed[page.Host], _ = strings.Cut(v.get(page.Scheme+"://"+page.Host+"/robots.txt", "").body, "Disallow: ")
		}
		if strings.HasPrefix(page.Path, strings.TrimSpace(disallowed[page.Host])) {
			continue
		}
		pages[queue[0]] = v.get(queue[0], "")
		document, _ := html.Parse(strings.NewReader(pages[queue[0]].body))
		for node := range document.Descendants() {
			if node.Type != html.ElementNode || node.Data != "a" {
				continue
			}
			href, _, _ := strings.Cut(node.Attr[1].Val, "#")
			target, _ := page.Parse(href)
			if !known[target.String()] {
				known[target.String()] = true
				queue = append(queue, target.String())
			}
		}
	}
	return pages
}

func TestACorrectCrawlFindsTheManifestWithNoFaults(t *testing.T) {
	for name, o := range map[string]Options{
		"addresses":        {Hosts: 3, Pages: 120},
		"text":             {Hosts: 2, Pages: 5, KiB: 24, Seed: 7},
		"plain, tls":       {Hosts: 2, Pages: 9, Plain: true, TLS: true},
		"names":            {Hosts: 3, Pages: 9, Names: true},
		"one address, tls": {Hosts: 3, Pages: 9, OneAddress: true, TLS: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, o)
			pages := visitorOf(t, w).crawl(w.Seeds()[0])
			if r := w.Report(); r.Faults() != nil || r.Fetched != o.Hosts*o.Pages || r.Robots != o.Hosts || r.MaxParallel != 1 {
				t.Errorf("faults %v in %+v", r.Faults(), r)
			}
			digests := map[string][32]byte{}
			for address, page := range pages {
				digests[address] = sha256.Sum256([]byte(page.body))
				if page.zipped == o.Plain || (page.version == 2) != o.TLS {
					t.Fatalf("%s came by HTTP/%d, zipped %v", address, page.version, page.zipped)
				}
			}
			if !maps.Equal(digests, w.Manifest()) {
				t.Error("the pages differ from the manifest")
			}
		})
	}
}

func TestAnEditChangesOnePageInTen(t *testing.T) {
	w := start(t, Options{Hosts: 2, Pages: 20, OneAddress: true})
	v := visitorOf(t, w)
	pages := v.crawl(w.Seeds()[0])
	w.Reset(true)
	w.Edit()
	manifest := w.Manifest()
	for address, before := range pages {
		after := v.get(address, before.etag)
		if after.status == http.StatusNotModified {
			after = before
		}
		if manifest[address] != sha256.Sum256([]byte(after.body)) {
			t.Errorf("the manifest has another %s", address)
		}
	}
	if r := w.Report(); r.NotModified != 36 || r.Fetched != 40 || r.Faults() != nil {
		t.Errorf("got %+v", r)
	}
}

func TestNamesReachAMillionHosts(t *testing.T) {
	w := start(t, Options{Hosts: maxNamedHosts, Pages: 4, Names: true})
	v := visitorOf(t, w)
	if page := v.get(w.Seeds()[999_999], ""); !strings.Contains(page.body, "Site 999999 page 0") || len(w.servers) != 250 {
		t.Errorf("%d listeners gave %.200q", len(w.servers), page.body)
	}
	for _, name := range []string{"site-1000000.test.", "site-01.test.", "other.test."} {
		_, err := resolverOf(w).LookupHost(t.Context(), name)
		if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound {
			t.Errorf("%s: got %v, want no such host", name, err)
		}
	}
	if page := v.get("http://"+w.addresses[0].String()+"/", ""); page.status != http.StatusNotFound || w.Report().Stray != 1 {
		t.Errorf("a request with no site's name got %d, %+v", page.status, w.Report())
	}
}

func TestTheReportShowsEachFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const address = "127.77.0.1:8099"
		host := memnet.New(1).Host("127.77.0.1")
		w := start(t, Options{Hosts: 1, Pages: 4, Names: true, Latency: time.Second, MinGap: 2 * time.Second, Listen: host.Listen})
		v := visitorOf(t, w)
		v.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return host.Dial(ctx, address) }
		const site = "http://site-0.test:8099/"
		for _, target := range []string{"", "robots.txt", "", "private-0/draft-0.html", "stray/script"} {
			time.Sleep(2 * time.Second)
			v.get(site+target, "")
		}
		time.Sleep(5 * time.Second)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() { _, _ = v.try(impatient, site, "") })
		}
		both.Wait()
		synctest.Wait()

		want := Report{Expected: 4, Fetched: 1, Missing: 3, Repeats: 1, Aborted: 2, Robots: 1, BeforeRobots: 1, Forbidden: 1,
			Stray: 1, TooSoon: 1, MaxParallel: 2, Seconds: 18, LongestStall: 6, LongestWait: 5}
		got := w.Report()
		if got != want || w.Seeds()[0] != site {
			t.Errorf("%v:\ngot  %+v\nwant %+v", w.Seeds(), got, want)
		}
		if faults := strings.Join(got.Faults(), ", "); faults != "missing 3, repeats 1, forbidden 1, stray 1, before_robots 1, too_soon 1" {
			t.Errorf("got faults %s", faults)
		}
		w.Reset(false)
		v.get(site, "")
		if faults := strings.Join(w.Report().Faults(), ", "); faults != "missing 3, before_robots 1" {
			t.Errorf("after a reset, got faults %s", faults)
		}
	})
}

func TestStartRefusesWhatItCannotServe(t *testing.T) {
	taken := func(string) (net.Listener, error) { return nil, errors.New("the address is in use") }
	for _, o := range []Options{
		{Pages: 4}, {Hosts: 1, Pages: 3}, {Hosts: maxAddressedHosts + 1, Pages: 4}, {Hosts: 1, Pages: 4, KiB: -1},
		{Hosts: maxNamedHosts, Pages: maxPages, Names: true}, {Hosts: 1, Pages: 4, OneAddress: true, Listen: taken},
	} {
		if w, err := Start(o); err == nil {
			w.Close()
			t.Errorf("%+v was accepted", o)
		}
	}
}
