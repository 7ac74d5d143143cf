package robots

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/temoto/robotstxt"
)

func TestAllows(t *testing.T) {
	const all = "User-agent: *\n"
	for _, c := range []struct{ name, file, allowed, refused string }{
		{"BOM", "\xEF\xBB\xBF" + all + "Disallow: /", "/robots.txt", "/ /robots.txt?x"},
		{"UTF-16", "\xFF\xFE" + strings.Join(strings.Split(all+"Disallow: /a\n", ""), "\x00") + "\x00", "/b", "/a"},
		{"CR alone", "User-agent: *\rDisallow: /a\r", "/b", "/a"},
		{"no match by prefix", "User-agent: foo\nAllow: /\n" + all + "Disallow: /", "", "/a"},
		{"version after the name", "User-agent: fooBOT/2.1\nDisallow: /a\n" + all + "Disallow: /", "/b", "/a"},
		{"empty own group", all + "Disallow: /\nUser-agent: FooBot", "/a", ""},
		{"empty rule ends a group", "User-agent: FooBot\nDisallow:\n" + all + "Disallow: /", "/a", ""},
		{"merged groups and a tie", "User-agent: FooBot\nDisallow: /a\nDisallow: /b\nUser-agent: FooBot\nAllow: /a", "/a", "/b"},
		{"delay within a group", "User-agent: foobot\nCrawl-delay: 1\nUser-agent: z\nDisallow: /", "", "/a"},
		{"stray lines", "Crawl-delay: 1\nDisallow: /b\n<html>\n" + all + "Disallow: /a # why", "/b", "/a"},
		{"typing errors", "useragent *\nDissallow : /a\ndisallow /b", "/c", "/a /b"},
		{"end anchor", all + "Disallow: /\nAllow: /$", "/", "/private/ /?x"},
		{"stars", all + "Disallow: /*a*ab$", "/ab /aabc", "/aab /xaxabab"},
		{"non-ASCII", all + "Disallow: /é\nDisallow: /%d6%d0", "/e", "/%C3%A9 /%c3%a9 /%D6%D0"},
		{"escapes", all + "Disallow: /%7Ea\nDisallow: /b c\nDisallow: /d/e\nDisallow: /100%", "/d%2Fe", "/~a /%7e%61 /b%20c /100%"},
		{"literal star and dollar", all + "Disallow: /a%2A\nDisallow: /b$c", "/ax /b", "/a* /b$c /b%24c"},
		{"address in a query", all + "Disallow: /r?to=https://a\nDisallow: /s*%2F", "/s/", "/r?to=https%3A%2F%2Fa /r?to=https://a /s?%2f"},
		{"line cut by the limit", all + "Disallow: /\n" + strings.Repeat("#", MaxSize-len(all)-21) + "\nAllow: /public", "", "/a /public"},
		{"last line within the limit", all + strings.Repeat("#", MaxSize-len(all)-14) + "\nDisallow: /a\nDisallow: /b\n", "/b", "/a"},
	} {
		rules := Parse([]byte(c.file), "FooBot")
		for want, targets := range map[bool]string{true: c.allowed, false: c.refused} {
			for target := range strings.FieldsSeq(targets) {
				if got, rule := rules.Allows(target); got != want || got != (rule == "") {
					t.Errorf("%s: Allows(%q) = %v, %q", c.name, target, got, rule)
				}
			}
		}
	}
}

func TestRefusalNamesTheRuleInPlainText(t *testing.T) {
	rules := Parse([]byte("User-agent: *\nDisallow: /\nDisallow: /\x1b*x$"), "a")
	if _, rule := rules.Allows("/%1Bax"); rule != "Disallow: /%1B*x$" {
		t.Errorf("got %q", rule)
	}
}

func TestNilRules(t *testing.T) {
	var none *Rules
	if ok, _ := none.Allows("/"); !ok || none.CrawlDelay() != 0 || none.Sitemaps() != nil {
		t.Error("nil rules ask for something")
	}
}

func TestCrawlDelay(t *testing.T) {
	for file, want := range map[string]time.Duration{
		"User-agent: *\nCrawl-delay: 0.5":                                  500 * time.Millisecond,
		"User-agent: *\nCrawl-delay: soon\nCrawl-delay: -1\nCrawl-delay:2": 2 * time.Second,
		"User-agent: *\nCrawl-delay: 1e30":                                 maxDelay,
		"Crawl-delay: 3\nUser-agent: *\nCrawl-delay:":                      0,
		"User-agent: *\nCrawl-delay: 1\nUser-agent: z\nCrawl-delay: 9":     time.Second,
		"User-agent: z\nCrawl-delay: 9\nUser-agent: FooBot\nDisallow: /":   0,
		"User-agent: FooBot\nUser-agent: z\nCrawl-delay: 4":                4 * time.Second,
		"User-agent: *\nCrawl-delay: 9\nAllow: /\nUser-agent: FooBot":      0,
	} {
		if got := Parse([]byte(file), "FooBot").CrawlDelay(); got != want {
			t.Errorf("%q: got %v, want %v", file, got, want)
		}
	}
}

