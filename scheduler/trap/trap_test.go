package trap

import (
	"fmt"
	"strings"
	"testing"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Whole traps and honest sites are crawled in crawler/webtest.

const site = "http://site.test"

// noPast is a slot that has recorded nothing.
type noPast struct{}

func (noPast) FirstLike(string, storage.Digest) weburl.URL { return "" }
func (noPast) KnownBefore(_, _ weburl.URL) bool            { return false }

func trace(from weburl.URL, trail storage.Trail, body string, to ...weburl.URL) ([]storage.Link, Finding) {
	links := make([]storage.Link, len(to))
	for i, u := range to {
		links[i] = storage.Link{URL: u, Flags: storage.AsPage}
	}
	page := Page{Link: storage.Link{URL: from, Trail: trail}, Body: []byte(body), Year: 2026, Past: noPast{}}
	return links, page.Trace(links)
}

func TestKindsOfStep(t *testing.T) {
	for kind, steps := range map[uint8][]string{
		unlike: {"/about /contact", "/2020/05/ /2020/05/post-12", "/2020/05/ /2020/05/a-long-title/", "/docs/ /docs/api/", "/s /s?q=1",
			"/docs/version10/a /docs/version11/b"},
		nextNumber: {"/p/9 /p/10", "/?page=1 /?page=12", "/2020/05/?page=1 /2020/05/?page=2", "/thread/1234/2 /thread/1234/3",
			"/update/1 /update/2", "/user/70000000/bio /user/70000001/bio"},
		nextID: {"/?id=9 /?id=10", "/story?sid=12 /story?sid=13", "/?id=20500101 /?id=20500102", "/?date=2020-05-01&itemid=1 /?date=2020-05-01&itemid=2"},
		calendar: {"/2020/05/ /2020/06/", "/?d=31.12.2020 /?d=01.01.2021", "/2020/dec /2021/jan", "/2020-W52 /2021-W01", "/d/20201231/x /d/20210101/x",
			"/?year=2020&month=12 /?month=1&year=2021", "/?week=0 /?week=-1", "/?m=202012 /?m=202101", "/calendar.php?offset=1 /calendar.php?offset=2",
			"/?t=1700000000 /?t=1700000007", "/e/1700000000000 /e/1700086400000", "/?id=7&month=5 /?id=7&month=6", "/2020/11/ /2020/11/11/"},
		session:   {"/a;sid=12ab34 /b;sid=56cd78", "/session/1/a /session/2/b", "/sess_a1b2c3/ /sess_d4e5f6/"},
		token:     {"/0a1b2c3d/x /12345678/y", "/x?k=Zm9vYmFyQmF6UXV4 /x?k=cXV4QmF6YmFyRm9v"},
		growth:    {"/?a=x /?a=x&b=y", "/?b=y /?a=x&b=y", "/x /xx"},
		loop:      {"/a/ /a/a/", "/a/b/p.html /a/b/a/b/p.html", "/2020/05/img/ /2020/05/img/img/"},
		subdomain: {"/ //www.site.test/"},
	} {
		for _, step := range steps {
			from, ref, _ := strings.Cut(step, " ")
			to, _ := weburl.URL(site + "/").Resolve(ref)
			if links, _ := trace(weburl.URL(site+from), storage.Trail{}, "", to); links[0].Trail.Kind != kind {
				t.Errorf("%s is of kind %d, not %d", step, links[0].Trail.Kind, kind)
			}
		}
	}
}

func TestSigns(t *testing.T) {
	for u, want := range map[string]string{
		site + "/a/b/a/b/a/b/":                 "",
		site + "/tiles/1/1/1/1/1.png":          "",
		site + "/?tag=a&tag=b&tag=c&tag=d":     "",
		"http://10.10.10.10.nip.test/":         "",
		site + "/img/x/img/y/img/z/img/":       `"img" keeps repeating`,
		site + strings.Repeat("/", 41):         "over 40 segments",
		site + "/?a=1&a=1&a=1":                 `"a=1" keeps repeating`,
		site + "/?" + strings.Repeat("&", 100): "over 100 parameters",
		site + "/?next=%2525252F":              "nests",
		"http://www.www.www.www.site.test/":    `"www" keeps repeating`,
	} {
		if got := Sign(&storage.Link{URL: weburl.URL(u)}); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", u, got, want)
		}
	}
}

func FuzzTrace(f *testing.F) {
	f.Add("/2020/05/a/?sid=12ab34cd", "a/a/?month=-1", "May 12:30", calendar)
	f.Add("/0a1b2c3d/x", "//b.site.test/", "", session)
	f.Fuzz(func(t *testing.T, target, ref, body string, kind uint8) {
		from, err := weburl.Parse(site + "/" + target)
		to, refErr := from.Resolve(ref)
		if err != nil || refErr != nil {
			return
		}
		// The first page of its kind repeats none, so its trail cuts no link by a streak.
		links, _ := trace(from, storage.Trail{Kind: kind % kinds}, body, to, to)
		for _, trail := range []storage.Trail{links[0].Trail, Redirected(&storage.Link{URL: from}, to)} {
			if trail.Kind >= kinds || trail.Kind != unlike && trail.Streak >= ruleOf(trail).maxStreak {
				t.Errorf("%s to %s: %+v", from, to, trail)
			}
		}
	})
}

// BenchmarkTrace is a usual page, which no rule has cause to read.
func BenchmarkTrace(b *testing.B) {
	links := make([]storage.Link, 10)
	for i := range links {
		links[i] = storage.Link{URL: weburl.URL(fmt.Sprintf("%s/articles/%d/page.html", site, 4711+i)), Flags: storage.AsPage}
	}
	for b.Loop() {
		page := Page{Link: storage.Link{URL: site + "/articles/2013/page.html"}, Past: noPast{}}
		page.Trace(links)
	}
}

func BenchmarkWording(b *testing.B) {
	body := []byte(strings.Repeat(`<p class="text">Some 12 words of a page, as they come.</p>`, 1000))
	var w wording
	w.ignore(calendarWords...)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		w.sum(body)
	}
}
