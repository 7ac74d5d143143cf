package weburl

import "testing"

func TestOnlyARouteIsKeptOfAFragment(t *testing.T) {
	const app URL = "http://a.test/app/?v=1"
	for ref, route := range map[string]URL{
		"#/guide": "#/guide", " ./?v=1#!guide ": "#!guide", "#/a?b=c#top": "#/a?b=c", "#/é \"x\"": "#/%C3%A9%20%22x%22", "#/%C3%A9": "#/%C3%A9",
		"": "", "#": "", "#top": "", "#/": "", "#!": "", "#!/": "", "#/#top": "",
	} {
		got := app.WithRoute(ref)
		if got != app+route || got.Document() != app || got.HasRoute() != (route != "") {
			t.Errorf("%q gives %s, want the route %q", ref, got, route)
		}
	}
}

func TestARouteIsNoPartOfTheBase(t *testing.T) {
	const page URL = "http://a.test/app/#/guide/start?x"
	var base Base
	base.Reset(page, nil, "")
	for ref, want := range map[string]URL{"b.md": "http://a.test/app/b.md", "": "http://a.test/app/", "?q": "http://a.test/app/?q"} {
		got, _ := page.Resolve(ref)
		onPage, _ := base.Resolve([]byte(ref))
		if got != want || onPage != want {
			t.Errorf("%q gives %s and %s, want %s", ref, got, onPage, want)
		}
	}
}
