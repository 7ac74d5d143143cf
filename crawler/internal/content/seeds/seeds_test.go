package seeds

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"crawler/scheduler/weburl"
)

// read gives a list's seeds as nodes keep them, and its bad lines as "line:N", in order.
func read(r io.Reader) (string, error) {
	var got []string
	err := Read(r,
		func(s Seed) { got = append(got, strings.TrimSpace(string(s.AppendLine(nil)))) },
		func(line int, _ error) { got = append(got, fmt.Sprint("line:", line)) })
	return strings.Join(got, " "), err
}

func zipped(text string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = io.WriteString(z, text)
	_ = z.Close()
	return out.String()
}

func TestParse(t *testing.T) {
	for text, want := range map[string]Seed{
		" HTTP://Example.ORG ":              {URL: "http://example.org/"},
		"https://example.org/a,b?c=d#e":     {URL: "https://example.org/a,b?c=d"},
		"https://example.org/@me/my file":   {URL: "https://example.org/@me/my%20file"},
		"http:/example.org":                 {URL: "http://example.org/"},
		"example.org:80/a":                  {URL: "http://example.org/a"},
		"example.org:443":                   {URL: "https://example.org/"},
		"example.org":                       {"https://example.org/", true},
		"//example.org/a":                   {"https://example.org/a", true},
		"example.org?next=http://other.org": {"https://example.org/?next=http://other.org", true},
		"localhost:8080":                    {"https://localhost:8080/", true},
		"intranet":                          {"https://intranet/", true},
		"127.0.0.1:81/a":                    {"https://127.0.0.1:81/a", true},
		"::1":                               {"https://[::1]/", true},
		"[::1]:81":                          {"https://[::1]:81/", true},
		"München.de":                        {"https://xn--mnchen-3ya.de/", true},
	} {
		got, err := Parse(text)
		if got != want || err != nil {
			t.Errorf("Parse(%q) = %v, %v; want %v", text, got, err, want)
		}
		if line := got.AppendLine(nil); ParseLine(line) != got || ParseLine(line[:len(line)-1]) != got {
			t.Errorf("%v does not survive as %q", got, line)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:hunter2@example.org/":  "--basic-auth",
		"me:hunter2@example.org":           "--basic-auth",
		"https://me:hunter2/x@example.org": "not a valid URL",
		"ftp://me:hunter2@example.org/":    "not an http or https address",
		"mailto:me@example.org":            "not an http or https address",
		"file:///etc/hosts":                "not an http or https address",
		"https//example.org":               "not an http or https address",
		"htp://example.org\x1b[2J":         `\x1b`,
		"":                                 "names no host",
		"https://":                         "names no host",
		"/docs/index.html":                 "names no host",
		"http://./":                        "names no host",
		"./seeds":                          "names no host",
		"1.5":                              "names no host",
		"a.org,b.org":                      "names no host",
		"*.example.org":                    "names no host",
		"example.org:99999":                "not a valid URL",
		"example.org/caf\xe9":              "UTF-8",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q): got %v, want an error with %q and no password", text, err, want)
		}
	}
}

func TestReadEncodings(t *testing.T) {
	const list, want = "# sites\n\nhttp://a.org/é\nnonsense\nb.org", "http://a.org/%C3%A9 line:4 ?https://b.org/"
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(list)
		return text
	}
	for name, text := range map[string]string{
		"plain":     list,
		"bom":       "\ufeff" + list + "\n",
		"crlf":      strings.ReplaceAll(list, "\n", "\r\n") + "\r\n\x1a",
		"cr":        strings.ReplaceAll(list, "\n", "\r"),
		"spaces":    " " + strings.ReplaceAll(list, "\n", "\u00a0 \n\t\u200b"),
		"utf-16 le": utf16(unicode.LittleEndian),
		"utf-16 be": utf16(unicode.BigEndian),
		"gzip":      zipped(utf16(unicode.LittleEndian)),
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := read(r); got != want || err != nil {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
			}
		}
	}
}

