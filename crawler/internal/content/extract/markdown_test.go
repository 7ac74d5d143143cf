package extract

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"crawler/crawler/internal/testweb/samples"
)

// whole parses a page with nothing left to the classifier.
func whole(body string) *Document {
	scope, _ := NewScope([]string{"body"}, nil)
	return scope.Parse(samples.Page("http://site.test/d/p.html", "text/html; charset=utf-8", body), []byte(body))
}

var renderer = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList), goldmark.WithRendererOptions(html.WithUnsafe()))

// rendered returns the page that goldmark makes of Markdown.
func rendered(t *testing.T, markdown string) *goquery.Document {
	t.Helper()
	var page bytes.Buffer
	err := renderer.Convert([]byte(markdown), &page)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := goquery.NewDocumentFromReader(&page)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// TestMarkdownAndText has a page, its Markdown, and its text where that differs.
func TestMarkdownAndText(t *testing.T) {
	const tabs, tabsText = "**Linux**\n\napt\n\n**Windows**\n\nwinget", "Linux\napt\nWindows\nwinget"
	const fraction = `<math><semantics><mfrac><mi>a</mi><mi>b</mi></mfrac><annotation encoding="application/x-tex">\frac{a}{b}</annotation></semantics></math>`
	for _, c := range [][3]string{
		// Links, images and signs.
		{`<a href="../x (1)?a=b+c;d=/#f">x</a>`, `[x](http://site.test/x%20\(1\)?a=b+c;d=/#f)`, "x"},
		{`<a href="#f">x</a> <a href="//[::1]/">y</a>`, "[x](http://site.test/d/p.html#f) [y](http://[::1]/)", "x y"},
		{`<a href="javascript:go()">x</a> <a href="mailto:a@b.test">y</a>`, "x [y](mailto:a@b.test)", "x y"},
		{`<a href=/c><h3>T</h3><p>x</p></a>`, "### [T](http://site.test/c)\n\n[x](http://site.test/c)", "T\nx"},
		{`x<img src=i.png alt="<b>"><img src="data:,x"><img src=p.gif width=1 height=1>`, "x![&lt;b>](http://site.test/d/i.png)", "x"},
		{"<p>&lt;script&gt; [a](b) \x010\x01 a_b", `&lt;script> \[a](b) 0 a_b`, "<script> [a](b) 0 a_b"},
		{"<p>1. a<br># b<br><br>- c", "1\\. a  \n\\# b\n\n\\- c", "1. a\n# b\n- c"},
		// Lazy images.
		{`x<img src="data:,x" data-src=/a.png><noscript><img src=/a.png></noscript>`, "x![](http://site.test/a.png)", "x"},
		{`x<img src=blank.gif data-lazy-src=/a.png><img srcset="/s,1.png 1x, /b.png 2x">`, "x![](http://site.test/a.png)![](http://site.test/b.png)", "x"},
		{`x<picture><source data-srcset="/a.webp 800w"><img alt=A></picture>`, "x![A](http://site.test/a.webp)", "x"},
		// Blocks.
		{"<ol start=9><li>a<ul><li>b</ul><li><p>c<pre>d\n\ne</pre></ol>", "9. a\n   - b\n10. c\n\n    ```\n    d\n\n    e\n    ```", "a\nb\nc\nd\n\ne"},
		{"<blockquote><p>a<p>b</blockquote><dl><dt>c<dd>d</dl>", "> a\n>\n> b\n\nc\n\nd", "a\nb\nc\nd"},
		{"<ul><li><input type=checkbox checked> Dig<li><p><label><input type=checkbox>Sow</label></ul>", "- [x] Dig\n- [ ] Sow", "[x] Dig\n[ ] Sow"},
		{"<table><tr><th>a<th>b<tr><td><code>x|y</code><td><ul><li>1<li>2</ul></table>", "| a | b |\n|---|---|\n| `x\\|y` | • 1<br>• 2 |", "a b\nx|y\n1\n2"},
		{"<table><tr><th rowspan=2>a<th colspan=2>b<tr><td>1<td>2</table>", "| a | b |  |\n|---|---|---|\n|  | 1 | 2 |", "a b\n1 2"},
		{"<table><tr><td>a<td><pre>b</pre></table>", "a\n\n```\nb\n```", "a\nb"},
		{"<table><tr><th>a<td><pre>b</pre></table>", "<table><tr><th>\n\na\n\n</th><td>\n\n```\nb\n```\n\n</td></tr></table>", "a\nb"},
		{`<?xml version="1.0"?><html><head><script src="a"/></head><body><h1><a id="top"/>Title</h1><div/><pre><![CDATA[a<b]]></pre><table><tr><th>1</th><th>2</th></tr></table>`,
			"# Title\n\n```\na<b\n```\n\n| 1 | 2 |\n|---|---|", "Title\na<b\n1 2"},
		{"<div class=highlight-go><div><pre>a\n\n\n\t```</pre></div></div>", "````go\na\n\n\n\t```\n````", "a\n\n\n\t```"},
		{"<pre>DROP [ <em class=replaceable><code>name</code></em> ] <code>x</code></pre>", "```\nDROP [ name ] x\n```", "DROP [ name ] x"},
		{"<pre><span class=line><span class=mi>1</span><span> + 1</span></span></pre>", "```\n1 + 1\n```", "1 + 1"},
		// Inline markup.
		{"10<sup>3</sup> m<sup>-1</sup> x<sup>n+1</sup> 2<sup>n</sup>k 1<sup>st</sup> A<sup>®</sup>", "10^3 m^-1 x^(n+1) 2^(n)k 1st A®"},
		{"H<sub>2</sub>O x<sub>i</sub>", "H₂O x_i"},
		{"in 1990<sup><a href=#n>2</a></sup>", "in 1990\\[[2](http://site.test/d/p.html#n)]", "in 1990[2]"},
		{"<del>$10</del> <ins>$8</ins> <s>old</s>", "~~$10~~ $8 ~~old~~"},
		{"<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp>字<rt>じ</ruby>を", "漢字を"},
		{"<strong>注意：</strong>每天<b>「水」</b>を", "**注意**：每天「**水**」を", "注意：每天「水」を"},
		{"un<b>believ</b><b>able </b>co&shy;op<wbr>erate <q>so</q>", "un**believable** cooperate “so”", "unbelievable cooperate “so”"},
		{"<span class=k>Price</span><span class=v>Low</span> <span>un</span><span>tied</span>", "Price Low untied"},
		// Mathematics.
		{`<span class=katex><span class=katex-mathml>` + fraction + `</span><span class=katex-html>ba</span></span>`, `$\frac{a}{b}$`},
		{`a<span class=katex-display><span class=katex>` + fraction + `</span></span>`, "a\n\n$$\n\\frac{a}{b}\n$$", "a\n$$\\frac{a}{b}$$"},
		{`<span class=MathJax_Preview>x</span><span class=MathJax>x2</span><script type="math/tex">x^2</script>`, "$x^2$"},
		{`<mjx-container><svg></svg><mjx-assistive-mml><math><msup><mi>x</mi><mn>2</mn></msup></math></mjx-assistive-mml></mjx-container>`, "$x^{2}$"},
		{`<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mi>b</mi></msqrt></mfrac></math>`, `$\frac{a+1}{\sqrt{b}}$`},
		{`<span class=mwe-math-element><span style="display: none"><math alttext="{\displaystyle a_{1}}"><mi>a</mi></math></span><img src=a.svg alt=x></span>`, "$a_{1}$"},
		{`<span class="math notranslate">\(a_*&lt;b\)</span>`, "$a_*< b$", "$a_*<b$"},
		// Permalinks and edit links.
		{`<h2>T<a href="#t">¶</a></h2><h3><a class=anchor href="/p#u">#</a>U<a class=header-anchor href=#u>&ZeroWidthSpace;</a></h3>`, "## T\n\n### U", "T\nU"},
		{`<a class=mw-jump-link href=#n>Jump to navigation</a><h2>T<span class=mw-editsection>[<a href=e>edit</a>]</span></h2>`, "## T", "T"},
		{`<h2><a class=header href=#t>C #</a></h2>`, "## C \\#", "C #"},
		// Tabs of Material for MkDocs, VitePress, and ARIA.
		{`<div class=tabbed-set><input type=radio><div class=tabbed-labels><label>Linux</label><label>Windows</label></div>` +
			`<div class=tabbed-content><div class=tabbed-block>apt</div><div class=tabbed-block>winget</div></div></div>`, tabs, tabsText},
		{`<div class=vp-code-group><div class=tabs><input type=radio><label>Linux</label><label>Windows</label></div><div class=blocks><div>apt</div><div>winget</div></div></div>`, tabs, tabsText},
		{`<div><ul role=tablist><li role=tab>Linux<li role=tab>Windows</ul></div><div><div role=tabpanel>apt</div><div role=tabpanel hidden>winget</div></div>`, tabs, tabsText},
	} {
		d := whole(c[0])
		if c[2] == "" {
			c[2] = c[1]
		}
		if d.Markdown() != c[1] || d.Text() != c[2] {
			t.Errorf("%s:\n got %q, %q\nwant %q, %q", c[0], d.Markdown(), d.Text(), c[1], c[2])
		}
	}
}

func TestHighlightedCode(t *testing.T) {
	const code = "if ripe:\n\n  pick(2)"
	// lines puts each line and its number in a pattern.
	lines := func(pattern string) (html string) {
		for i, line := range []string{"if ripe:", "", `  pick(<span class="hljs-number">2</span>)`} {
			html += strings.NewReplacer("LINE", line, "NUMBER", string(rune('1'+i))).Replace(pattern)
		}
		return html
	}
	beside := func(numbers, cell string) string {
		return `<table><tr><td class=` + numbers + `><pre>` + lines("NUMBER\n") + `</pre></td> <td class=` + cell + `><pre>` + lines("LINE\n") + `</pre></td></tr></table>`
	}
	for name, body := range map[string]string{
		"Pygments":          "<pre>" + lines("<span class=linenos>NUMBER</span>LINE\n") + "</pre>",
		"Pygments' table":   beside("linenos", "code"),
		"Rouge":             "<pre><code>" + beside("rouge-gutter", "rouge-code") + "</code></pre>",
		"Chroma":            "<pre>" + lines("<span class=line><span class=ln>NUMBER</span><span class=cl>LINE\n</span></span>") + "</pre>",
		"Chroma's styles":   "<pre>" + lines("<span style=display:flex><span style=user-select:none>NUMBER</span><span>LINE\n</span></span>") + "</pre>",
		"Chroma's table":    beside("lntd", "lntd"),
		"highlight.js":      "<pre><code><table>" + lines("<tr><td class='hljs-ln-line hljs-ln-numbers'><div data-line-number=NUMBER></div><td class='hljs-ln-line hljs-ln-code'>LINE") + "</table></code></pre>",
		"Prism":             "<pre class=line-numbers><code class=line-numbers>" + lines("LINE\n") + "<span class=line-numbers-rows><span></span></span></code></pre>",
		"Docusaurus":        "<pre><code>" + lines("<span class=token-line>LINE<br></span>") + "</code></pre>",
		"React's Prism":     "<pre>" + lines("<div class=token-line><span class=line-number>NUMBER</span>LINE</div>") + "</pre>",
		"Shiki":             "<pre><code>" + lines("<span class=line>LINE</span>\n") + "</code></pre><div class=line-numbers-wrapper>" + lines("<span>NUMBER</span><br>") + "</div>",
		"Shiki in a grid":   "<button class=copy></button><span class=lang>py</span><pre><code>" + lines("<span data-line>LINE</span>") + "</code><button>Copy</button></pre>",
		"Expressive Code":   "<pre>" + lines("<div class=ec-line><div class=gutter><div class=ln>NUMBER</div></div><div class=code>LINE</div></div>") + "</pre>",
		"GitHub":            "<table>" + lines("<tr>\n <td class=blob-num data-line-number=NUMBER></td>\n <td class=blob-code>LINE</td>\n</tr>") + "</table>",
		"SyntaxHighlighter": "<table><tr><td class=gutter>" + lines("<div class=line>NUMBER</div>") + "<td class=code><div>" + lines("\n <div class=line><code>LINE</code></div>") + "</div></table>",
		"GeSHi":             "<pre><ol>" + lines("<li><div>LINE</div></li>") + "</ol></pre>",
		"a pre for a line":  "<div class=CodeMirror-code>" + lines("<div><pre class=CodeMirror-line>LINE</pre></div>") + "</div>",
		"generated names":   "<pre>" + lines("<div class=css-a><span class=css-b>NUMBER</span><div><div>LINE\n</div></div></div>") + "</pre>",
		"no pre":            "<div><code>" + lines("LINE<br>") + "</code></div>",
	} {
		d := whole(body)
		if d.Markdown() != "```\n"+code+"\n```" || d.Text() != code {
			t.Errorf("%s: got %q", name, d.Markdown())
		}
	}
}

// TestMarkdownRendersAsThePage checks that each character comes back, in its style and in no other.
func TestMarkdownRendersAsThePage(t *testing.T) {
	signs := append(strings.Fields("a b 中 1 . ： 「 * ** _ ` ~ [ ] ( ) ! # - + = | \\ &amp; &amp;lt; &lt; &gt; : $ <br>"), " ", " ", "word")
	tags := [][2]string{{"<b>", "</b>"}, {"<i>", "</i>"}, {"<code>", "</code>"}, {"<a href=/x>", "</a>"}, {"<del>", "</del>"}}
	random := rand.New(rand.NewPCG(1, 2))
	var inline func(free int) string
	inline = func(free int) (html string) {
		for range 1 + random.IntN(4) {
			tag := random.IntN(3 * len(tags))
			if free>>tag&1 != 0 {
				html += tags[tag][0] + inline(free&^(1<<tag)) + tags[tag][1]
			} else {
				html += signs[random.IntN(len(signs))]
			}
		}
		return html
	}
	// Punctuation may leave its emphasis.
	said := func(tree *goquery.Document) (parts [6]string) {
		parts[0] = strings.Join(strings.Fields(tree.Text()), "")
		for i, css := range []string{"b, strong", "i, em", "code", "a", "del"} {
			for _, r := range tree.Find(css).Text() {
				if r == '中' || 'a' <= r && r <= 'z' {
					parts[i+1] += string(r)
				}
			}
		}
		return parts
	}
	for i := range 4000 {
		body := []string{"<p>", "<h2>", "<ul><li>x", "<table><tr><th>"}[i%4] + inline(1<<len(tags)-1)
		page, _ := goquery.NewDocumentFromReader(strings.NewReader(body))
		markdown := whole(body).Markdown()
		got, want := said(rendered(t, markdown)), said(page)
		if got != want {
			t.Errorf("%s\nbecomes %q\n got %q\nwant %q", body, markdown, got, want)
		}
	}
}
