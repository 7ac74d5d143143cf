package markup

import (
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func render(t *testing.T, root *html.Node) string {
	t.Helper()
	var out strings.Builder
	err := html.Render(&out, root)
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTreeIsTheStandards(t *testing.T) {
	for _, page := range []string{
		"", "a < b <", "<p", `<HTML lang=de><title>a<b>&amp;</title><meta x><body class=b>c</body></html>d`,
		`<p A=1 b = '2>' c="&amp;&copy=&copy;&#65;" d/>&copy &notin; &x;` + "\r\n",
		"<p>a<p>b<div>c</div></p></br>", "<p><b>a</b><ul><li>b<li><p>c<ul><li>d</ul><li>e</ul>", "<dl><dt>a<dd>b<dt>c</dl>",
		"<h1>a<h2>b</h1>c", "<span><div>a</span>b</div>c", "<a href=1>a<a href=2>b", "<div/>a", "<x-y>a<x-z>b</x-y>c",
		"<table><caption>c<col><tr><td>a<td><table><td>b</table><tr><th></div>c</table>d", "<table>a<b>c</b><tr><td>d</table>", "<td>a</td>",
		"<select><option>a<option>b</select>", "<ruby>a<rt>b<rt>c</ruby>", "<pre>\n\na</pre>", "<textarea><p></textarea>",
		`<script>a<b;"</p>"</SCRIPT >c`, "<script><!--<script></script>--></script>a", "<style>a", "<svg><path/><g>a</svg>b", "<svg><g><p>a",
		"<button><p>a<button>b", "a<noscript><p>b</noscript>",
	} {
		got, cut := Parse(page, false)
		want, err := html.ParseWithOptions(strings.NewReader(page), html.ParseOptionEnableScripting(false))
		if err != nil || cut || render(t, got) != render(t, want) {
			t.Errorf("%q:\n got %s\nwant %s", page, render(t, got), render(t, want))
		}
	}
}

func TestCommentsAreLeftOut(t *testing.T) {
	root, _ := Parse("<!DOCTYPE html>a<!-->b<!--->c<!-- > --!>d<?e>f<!-- g", false)
	if !strings.Contains(render(t, root), "<body>abcdf</body>") {
		t.Error(render(t, root))
	}
}

func TestParsingStopsAtItsLimits(t *testing.T) {
	for name, page := range map[string]string{
		"bytes": strings.Repeat("a", MaxBytes+1),
		"nodes": strings.Repeat("<br>", MaxNodes),
		"steps": strings.Repeat("<i>", maxDepth) + strings.Repeat("</table>", 2*maxSteps/maxDepth),
	} {
		_, cut := Parse(page, false)
		if !cut {
			t.Errorf("read past the limit of %s", name)
		}
	}
}