func TestReadLayouts(t *testing.T) {
	const a, ab = "?https://a.org/", "?https://a.org/ ?https://b.org/"
	for _, c := range [][2]string{
		{"", ""},
		{"a.org # ours, see c.org\n! note\n// note\n\"b.org\"", ab},
		{"'a.org',\n<b.org>", ab},
		{"“a.org”\n- b.org", ab},
		{"a.org, b.org", ab},
		{"a.org b.org", ab},
		{"1,a.org\n2,b.org\n,,\n", ab},
		{"1;a.org;0,5\n2\tb.org\t1.5", ab},
		{"1. a.org\n2 | b.org", ab},
		{"a.org,1\n\"2\", \"b.org\", \"B, Inc.\"", ab},
		{"1.000,2026-01-02,1.2.2026,10:30,me@c.org,a.org", a},
		{"1,Amazon.com,http://a.org/x", "http://a.org/x"},
		{"#N/A,a.org\n#3,c.org\n#DIV/0!;b.org", ab},
		{"Domain\na.org\nb.org", ab},
		{"rank,domain\n1,a.org\nrank,domain\n2,b.org", ab},
		{"#,Name,Website\n1,Amazon.com,a.org", a},
		{"Webseite;Rang\nhttp://a.org/;1", "line:1 http://a.org/"},
		{"sep=;\nname;url\nc.org;a.org", a},
		{"Top sites,,\n,,\nRank,Owner,Root Domain\n1,c.org,a.org # ours", "line:1 " + a},
		{"Top sites of the year\nrank,domain\n1,a.org", "line:1 " + a},
		{"rank,domain\n1,a.org\n2,\n3,n/a\nTotal,3", a + " line:3 line:4 line:5"},
		{"kind,url\nlink,broken\nsite,a.org", "line:2 " + a},
		{"domain,url\na.org,http://www.a.org/x", "http://www.a.org/x"},
		{"url,rank\nhttp://a.org/,1\n\"http://b.org/x,y\",2\nhttp://c.org/x,y,3", "http://a.org/ http://b.org/x,y line:4"},
		{"url,title\nhttp://a.org/my file,Issue #1", "http://a.org/my%20file"},
		{"https://a.org,1000", "https://a.org/"},
		{"http://a.org/x,y;z|w\nhttp://b.org/,,", "http://a.org/x,y;z|w http://b.org/"},
		{"http://a.org/x, http://b.org/y", "http://a.org/x http://b.org/y"},
		{"http://a.org/my file.html\n\"http://a.org/my file.html\"", "line:1 http://a.org/my%20file.html"},
		{"localhost\nintranet\nintranet:81\n10.0.0.1\n42", "?https://localhost/ line:2 ?https://intranet:81/ ?https://10.0.0.1/ line:5"},
		{"ftp://c.org/\n1,not a host\na.org", "line:1 line:2 " + a},
		{"example,org\na.org", "line:1 " + a},
		{"01/02/2026,a.org\n1,http://b.org/x;y", a + " http://b.org/x;y"},
		{"1 http://a.org/x,y", "http://a.org/x,y"},
		{"a.org\n" + strings.Repeat("x", 5*maxLine) + ".org\r\nb.org\n?", a + " line:2 ?https://b.org/ line:4"},
	} {
		if got, err := read(strings.NewReader(c[0])); got != c[1] || err != nil {
			t.Errorf("%.80q: got %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestMistypedSeedsAreReported(t *testing.T) {
	for _, typed := range []string{
		"https://docs.ok,test/guide/", "docs.ok,test/guide/", "https://www,site.test/", "www,site.test", "https://www.site,com", "site.co,uk",
		"https://site,test", "site,test", "http://site.test;81/", "site.test;8080/a", "http://site.test;8080", "http://site.test,8080/", "https://docs.ok|test/a",
		"http://http://site.test/", "https://http//site.test", "https://www.https://site.test", "http://a.testhttp://b.test/", "http;//site.test",
		"site .test", "www.site .test", "www. site.test", "site. test", "http://site. test/", "http:// site.test", "https://my site.test/", "http://site.test :81/",
		"www.site test/a", "site..test",
	} {
		if seed, err := Parse(typed); err == nil {
			t.Errorf("%q alone is %v", typed, seed)
		}
		for list, want := range map[string]string{typed + "\na.org": "line:1 ?https://a.org/", "a.org\n" + typed: "?https://a.org/ line:2"} {
			if got, _ := read(strings.NewReader(list)); got != want {
				t.Errorf("%q: got %q", list, got)
			}
		}
	}
	for list, want := range map[string]string{
		"https://a.org,de\nb.org,com":                 "https://a.org/ ?https://b.org/",
		"https://a.org;79\nhttps://b.org;80":          "https://a.org/ https://b.org/",
		"https://a.org,01/02/2026":                    "https://a.org/",
		"https://a.org, News/Media":                   "https://a.org/",
		"url,topic\nhttps://a.org,News/Media":         "https://a.org/",
		"a.org,b.org\nhttps://docs.ok,test/guide/":    "?https://a.org/ ?https://b.org/ line:2",
		"site,id\na.org,1":                            "?https://a.org/",
		"http://intranet,1\nhttp://wiki http://a.org": "http://intranet/ http://wiki/ http://a.org/",
	} {
		if got, _ := read(strings.NewReader(list)); got != want {
			t.Errorf("%q: got %q", list, got)
		}
	}
}

func TestReadNeverQuotesAPassword(t *testing.T) {
	var messages []string
	err := Read(strings.NewReader("https://me:hunter2@a.org/\nme:hunter2@a.org\n1,http://me:hunter2,x@a.org/\n"),
		func(s Seed) { t.Errorf("got the seed %v", s) },
		func(_ int, err error) { messages = append(messages, err.Error()) })
	if all := strings.Join(messages, "\n"); err != nil || len(messages) != 3 || strings.Contains(all, "hunter2") || strings.Count(all, "--basic-auth") < 2 {
		t.Errorf("got %v and\n%s", err, all)
	}
}

func TestReadFailsOnWhatIsNotAWholeList(t *testing.T) {
	if got, err := read(strings.NewReader("PK\x03\x04\x14\x00\x00\x00a.org\n")); got != "" || !errors.Is(err, errNotText) {
		t.Errorf("a zip archive gives %q, %v", got, err)
	}
	whole := zipped("a.org\nb.org\n")
	for _, size := range []int{2, 5, len(whole) - 4} {
		if _, err := read(strings.NewReader(whole[:size])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d bytes of a gzip file give %v", size, err)
		}
	}
	broken := errors.New("broken")
	got, err := read(io.MultiReader(strings.NewReader("a.org\nb.co"), iotest.ErrReader(broken)))
	if got != "?https://a.org/" || !errors.Is(err, broken) {
		t.Errorf("a read that fails in mid-line gives %q, %v", got, err)
	}
}

func TestReadBlocklist(t *testing.T) {
	var got []string
	err := ReadBlocklist(strings.NewReader(`# opt-outs
a.org
B.org.
münchen.de
http://c.org:81/private/é?x=1
d.org/tmp*
https://e.org/
127.0.0.1 localhost localhost.localdomain
::1 ip6-localhost
0.0.0.0 0.0.0.0
0.0.0.0	f.org G.org # ads
10.0.0.1
*.h.org
.i.org
||j.org^
||k.org^$third-party
@@||l.org^
m.org##.banner
7,n.org
nonsense
`),
		func(host, prefix string) { got = append(got, host+prefix) },
		func(line int, _ error) { got = append(got, fmt.Sprint("line:", line)) })
	want := strings.Fields("a.org b.org xn--mnchen-3ya.de c.org/private/%C3%A9?x=1 d.org/tmp e.org f.org g.org 10.0.0.1 h.org i.org j.org line:16 line:17 line:18 n.org line:20")
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func FuzzRead(f *testing.F) {
	for _, list := range []string{"a.org", "xn--a.org", "a.0x1", "rank,url\r\n1,\"http://a.org/x,y\"\r", "0.0.0.0 a.org\n||b.org^", "::1 [::1]:80"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		bad := func(line int, err error) {
			if line < 1 || strings.ContainsAny(err.Error(), "\x1b\r\n") {
				t.Errorf("line %d: %q", line, err)
			}
		}
		_ = Read(strings.NewReader(list), func(s Seed) {
			if again, err := weburl.Parse(string(s.URL)); again != s.URL || ParseLine(s.AppendLine(nil)) != s {
				t.Errorf("%v is not in normal form: %v, %v", s, again, err)
			}
		}, bad)
		_ = ReadBlocklist(strings.NewReader(list), func(host, prefix string) {
			if host == "" || prefix != "" && prefix[0] != '/' {
				t.Errorf("blocked %q %q", host, prefix)
			}
		}, bad)
		if isPlainHost(list) {
			if seed, err := parse(list); seed.URL.Host() != list {
				t.Errorf("%q is not in normal form: %v, %v", list, seed, err)
			}
		}
	})
}

func benchmarkList(b *testing.B, format string, read func(io.Reader, func(int, error)) error) {
	const lines = 1_000_000
	var list []byte
	for i := range lines {
		list = fmt.Appendf(list, format+"\n", i)
	}
	b.Run(strings.ReplaceAll(format, "%[1]d", "N"), func(b *testing.B) {
		for b.Loop() {
			if err := read(bytes.NewReader(list), func(_ int, err error) { b.Fatal(err) }); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkMillionSeeds(b *testing.B) {
	for _, format := range []string{"https://site-%[1]d.org/docs/index.html", "http://site-%[1]d.org", "site-%[1]d.org", "%[1]d,site-%[1]d.org", `"%[1]d","site-%[1]d.org"`} {
		benchmarkList(b, format, func(r io.Reader, bad func(int, error)) error { return Read(r, func(Seed) {}, bad) })
	}
}

func BenchmarkMillionBlocked(b *testing.B) {
	for _, format := range []string{"site-%[1]d.org", "0.0.0.0 site-%[1]d.org"} {
		benchmarkList(b, format, func(r io.Reader, bad func(int, error)) error { return ReadBlocklist(r, func(string, string) {}, bad) })
	}
}
