package scope

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

func TestArea(t *testing.T) {
	modes := []string{Prefix, Host, Domain, Any}
	for u, narrowest := range map[weburl.URL]string{
		"https://www.example.co.uk/docs/":        Prefix,
		"http://example.co.uk/docs/a/b?q=/":      Prefix,
		"https://example.co.uk/docs":             Prefix,
		"https://example.co.uk/docs2/":           Host,
		"https://example.co.uk/?to=/docs/":       Host,
		"https://example.co.uk:8443/docs/":       Domain,
		"https://shop.example.co.uk/docs/":       Domain,
		"https://other.co.uk/docs/":              Any,
		"https://example.co.uk.evil.test/docs/x": Any,
	} {
		for i, mode := range modes {
			area := NewArea(mode)
			area.AddSeed("https://www.example.co.uk/docs/index.html?from=/x/", false)
			if want := i >= slices.Index(modes, narrowest); area.Contains(u) != want {
				t.Errorf("--scope %s contains %s: %v", mode, u, !want)
			}
		}
	}
}

func TestOnlySeedsNameOrigins(t *testing.T) {
	area := NewArea(Prefix)
	area.AddSeed("https://example.org/", true)
	area.AddSeed("https://localhost:8080/", true)
	area.Widen("https://moved.test/")
	for u, want := range map[weburl.URL]bool{"https://example.org/x": true, "http://localhost:8080/": true,
		"http://example.org/": false, "https://www.example.org/": false, "https://moved.test/": false} {
		if area.Named(u) != want {
			t.Errorf("%s is named: %v", u, !want)
		}
	}
	if !area.NamedAddress("localhost", 8080) || area.NamedAddress("localhost", 80) {
		t.Error("an address is named without its port")
	}
}

func TestJudge(t *testing.T) {
	r := Rules{Area: NewArea(Host), MaxDepth: 2, MaxURLLength: 100, Traps: true, Blocklist: new(Blocklist),
		Include: []*regexp.Regexp{regexp.MustCompile("/in")}, Exclude: []*regexp.Regexp{regexp.MustCompile("secret")}}
	r.Area.AddSeed("http://site.test/", false)
	r.Blocklist.Add("ads.test", "")
	r.Blocklist.Add("site.test", "/in/cart?")
	r.Blocklist.Finish()
	const page, asset, seed = storage.AsPage, storage.AsAsset, storage.AsSeed | storage.AsPage
	for _, test := range []struct {
		storage.Link
		cause string
	}{
		{storage.Link{URL: "http://site.test/in", Flags: page, Depth: 2}, ""},
		{storage.Link{URL: "http://site.test/in", Flags: page, Depth: 3}, TooDeep},
		{storage.Link{URL: "http://site.test/in", Flags: page, Hops: MaxHops + 1}, LongChain},
		{storage.Link{URL: "http://site.test/out", Flags: page}, Excluded},
		{storage.Link{URL: "http://site.test/out", Flags: seed}, ""},
		{storage.Link{URL: "http://site.test/in/secret", Flags: seed}, Excluded},
		{storage.Link{URL: "http://cdn.test/in", Flags: page}, OutOfScope},
		{storage.Link{URL: "http://cdn.test/x", Flags: asset, Depth: 9}, ""},
		{storage.Link{URL: "http://a.ads.test./x", Flags: asset}, Blocked},
		{storage.Link{URL: "http://notads.test/x", Flags: asset}, ""},
		{storage.Link{URL: "https://site.test/in/cart?add=1", Flags: page}, Blocked},
		{storage.Link{URL: "http://site.test/in/cart", Flags: page}, ""},
		{storage.Link{URL: "http://site.test/in/in/in/in/", Flags: page}, Trap},
		{storage.Link{URL: "http://site.test/in/in/in/in/", Flags: seed}, ""},
		{storage.Link{URL: weburl.URL("http://site.test/in" + strings.Repeat("x", 100)), Flags: page}, TooLong},
	} {
		if got := r.Judge(&test.Link); got.Cause != test.cause {
			t.Errorf("%+v: got %+v, want %q", test.Link, got, test.cause)
		}
	}
}

func TestRank(t *testing.T) {
	r := Rules{Prefer: []*regexp.Regexp{regexp.MustCompile("liked")}}
	at := func(path string, depth int) storage.Link {
		return storage.Link{URL: weburl.URL("http://site.test" + path), Depth: depth}
	}
	inOrder := []storage.Entry{
		{Link: at("/revisited", 9), Page: 1},
		{Link: at("/liked", 1<<20)},
		{Link: at("/shallow/but/long", 1)},
		{Link: at("/much/linked", 2), Mentions: 99},
		{Link: at("/short", 2)},
		{Link: at("/short?query", 2)},
		{Link: at("/liked", 0), Tries: 1},
	}
	for i := 1; i < len(inOrder); i++ {
		if r.Rank(&inOrder[i-1]) >= r.Rank(&inOrder[i]) {
			t.Errorf("%s does not come before %s", inOrder[i-1].URL, inOrder[i].URL)
		}
	}
}
