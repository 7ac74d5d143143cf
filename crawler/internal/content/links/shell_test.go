package links

import (
	"slices"
	"strings"
	"testing"

	"crawler/scheduler/weburl"
)

func TestShellsAreToldFromPages(t *testing.T) {
	const script, menu = `<script src=/app.js></script>`, `<header><img src=logo.png><h1>Shop</h1><nav><a href=/>All that we have for sale, and then some more</a></nav></header>`
	article := strings.Repeat("<p>A sentence that a visitor has come to read.</p>", 6)
	for markup, want := range map[string]bool{
		`<div id=root></div>` + script:                                            true,
		`<div id=app><div class=spinner></div></div>` + article + script:          true,
		menu + `<main>Loading...</main><footer>` + article + `</footer>` + script: true,
		menu + script: true,
		`<h1>Products</h1><ul id=list></ul>` + script:                                true,
		`<h1>Quotes</h1><script>document.write(quotes)</script>`:                     true,
		`<h1>Shop</h1><noscript><b>Please enable JavaScript</b></noscript>` + script: true,
		`<app-root></app-root><script type=module src=/main.js></script>`:            true,
		`<div id=app></div>`: false,
		`<div id=app></div><script type=application/ld+json>{}</script>`:                false,
		`<h1>Contact</h1><p>Write to us.</p>` + script:                                  false,
		`<img src=photo.jpg>` + script:                                                  false,
		menu + article + `<div id=comments></div>` + script:                             false,
		`<div id=app><div><svg></svg><span></span>` + article + `</div></div>` + script: false,
		`<div id=root></div>` + strings.Repeat(article, 9) + script:                     false,
	} {
		if IsShell([]byte(markup)) != want {
			t.Errorf("%.150s is a shell: %v", markup, !want)
		}
	}
}

func TestTheRoutesOfARenderedPage(t *testing.T) {
	const page weburl.URL = "http://a.test/app/#/start"
	for markup, want := range map[string][]weburl.URL{
		`<a href="#/a"><a href="#top"><a href="../b/#!c"><a href="#/user?id=ann">`: {"/app/#/a", "/app/", "/b/#!c", "/app/#/user?id=ann"},
		`<h2 id=é><a href="#/start?id=%C3%A9"></h2><a href="#/other?id=heading">`:  {"/app/#/start", "/app/#/other"},
		`<li id=7><a href="#/item?id=7">`:                                          {"/app/#/item?id=7"},
	} {
		found := new(Scanner).Scan(Document{URL: page, ContentType: "text/html; charset=utf-8", Body: []byte(markup)}, Options{Routes: true})
		var got []weburl.URL
		keys := map[uint64]bool{}
		for _, ref := range found.Refs {
			u, _ := found.Resolve(ref)
			got, keys[found.Key(1, ref)] = append(got, u[len(u.Origin()):]), true
		}
		if !slices.Equal(got, want) || len(keys) != len(want) {
			t.Errorf("%s leads to %q by %d keys, want %q", markup, got, len(keys), want)
		}
	}
}
