package grep

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract/view"
	"crawler/crawler/internal/content/links"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func mustNew(t testing.TB, o api.GrepOptions) *Matcher {
	t.Helper()
	m, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestSearch(t *testing.T) {
	const page = "<title>T</title><script>needle</script><!-- needle --><p class=needle>a nee<b>dle</b>\n here<p>no<td>&#78;EEDLE"
	long := strings.Repeat("é", 500)
	for name, c := range map[string]struct {
		api.GrepOptions
		contentType, body string
		want              []api.Line
	}{
		"visible text": {api.GrepOptions{Pattern: "needle here$"}, "text/html", page, []api.Line{{Number: 2, Text: "a needle here"}}},
		"any case":     {api.GrepOptions{Fixed: []string{"", "NeedlE\r", "zz"}, IgnoreCase: true}, "text/html", page, []api.Line{{Number: 2, Text: "a needle here"}, {Number: 3, Text: "no NEEDLE"}}},
		"raw":          {api.GrepOptions{Pattern: "^ here", Raw: true}, "text/html", page, []api.Line{{Number: 2, Text: " here<p>no<td>&#78;EEDLE"}}},
		"code":         {api.GrepOptions{Pattern: "^  b  c"}, "text/html", "<pre>a\n  b  <i>c</i></pre>", []api.Line{{Number: 2, Text: "  b  c"}}},
		"GBK":          {api.GrepOptions{Pattern: "中"}, "text/html", "<meta charset=gbk>\xD6\xD0", []api.Line{{Number: 1, Text: "中"}}},
		"UTF-16 mark":  {api.GrepOptions{Pattern: "zqz"}, "text/plain", "\xFF\xFEz\x00q\x00z\x00", []api.Line{{Number: 1, Text: "zqz"}}},
		"UTF-16 label": {api.GrepOptions{Pattern: "zqz"}, "text/plain; charset=utf-16", "z\x00q\x00z\x00", []api.Line{{Number: 1, Text: "zqz"}}},
		"XHTML":        {api.GrepOptions{Pattern: "x"}, "application/xhtml+xml", "<script/>x", []api.Line{{Number: 1, Text: "x"}}},
		"CRLF":         {api.GrepOptions{Pattern: "b$"}, "application/json", "a\r\n\r\nb\r\n", []api.Line{{Number: 3, Text: "b"}}},
		"not text":     {api.GrepOptions{Pattern: "PNG"}, "image/png", "\x89PNG", nil},
		"terminal":     {api.GrepOptions{Pattern: "PNG", Raw: true}, "image/png", "\x89PNG\x1b[2J", []api.Line{{Number: 1, Text: "\ufffdPNG\ufffd[2J"}}},
		"long line":    {api.GrepOptions{Pattern: "x+"}, "text/plain", long + "x" + long, []api.Line{{Number: 1, Text: "…" + long[:lead] + "x" + long[:158] + "…"}}},
	} {
		if count, lines := mustNew(t, c.GrepOptions).Search(c.contentType, []byte(c.body)); count != len(c.want) || !slices.Equal(lines, c.want) {
			t.Errorf("%s: got %d, %+v", name, count, lines)
		}
	}
}

func TestCountsPastTheCap(t *testing.T) {
	for countOnly, want := range map[bool]int{false: maxLines, true: 0} {
		count, lines := mustNew(t, api.GrepOptions{Pattern: "a", CountOnly: countOnly}).Search("text/plain", []byte(strings.Repeat("a a\n", 500)))
		if count != 500 || len(lines) != want {
			t.Errorf("got %d and %d lines", count, len(lines))
		}
	}
}

func TestBadOptions(t *testing.T) {
	var many []string
	for i := range 20_000 {
		many = append(many, fmt.Sprint(i, strings.Repeat("abcdefghijklmnopqrstuvwxyz", 4)))
	}
	for want, o := range map[string]api.GrepOptions{
		"nothing to look for": {Fixed: []string{""}},
		"missing closing )":   {Pattern: "f("},
		"give one of them":    {Pattern: "a", Fixed: []string{"b"}},
		"line break":          {Fixed: []string{"a\nb"}},
		"in parts":            {Fixed: many},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func pick(r *rand.Rand, from []string, most int) (s string) {
	for range 1 + r.IntN(most) {
		s += from[r.IntN(len(from))]
	}
	return s
}

var (
	letters = []string{"z", "q", "k", "Z", "K", "@", ";", "é", "É", " ", "zq", "qkz", "1", "&", ">"}
	markup  = append(slices.Repeat(letters, 3), "<b>", "</b>", "<P>", "<td>", "\n", "  ", "\u00a0", "&nbsp;", "&#122;", "&#x71 ", "&#107",
		"&eacute;", "&Eacute", "&amp;", "&gt;", "&commat;", "< ", `<a title="z>q" x='>' y=a"b>`, "<!-- <z> -->", "<!-->", "<?z>",
		"<script>z<q</scripts></SCRIPT >", "a longer run of words ")
)

// visibleText is the oracle for links.VisibleText.
func visibleText(page string) string {
	var text strings.Builder
	for z, hidden := html.NewTokenizer(strings.NewReader(page)), false; z.Next() != html.ErrorToken; {
		token := z.Token()
		if token.Type == html.TextToken && !hidden {
			text.WriteString(strings.ReplaceAll(token.Data, "\n", " "))
		} else if separator := view.Separator(token.DataAtom); separator != 0 {
			text.WriteByte(separator)
		}
		hidden = token.Type == html.StartTagToken && token.DataAtom == atom.Script
	}
	var lines string
	for line := range strings.Lines(text.String()) {
		if words := strings.Fields(line); len(words) > 0 {
			lines += strings.Join(words, " ") + "\n"
		}
	}
	return lines
}

func TestTextAgreesWithTheTokenizer(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var reader links.VisibleText
	for range 5000 {
		page := pick(r, markup, 30)
		if got, want := string(reader.Of([]byte(page), false)), visibleText(page); got != want {
			t.Fatalf("%q:\n got %q\nwant %q", page, got, want)
		}
	}
}

// agrees checks a search against its expression run on every line.
func agrees(t *testing.T, m *Matcher, oracle *regexp.Regexp, page string) (want int) {
	t.Helper()
	text := page
	if !m.options.Raw {
		text = string(new(links.VisibleText).Of([]byte(page), false))
	}
	for line := range strings.Lines(text) {
		if oracle.MatchString(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")) {
			want++
		}
	}
	if got, _ := m.Search("text/html; charset=utf-8", []byte(page)); got != want {
		t.Fatalf("%+v in %q: got %d, want %d", m.options, page, got, want)
	}
	return want
}

func TestShortcutsLoseNoMatch(t *testing.T) {
	r, matches := rand.New(rand.NewPCG(3, 4)), 0
	parts := append(slices.Repeat(letters, 2), "(z|qk)", "(zq)+", "k?", "q*", "[zq1]", ".", `\b`, "^", "$", "|", "(?i:zé)", "z{2,3}", "(q|z.k)", "[^z]")
	for i := range 1500 {
		o := api.GrepOptions{Pattern: pick(r, parts, 4), IgnoreCase: r.IntN(3) == 0, Raw: r.IntN(4) == 0}
		pattern := o.Pattern
		if i%3 == 0 {
			for range 1 + r.IntN(5) {
				o.Fixed = append(o.Fixed, pick(r, letters, 4))
			}
			o.Pattern, pattern = "", strings.Join(o.Fixed, "|")
		}
		if o.IgnoreCase {
			pattern = "(?i)" + pattern
		}
		m, oracle := mustNew(t, o), regexp.MustCompile(pattern)
		for range 30 {
			matches += agrees(t, m, oracle, pick(r, markup, 25))
		}
	}
	if matches < 5000 {
		t.Errorf("only %d lines matched", matches)
	}
}

func TestManyStringsAreFoundWhereverTheyStand(t *testing.T) {
	r, matches := rand.New(rand.NewPCG(5, 6)), 0
	for shortest := 1; shortest < 24; shortest++ {
		words := make([]string, 2*maxNeedles)
		for i := range words {
			for length := shortest + r.IntN(3); len(words[i]) < length; {
				words[i] += string(rune('a' + r.IntN(8)))
			}
		}
		m, oracle := mustNew(t, api.GrepOptions{Fixed: words[:maxNeedles+1], Raw: true}), regexp.MustCompile(strings.Join(words[:maxNeedles+1], "|"))
		for range 100 {
			matches += agrees(t, m, oracle, pick(r, append(words[maxNeedles-3:maxNeedles+6:maxNeedles+6], "\n", "\n", "\n", "z", "zzzzzzz"), 12))
		}
	}
	if matches < 2000 {
		t.Errorf("only %d lines matched", matches)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)zq[k-m]+|é@`, "<pre>Z<b>q</b>&#107;\r\n&Eacute@", false)
	f.Add(`z{2}q`, "<a b='", true)
	f.Fuzz(func(t *testing.T, pattern, page string, raw bool) {
		if m, err := New(api.GrepOptions{Pattern: pattern, Raw: raw}); err == nil {
			agrees(t, m, regexp.MustCompile(pattern), " "+strings.ToValidUTF8(page, ""))
		}
	})
}
