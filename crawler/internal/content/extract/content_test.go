package extract

import (
	"strings"
	"testing"
)

// site puts content between a site's usual clutter.
func site(content string) string {
	return `<title>KEEP me | DROP</title><header><a href=/>DROP</a></header><nav><ul>` + strings.Repeat(`<li><a href=/a>DROP section</a>`, 12) + `</ul></nav>` +
		content + `<div class=sidebar><h3>Related posts DROP</h3><ul>` + strings.Repeat(`<li><a href=/b>DROP ten ways to grow beans</a>`, 6) + `</ul></div>` +
		`<div class=cookie-notice><p>DROP We use cookies to improve your experience. By continuing, you accept our privacy policy.</div>` +
		`<footer>© 2026 DROP. All rights reserved.</footer>`
}

// paragraphs returns paragraphs that differ, made of some sentences.
func paragraphs(count int, sentences ...string) (html string) {
	for i := range count {
		html += "<p>KEEP " + strings.Repeat(sentences[i%len(sentences)], 1+i/len(sentences)) + sentences[(i+1)%len(sentences)] + "</p>"
	}
	return html
}

func TestMainContent(t *testing.T) {
	english := paragraphs(4, "Runner beans want a deep trench, and it pays to dig it in the autumn before. ",
		"Sow them when the last frost has passed, two to a cane, and pull the weaker one. ", "Pick the pods young, or the plant will stop flowering by August. ")
	chinese := paragraphs(6, "豆角喜欢深厚肥沃的土壤，最好在前一年秋天把沟挖好。", "最后一场霜过后再播种，每根竹竿旁放两粒，出苗后拔掉较弱的一棵。", "豆荚要趁嫩采摘，否则植株到八月就不再开花了。")
	japanese := paragraphs(6, "インゲンは深い溝を好むので、前の年の秋に掘っておくとよい。", "遅霜が過ぎてから種をまき、弱いほうの苗を抜きます。", "さやは若いうちに収穫しないと、八月には花が止まります。")
	answer := func(text string) string {
		return `<div class=answer><div class=body><p>KEEP ` + text + `</p></div></div>`
	}
	middle := `<h2>KEEP</h2><pre>KEEP</pre><ul><li><a href=a>KEEP</a><li><a href=b>KEEP</a></ul><div class=scroll><table><tr><th>KEEP<tr><td>1</table></div><h3>KEEP</h3><p>KEEP:<ol><li>KEEP</ol>`
	for name, body := range map[string]string{
		"marked":       "<div>DROP</div><main><nav>DROP</nav><p>KEEP</p><div hidden>KEEP</div></main>",
		"news":         site(`<div class=story><h2>KEEP me</h2>` + english + `<div class=share><a href=/s>Share DROP</a></div></div>`),
		"whole":        site(`<div><h1>KEEP me</h1>` + english + middle + english + `</div>`),
		"ends in code": site(`<div><h1>KEEP me</h1>` + english + middle + `</div>`),
		"Chinese":      site(`<div><h1>KEEP me</h1>` + chinese + middle + chinese + `</div>`),
		"Japanese":     site(`<div><h1>KEEP me</h1>` + japanese + `</div>`),
		"tiny":         site(`<div><h1>KEEP me</h1><p>KEEP closed today.</div>`),
		"only a list":  site(`<div><h1>KEEP me</h1><ul>` + strings.Repeat("<li><a href=/c>KEEP file.tar</a>", 80) + `</ul></div>`),
		"only a table": site(`<table>` + strings.Repeat("<tr><td>KEEP<td>12.5", 80) + `</table>`),
		"only code":    site(`<pre>` + strings.Repeat("KEEP(x);\n", 80) + `</pre>`),
		"only a menu":  "<nav><a href=a>KEEP</a></nav>",
		"question and answers": site(`<div id=page><h1>KEEP me</h1><div class=question><div class=body>` + english + english + `</div></div>` +
			answer("Water them more.") + answer("Mine did that too, last year.") + answer("Try mulch.") + answer("It is the heat, I think.") + `</div>`),
		"DocBook": `<meta name=generator content="DocBook XSL"><div class=navheader>DROP</div><div><h2>KEEP</h2><div class=toc><a href=a>KEEP</a></div>` + english +
			"<div class=comment><pre>KEEP</pre></div><ul><li><a href=b>KEEP</a></ul></div>",
		"MediaWiki": `<h1>KEEP</h1><div id=siteSub>DROP</div><a class=mw-jump-link href=#h>DROP</a><div class=mw-parser-output><h2>KEEP<span class=mw-editsection>[<a href=e>DROP</a>]</span></h2>` +
			english + `<div class=navbox>DROP</div></div><div id=catlinks>DROP</div>`,
		"streamed": `<main><!--$?--><template id="B:0"></template><p>DROP...</p><!--/$--></main><footer>DROP</footer><div hidden id="S:0">` + english +
			`<template id="P:1"></template></div><div hidden id="S:7"><p>KEEP</div><script>$RS("S:7","P:1");$RC("B:0","S:0")</script>`,
		"streamed with no placeholder": `<main><p>DROP...</p></main><div hidden id="S:0"><article>` + english + `</article></div>`,
		"an open frame in noscript":    `<noscript><iframe src=a /></noscript><main>` + english + `</main>`,
		"too large to judge":           "<nav>DROP</nav>" + strings.Repeat("<p>KEEP", 21_000),
	} {
		d := parse("text/html", body)
		want := strings.Count(body, "KEEP") - strings.Count(body, "<title>KEEP")
		for _, got := range []string{d.Text(), d.Markdown()} {
			if strings.Count(got, "KEEP") != want || strings.Contains(got, "DROP") {
				t.Errorf("%s: kept %d of %d: %.200q … %q", name, strings.Count(got, "KEEP"), want, got, got[max(0, len(got)-200):])
				break
			}
		}
	}
}
