package weburl

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func newBase(page URL, href, charset string) *Base {
	var b Base
	b.Reset(page, []byte(href), charset)
	return &b
}

func TestBase(t *testing.T) {
	for _, c := range []struct {
		href, charset, ref string
		want               URL
	}{
		{"/shop/", "", "a", "http://site.test/shop/a"},
		{"//cdn.test/", "", "a", "http://cdn.test/a"},
		{"/shop/?a", "", "#top", "http://site.test/shop/?a"},
		{"http://[", "", "a", "http://site.test/d/a"},
		{"javascript:f()", "", "a", "http://site.test/d/a"},
		{"/" + strings.Repeat("a/", maxBaseHref), "", "a", "http://site.test/d/a"},
		{"ftp://site.test/", "", "a", ""},
		{"ftp://site.test/", "", "http://site.test", "http://site.test/"},
		{"", "gbk", "/中?q=中#中", "http://site.test/%E4%B8%AD?q=%D6%D0"},
		{"", "shift_jis", "/?q=中", "http://site.test/?q=%92%86"},
		{"", "iso-2022-jp", "/?q=０", "http://site.test/?q=%1B$B%230%1B(B"},
		{"", "windows-1252", "/?q=é中&r", "http://site.test/?q=%E9%26%2320013%3B&r"},
		{"", "utf-16le", "/?q=é", "http://site.test/?q=%C3%A9"},
	} {
		if got, err := newBase(page, c.href, c.charset).Resolve([]byte(c.ref)); got != c.want || (err == nil) == (got == "") {
			t.Errorf("%q under base %.30q in %q = %q, %v; want %q", c.ref, c.href, c.charset, got, err, c.want)
		}
	}
}

var (
	somePages = []URL{
		page, "http://site.test/d/q.html", "http://site.test/d/p.html?a/b", "http://site.test/d/p.html?",
		"http://site.test/e//", "http://site.test/", "https://site.test/d/p.html", "http://site.test:81/d/", "http://[::1]/a/b/c", "",
	}
	refStarts = []string{"", "", "", "/", "//", "http://", "https://", "http:", "HTTP:", "../", "?", " "}
	refPieces = strings.Split("/|/|/|a|b|site.test|.|..|../|./|?|#|:|@|\\| |\t|\n|\x00|%|%2e|%2E|%41|é|\xe9|1|0x|127.0.0.1|1.2.3.04|:80|:81|:443|:0|:65536|xn--|-|_|[|]|[::1]|^|'|\"|`|{|;|&|~|A|h|http|ttp:|\x7f", "|")
)

func randomRef(r *rand.Rand) string {
	ref := refStarts[r.IntN(len(refStarts))]
	for range r.IntN(7) {
		ref += refPieces[r.IntN(len(refPieces))]
	}
	return ref
}

// checkResolve holds a result to the bare library's, and to the promises of the normal form.
func checkResolve(t *testing.T, base URL, ref string) {
	got, err := base.Resolve(ref)
	if utf8.ValidString(ref) && len(ref) < maxAuthority {
		var want URL
		if u, err := parser.ParseRef(string(base), ref); err == nil && (u.Scheme() == "http" || u.Scheme() == "https") {
			u.SetUsername("")
			u.SetPassword("")
			want = URL(u.Href(true))
		}
		// The library refuses an underscore beside an international label.
		if got != want && (want != "" || !strings.Contains(got.Host(), "_") || !strings.Contains(got.Host(), "xn--")) {
			t.Fatalf("%q at %q = %q, %v; the library says %q", ref, base, got, err, want)
		}
	}
	if err != nil {
		return
	}
	if again, err := Parse(string(got)); again != got {
		t.Fatalf("%q at %q = %q, which parses as %q, %v", ref, base, got, again, err)
	}
	if strings.ContainsFunc(string(got), func(r rune) bool { return r <= ' ' || r > '~' || r == '#' }) {
		t.Fatalf("%q at %q = %q, which is not printable ASCII", ref, base, got)
	}
}

// keyCheck remembers what each key has resolved to.
type keyCheck map[uint64]URL

func (seen keyCheck) check(t *testing.T, ref string) {
	for _, page := range somePages {
		for _, charset := range []string{"", "gbk"} {
			base := newBase(page, "", charset)
			key := base.Key(1, []byte(ref))
			got, _ := base.Resolve([]byte(ref))
			if earlier, ok := seen[key]; ok && earlier != got {
				t.Fatalf("%q at %q in %q is %q, but has the key of %q", ref, page, charset, got, earlier)
			}
			seen[key] = got
		}
	}
}

func TestResolveAgreesWithLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		checkResolve(t, somePages[r.IntN(len(somePages))], randomRef(r))
	}
	for c := range 256 {
		for _, ref := range []string{"*", "/a*b", "?a*b", "http://a*b/", "http://a.*/", "http://a:8*/"} {
			checkResolve(t, page, strings.Replace(ref, "*", string(rune(c)), 1))
		}
	}
}

func TestEqualKeysResolveAlike(t *testing.T) {
	r, seen := rand.New(rand.NewPCG(2, 2)), keyCheck{}
	for range 2000 {
		seen.check(t, randomRef(r))
	}
}

func FuzzResolve(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 20 {
		f.Add(string(somePages[r.IntN(len(somePages))]), randomRef(r))
	}
	f.Fuzz(func(t *testing.T, address, ref string) {
		base, _ := Parse(address)
		checkResolve(t, base, ref)
		keyCheck{}.check(t, ref)
	})
}

func TestKeyIsSharedAcrossPages(t *testing.T) {
	for ref, other := range map[string]URL{
		"http://other.test/": "https://third.test/",
		"//other.test/":      "http://third.test/",
		"/a":                 "http://site.test/e/",
		"help.html":          "http://site.test/d/q.html?a/b",
		"?page=2":            "http://site.test/d/p.html?page=1",
	} {
		here, there := newBase(page, "", ""), newBase(other, "", "gbk")
		if here.Key(1, []byte(ref)) != there.Key(1, []byte(ref+"#top")) {
			t.Errorf("%q has another key at %q", ref, other)
		}
	}
}

func TestKeysDifferBySeed(t *testing.T) {
	base, keys := newBase(page, "", ""), map[uint64]bool{}
	for seed := range uint64(200) {
		for c := byte('a'); c <= 'z'; c++ {
			keys[base.Key(seed, []byte{c})] = true
		}
	}
	if len(keys) != 200*26 {
		t.Errorf("%d distinct keys, want %d", len(keys), 200*26)
	}
}

func BenchmarkBase(b *testing.B) {
	base := newBase(page, "", "")
	for name, text := range map[string]string{
		"absolute": "http://127.0.3.7:8080/docs/page-123.html",
		"relative": "../docs/page-123.html#part-1",
		"library":  "../docs/page 123.html",
	} {
		ref := []byte(text)
		b.Run("Key/"+name, func(b *testing.B) {
			for b.Loop() {
				base.Key(1, ref)
			}
		})
		b.Run("Resolve/"+name, func(b *testing.B) {
			for b.Loop() {
				if _, err := base.Resolve(ref); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
