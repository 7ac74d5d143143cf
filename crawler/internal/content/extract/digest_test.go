package extract

import (
	"strings"
	"testing"
)

func TestDigest(t *testing.T) {
	page := `<title>Beans</title><meta name=csrf-token content=A1><link rel=stylesheet href="s.css?v=A1"><script nonce=A1>t="A1"</script>
<nav>You came from: Peas</nav><h1>Beans</h1><p class=x>` + prose + `<p>A pound costs <b>4.50</b>. Dinner is served at 18:00. The farm generated 500 jobs.
<form><input type=hidden name=token value=A1></form><img src="/pixel.gif?r=A1"><img src="b.png?v=A1" alt="A bean">
<p><a href="/buy?id=7&amp;csrf_token=A1">Buy</a> <a href="/watch?v=one">Film</a> <a href="/g.pdf?v=3">Guide</a> <a href="/topic?t=12&_=A1">Talk</a>
<a href="/news?t=1790000000">News</a><pre>if a:
  b</pre><p>Generated at 2026-03-04T05:06:07Z<p>Page rendered in 0.021 seconds<p>Generated on Wed Mar 4 2026 by Maker<aside>$9</aside>
<div id=footer>Visitor 77</div><!-- A1 -->`
	digest := func(from, to string) uint64 {
		if !strings.Contains(page, from) {
			t.Fatalf("the page has no %q", from)
		}
		return parse("text/html", strings.ReplaceAll(page, from, to)).Digest()
	}
	want := digest("", "")
	for from, to := range map[string]string{
		"A1": "B2", "Peas": "Leeks", "class=x>": "class=y id=z>\n  ", "<b>4.50</b>": "<span>4.50</span>", "v=3": "v=4", "1790000000": "1790000099",
		"2026-03-04T05:06:07Z": "2027-01-01T00:00:00Z", "0.021": "1.3", "Wed Mar 4 2026": "Thu Apr 15 2027", "77": "78",
		"<form>": `<img src="/t/9f.gif" width=1 height=1><form>`,
	} {
		if digest(from, to) != want {
			t.Errorf("%q for %q changes the digest", to, from)
		}
	}
	for from, to := range map[string]string{
		"4.50": "4.60", "18:00": "19:00", "500": "600", "pound": "kilo", "id=7": "id=8", "v=one": "v=two", "t=12": "t=13", "g.pdf": "h.pdf",
		"  b<": "b<", "A bean": "A pea", "b.png": "c.png", "$9": "$8", "<title>Beans": "<title>Peas", "<b>4.50</b>": "<del>4.50</del>",
	} {
		if digest(from, to) == want {
			t.Errorf("%q for %q leaves the digest", to, from)
		}
	}
	if parse("image/png", "a").Digest() == parse("image/png", "b").Digest() {
		t.Error("two images have one digest")
	}
}
