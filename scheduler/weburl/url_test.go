package weburl

import (
	"errors"
	"strings"
	"testing"
)

const page URL = "http://site.test/d/p.html"

func TestResolve(t *testing.T) {
	for ref, want := range map[string]URL{
		"":                             page,
		"#top":                         page,
		"a":                            "http://site.test/d/a",
		"?q":                           "http://site.test/d/p.html?q",
		"/a?":                          "http://site.test/a?",
		"a #b":                         "http://site.test/d/a%20",
		" http://other.test/":          "http://other.test/",
		"/a\n/b\r\t":                   "http://site.test/a/b",
		`..\x\y.html`:                  "http://site.test/x/y.html",
		"/a%252Fb":                     "http://site.test/a%252Fb",
		"/%7e%2f//B?b=1&a=2":           "http://site.test/%7e%2f//B?b=1&a=2",
		"/100%":                        "http://site.test/100%",
		"/../../a":                     "http://site.test/a",
		"/中?q=中":                       "http://site.test/%E4%B8%AD?q=%E4%B8%AD",
		"/caf\xe9?\xe8":                "http://site.test/caf%E9?%E8",
		"//bücher.test":                "http://xn--bcher-kva.test/",
		"//xn--bcher-kva.test":         "http://xn--bcher-kva.test/",
		"//a_b.site.test":              "http://a_b.site.test/",
		"//ab--1.site.test/":           "http://ab--1.site.test/",
		"http://other.test?x=1":        "http://other.test/?x=1",
		"HTTPS://u:p@Other.TEST:443/A": "https://other.test/A",
		"https://other.test:80/":       "https://other.test:80/",
		"http://0x7f.1:081/":           "http://127.0.0.1:81/",
		"http://[0:0::1]:80":           "http://[::1]/",
	} {
		if got, err := page.Resolve(ref); got != want || err != nil {
			t.Errorf("Resolve(%q) = %q, %v; want %q", ref, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for ref, want := range map[string]error{
		"mailto:a@site.test": ErrNotWeb,
		" Java\nScript:f()":  ErrNotWeb,
		"site.test/a":        ErrNotWeb,
		"http://site.test/" + strings.Repeat("a", MaxLength):   ErrTooLong,
		"http://site.test/" + strings.Repeat("é", MaxLength/4): ErrTooLong,
		"http:" + strings.Repeat("@", 2000) + "site.test/":     ErrTooLong,
		"http://" + strings.Repeat("a", 2000) + "/":            ErrTooLong,
	} {
		if _, err := Parse(ref); !errors.Is(err, want) {
			t.Errorf("Parse(%.40q) = %v, want %v", ref, err, want)
		}
	}
	for _, ref := range []string{"http://", "http://u:secret@a b/", "http://u:secret@site.test:99999/", "http://\x1b[/"} {
		if _, err := Parse(ref); err == nil || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("Parse(%q) = %q, want an error that does not repeat the address", ref, err)
		}
	}
}

type pieces struct {
	scheme, host                string
	port                        int
	origin, path, query, target string
}

func piecesOf(u URL) pieces {
	return pieces{u.Scheme(), u.Host(), u.Port(), u.Origin(), u.Path(), u.Query(), u.Target()}
}

func TestPieces(t *testing.T) {
	for u, want := range map[URL]pieces{
		"http://h/":             {"http", "h", 80, "http://h", "/", "", "/"},
		"https://h1/a:1?b/?c":   {"https", "h1", 443, "https://h1", "/a:1", "b/?c", "/a:1?b/?c"},
		"http://10.0.0.1:81/a?": {"http", "10.0.0.1", 81, "http://10.0.0.1:81", "/a", "", "/a?"},
		"http://[::1]/":         {"http", "[::1]", 80, "http://[::1]", "/", "", "/"},
		"https://[::1]:8/":      {"https", "[::1]", 8, "https://[::1]:8", "/", "", "/"},
		"":                      {"http", "", 80, "", "", "", ""},
	} {
		var got pieces
		if allocs := testing.AllocsPerRun(5, func() { got = piecesOf(u) }); got != want || allocs > 0 {
			t.Errorf("%q has %+v with %v allocations, want %+v with none", u, got, allocs, want)
		}
	}
}

// A change to these numbers needs a new FormVersion.
func TestSlotsArePinned(t *testing.T) {
	for host, want := range map[string]Slot{"site.test": 784, "site.test.": 784, "127.0.0.1": 652, "[::1]": 540} {
		if got := URL("https://" + host + ":81/a").Slot(); got != want || SlotOf(host) != want {
			t.Errorf("the slot of %s is %d, want %d", host, got, want)
		}
	}
}

func TestDomain(t *testing.T) {
	for host, want := range map[string]string{
		"a.b.example.co.uk": "example.co.uk",
		"www.example.org.":  "example.org",
		"a.b.github.io":     "b.github.io",
		"a.site.test":       "site.test",
		"co.uk":             "co.uk",
		"localhost":         "localhost",
		"10.1.2.3":          "10.1.2.3",
		"[::1]":             "[::1]",
	} {
		if got := Domain(host); got != want {
			t.Errorf("Domain(%q) = %q, want %q", host, got, want)
		}
	}
}

func TestStrip(t *testing.T) {
	params := NewParams(DefaultParams)
	for target, want := range map[string]string{
		"/a?utm_source=x":                    "/a",
		"/a?b=%7e&UTM_Medium=x&&a&gclid":     "/a?b=%7e&&a",
		"/a;JSESSIONID=1?id=2":               "/a?id=2",
		"/a;v=1;jsessionid=1;w/b;cfid=2/c;d": "/a;v=1;w/b/c;d",
		"/a/..;jsessionid=1/b?":              "/b?",
		"/a?":                                "/a?",
		"/utm_x=1/a;cfid;v=1/b;":             "/utm_x=1/a;cfid;v=1/b;",
		"/a?sid=1&xgclid=1&q=gclid&ut":       "/a?sid=1&xgclid=1&q=gclid&ut",
	} {
		u := URL("http://site.test" + target)
		var got URL
		allocs := testing.AllocsPerRun(5, func() { got = params.Strip(u) })
		if got.Target() != want || got == u && allocs > 0 {
			t.Errorf("Strip(%q) = %q with %v allocations, want %q", u, got, allocs, want)
		}
		if got := (Params{}).Strip(u); got != u {
			t.Errorf("the empty set made %q of %q", got, u)
		}
	}
}