func TestSitemaps(t *testing.T) {
	file := "Sitemap: http://a.test:81/s.xml\nUser-agent: z\nsitemap : /my map.xml # new\nSitemap:\nSITEMAP: http://a.test:81/s.xml"
	if got := Parse([]byte(file), "FooBot").Sitemaps(); !slices.Equal(got, []string{"http://a.test:81/s.xml", "/my%20map.xml"}) {
		t.Errorf("got %q", got)
	}
}

func TestToken(t *testing.T) {
	for userAgent, want := range map[string]string{
		"crawler/1.0 (+https://a.test/bot)": "crawler",
		" MJ12bot":                          "MJ12bot",
		"Mozilla/5.0 (compatible; FooBot/1.0; +https://a.test/bot)":   "FooBot",
		"Mozilla/5.0 (compatible; Archiver/2; bot@a.test)":            "Archiver",
		"Mozilla/5.0 (X11; Linux) AppleWebKit/537.36 my-spider/3":     "my-spider",
		"Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/99.0": "Mozilla",
		"": "",
	} {
		if got := Token(userAgent); got != want {
			t.Errorf("Token(%q) = %q, want %q", userAgent, got, want)
		}
	}
}

// sizeOf is roughly the number of bytes that rules hold.
func sizeOf(r *Rules) int {
	size := int(unsafe.Sizeof(*r)) + len(r.patterns) + len(r.rules)*int(unsafe.Sizeof(rule{}))
	for _, sitemap := range r.sitemaps {
		size += int(unsafe.Sizeof(sitemap)) + len(sitemap)
	}
	return size
}

func TestSizeIsThatOfOurOwnRules(t *testing.T) {
	file := "User-agent: z\n" + numbered("Disallow: /other%d\n", 1000) + "User-agent: *\n" + numbered("Disallow: /%03d\n", 100)
	if size := sizeOf(Parse([]byte(file), "a")); size < 400 || size > 1400 {
		t.Errorf("100 rules of 4 bytes take %d", size)
	}
}

func TestHostileWildcards(t *testing.T) {
	long := "/" + strings.Repeat("a", 2000)
	if ok, _ := Parse([]byte("User-agent: *\nDisallow: /"+strings.Repeat("*a", 1000)+"b"), "a").Allows(long); !ok {
		t.Error("a rule with many stars matched wrongly")
	}
	many := Parse([]byte("User-agent: *\n"+numbered("Disallow: *aab%d\n", 20000)), "a")
	if _, rule := many.Allows(long); rule != tooCostly {
		t.Errorf("got %q for a long URL", rule)
	}
	if ok, rule := many.Allows("/usual/page.html"); !ok {
		t.Errorf("got %q for a short URL", rule)
	}
}

func numbered(format string, n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func randomPath(r *rand.Rand, alphabet string) string {
	path := []byte{'/'}
	for range r.IntN(7) {
		path = append(path, alphabet[r.IntN(len(alphabet))])
	}
	return string(path)
}

func TestPlainRulesAgreeWithTemoto(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		file, used := "User-agent: *\n", map[string]bool{}
		for range 8 {
			// No path comes twice, as the library breaks ties the wrong way.
			if path := randomPath(r, "ab/"); !used[path] {
				used[path] = true
				file += []string{"Allow: ", "Disallow: "}[r.IntN(2)] + path + "\n"
			}
		}
		oracle, err := robotstxt.FromString(file)
		if err != nil {
			t.Fatal(err)
		}
		rules := Parse([]byte(file), "a")
		for range 20 {
			path := randomPath(r, "ab/")
			if got, _ := rules.Allows(path); got != oracle.TestAgent(path, "a") {
				t.Fatalf("%s: got %v under\n%s", path, got, file)
			}
		}
	}
}

func TestWildcardsAgreeWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		pattern := randomPath(r, "ab*") + []string{"", "$"}[r.IntN(2)]
		oracle := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*"))
		for range 10 {
			path := randomPath(r, "ab")
			if got, _ := match(pattern, path); got != oracle.MatchString(path) {
				t.Fatalf("match(%q, %q) = %v", pattern, path, got)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("User-agent: *\nDisallow: /a*%2f$\nAllow: /é?x=%3A\nCrawl-delay: 1\nSitemap: /s"), "/a%2F")
	f.Add([]byte("\xFF\xFEu\x00\nuser-agent foobot\rdisallow /"), "/%")
	f.Fuzz(func(t *testing.T, body []byte, target string) {
		rules := Parse(body, "FooBot")
		ok, rule := rules.Allows(target)
		if ok != (rule == "") || strings.ContainsFunc(rule, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("Allows = %v, %q", ok, rule)
		}
		if again, _ := rules.Allows(canonical(target)); again != ok && canonical(target) != "/robots.txt" {
			t.Error("two spellings of a URL are treated differently")
		}
		if delay := rules.CrawlDelay(); delay < 0 || delay > maxDelay {
			t.Errorf("delay %v", delay)
		}
		if sizeOf(rules) > 16*len(body)+200 {
			t.Errorf("%d bytes of rules from %d", sizeOf(rules), len(body))
		}
	})
}

func BenchmarkAllows(b *testing.B) {
	rules := Parse([]byte("User-agent: *\n"+numbered("Disallow: /folder%d/\n", 40)+numbered("Disallow: /*?sort%d=\n", 10)), "a")
	for b.Loop() {
		rules.Allows("/articles/2020/a-usual-page.html?page=2")
	}
}
