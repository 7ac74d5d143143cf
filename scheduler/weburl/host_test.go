package weburl

import "testing"

func TestUnderscoresBesideInternationalLabels(t *testing.T) {
	for text, want := range map[string]URL{
		"http://my_site.xn--p1ai/a?b":  "http://my_site.xn--p1ai/a?b",
		"https://u:p@My_Site.рф:81/é#": "https://my_site.xn--p1ai:81/%C3%A9",
		"http://a_ü.test":              "http://xn--a_-yka.test/",
		"http://my_site.xn--0/":        "",
		"http://my_site%2F.xn--p1ai/":  "",
		"http://my site_.xn--p1ai/":    "",
		"http://my_site.xn--p1ai.1/":   "",
	} {
		got, _ := Parse(text)
		again, _ := Parse(string(got))
		if got != want || again != want {
			t.Errorf("%s: got %q, then %q", text, got, again)
		}
		if child, _ := got.Resolve("/x/../é"); want != "" && child != URL(want.Origin()+"/%C3%A9") {
			t.Errorf("%s: a link on it is %q", text, child)
		}
	}
}
