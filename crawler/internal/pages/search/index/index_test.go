package index

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"crawler/crawler/internal/pages/feed"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const testSite = "http://site.test/"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Index {
	x, unusable, err := Open(dir)
	must(t, err)
	must(t, unusable)
	t.Cleanup(x.Close)
	return x
}

// indexOf indexes pages, and then their links.
func indexOf(t *testing.T, pages ...Page) *Index {
	x := open(t, t.TempDir())
	for _, p := range pages {
		x.Add(&p)
	}
	must(t, x.Commit(nil))
	link(t, x, x)
	return x
}

// link gives an index the anchors of the links of a group of indexes.
func link(t *testing.T, x *Index, group ...*Index) {
	must(t, x.SetAnchors(t.Context(), Stamp{}, func(_ context.Context, emit func([]LinkCount) error) error {
		for _, other := range group {
			v := other.View()
			defer v.Release()
			if err := v.Links(weburl.AllSlots(), x.Slots(), emit); err != nil {
				return err
			}
		}
		return nil
	}))
}

// rank searches indexes that have no page in common, as a group does.
func rank(t testing.TB, query string, limit int, group ...*Index) Ranking {
	q, scope := Parse(query), Scope{Slots: weburl.AllSlots()}
	var views []*View
	var stats Stats
	for _, x := range group {
		v := x.View()
		defer v.Release()
		own, err := v.Count(q, scope)
		must(t, err)
		stats.Add(own)
		views = append(views, v)
	}
	var rankings []Ranking
	for _, v := range views {
		r, err := v.Rank(t.Context(), q, scope, stats, limit, func(Hit) bool { return true })
		must(t, err)
		rankings = append(rankings, r)
	}
	return Merge(rankings, limit)
}

func paths(r Ranking) (found []string) {
	for _, h := range r.Hits {
		found = append(found, strings.TrimPrefix(string(h.URL), testSite))
	}
	return found
}

func wantResults(t *testing.T, x *Index, want map[string]string) {
	t.Helper()
	for query, results := range want {
		if got := strings.Join(paths(rank(t, query, 10, x)), " "); got != results {
			t.Errorf("%s finds %q, want %q", query, got, results)
		}
	}
}

func page(path, title, text string) Page {
	return Page{URL: weburl.URL(testSite + path), Title: title, Text: text}
}

func linkTo(path, text string) Link { return Link{KeyOf(weburl.URL(testSite + path)), text} }

func TestAnyTextIsAQuery(t *testing.T) {
	x := indexOf(t,
		page("1", "", "Templates in C++ are checked; build with -Wall."),
		page("2", "", "Pointers in C, and x given to f."),
		page("3", "", "Generics in C#, where f(x) is Anders's café."),
		page("4", "", "Edit pg_hba.conf, then reload. To be or not to be."),
		page("5", "", "The conf of pg has no hba. Not to be running dogs."),
		Page{URL: "http://docs.other.test:8080/guide/six", Text: "Pointers, dogs and ＷＩＤＥ Straße."},
	)
	const other = "http://docs.other.test:8080/guide/six"
	wantResults(t, x, map[string]string{
		"C++": "1", "c": "2", "C#": "3", "f(x)": "3", "pg_hba.conf": "4", "-Wall": "1", "--wall": "1",
		"CAFE": "3", "anders": "3", "wide strasse": other, "dog runs": "5 " + other,
		`"to be or not"`: "4", `“not to be running`: "5", `dogs "running dog"`: "5", `"dogs running"`: "",
		"pointers -dogs": "2", `"not to be" -"to be or"`: "5", "the reload": "4", "the": "5",
		"dogs site:other.test": other, "dogs -site:other.test": "5", "dogs site:ther.test": "", "site:docs.other.test": other,
		"dogs site:docs.other.test:8080/guide": other, "dogs site:docs.other.test:8080/api": "", other: other,
		"": "", `"`: "", "-": "", "?!*": "", "absent:": "", "\xff\x00": "", strings.Repeat("a.b ", 5000): "",
	})
}

func TestScriptsWithNoSpaces(t *testing.T) {
	x := indexOf(t,
		page("zh", "", "天网是北京大学的搜索引擎，用Debian系统。"),
		page("apart", "", "他去了北。京城的大学很多。"),
		page("ja", "", "東京タワーの近くでﾃﾞｰﾀベースを作った"),
		page("ko", "", "검색엔진은 문서를 찾습니다"),
	)
	wantResults(t, x, map[string]string{
		"北京": "zh", "北京大学": "zh apart", `"北京大学"`: "zh", "擎": "zh", "debian": "zh", "Debian系统": "zh", "大学 -北京": "apart",
		"タワー": "ja", "データベース": "ja", "검색 엔진": "ko", "문서": "ko", "南京": "",
	})
}

func TestWhatRanksFirst(t *testing.T) {
	filler := strings.Repeat("filler ", 300)
	pages := []Page{
		page("both", "", "Apples. "+filler+"Pears."), page("one", "Apples", "Apples, apples and apples."),
		page("titled", "Quinces", "Quinces and so on."), page("untitled", "Fruit", "Quinces and so forth."),
		page("lonely", "", "Plums are one."), page("much-linked", "", "Plums are two."),
		page("unnamed", "", "Nothing."),
		page("_thread", "_thread — Low level", "A thread."), page("threading", "threading — High level", "A thread, and a thread."),
	}
	for n := range 3 {
		p := page(fmt.Sprint("from", n), "", fmt.Sprint("Links ", n))
		p.Links = []Link{linkTo("much-linked", ""), linkTo("unnamed", "Medlars")}
		pages = append(pages, p)
	}
	wantResults(t, indexOf(t, pages...), map[string]string{
		"apples pears": "both one", "quinces": "titled untitled", "plums": "much-linked lonely", "medlar": "unnamed", "lonely": "lonely",
		"_thread": "_thread threading", "threading": "threading _thread",
	})
}

func TestCopiesGiveOneResult(t *testing.T) {
	printed, wronglyCanonical := page("p", "Tea", "Tea, to print"), page("other", "More on it", "Green tea and the like")
	printed.Canonical, wronglyCanonical.Canonical = testSite+"tea", testSite+"tea"
	x := indexOf(t, page("tea?session=1", "Tea", "Tea is a drink"), page("tea", "Tea", "Tea is a drink"), printed, wronglyCanonical)
	wantResults(t, x, map[string]string{"tea": "tea other", "print": "p"})
}

func randomPage(random *rand.Rand) Page {
	address := func() weburl.URL {
		return weburl.URL(fmt.Sprintf("http://h%d.test/%d", random.IntN(12), random.IntN(10)))
	}
	text := func(n int) (words string) {
		for range 1 + random.IntN(n) {
			words += fmt.Sprint(" w", random.IntN(1+random.IntN(30)))
		}
		return words
	}
	p := Page{URL: address(), At: feed.Position{Epoch: 1, Seq: storage.Seq(random.Uint32())}, Title: text(3), Text: text(300)}
	for range random.IntN(6) {
		p.Links = append(p.Links, Link{KeyOf(address()), text(2)})
	}
	return p
}

// Three indexes that have been through replacements, removals, merges and restarts rank as a new one with the same pages does.
func TestIndexesOfDifferentSlotsRankAsOne(t *testing.T) {
	random, latest := rand.New(rand.NewPCG(1, 2)), map[weburl.URL]Page{}
	three := []*Index{open(t, t.TempDir()), open(t, t.TempDir()), open(t, t.TempDir())}
	for range 900 {
		p := randomPage(random)
		x := &three[p.URL.Slot()%3]
		switch n := random.IntN(100); {
		case n < 75:
			(*x).Add(&p)
			latest[p.URL] = p
		case n < 88:
			must(t, (*x).Remove(p.URL))
			delete(latest, p.URL)
		case n < 96:
			must(t, (*x).Commit(nil))
		case n < 98:
			(*x).Tidy(true)
		default:
			must(t, (*x).Commit(nil))
			*x = open(t, (*x).dir)
		}
	}
	for _, x := range three {
		must(t, x.Commit(nil))
	}
	for _, x := range three {
		link(t, x, three...)
	}
	one := indexOf(t, slices.Collect(maps.Values(latest))...)
	for range 40 {
		a, b, c := random.IntN(30), random.IntN(10), random.IntN(10)
		query := fmt.Sprintf("w%d w%d", a, b)
		if got, want := rank(t, query, 10, three...), rank(t, query, 10, one); !slices.Equal(got.Hits, want.Hits) || len(want.Hits) != 10 {
			t.Fatalf("%s: three indexes give\n%v, and one\n%v", query, got, want)
		}
		phrase, having := fmt.Sprintf(" w%d w%d w%d ", a, b, c), 0
		for _, p := range latest {
			if strings.Contains(p.Title+" | "+p.Text+" ", phrase) {
				having++
			}
		}
		if got := rank(t, `"`+phrase+`"`, 1000, three...); len(got.Hits) != having {
			t.Fatalf("%q is found in %d pages, and stands in %d", phrase, len(got.Hits), having)
		}
	}
}

func filesHave(t *testing.T, dir, text string) bool {
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	return slices.ContainsFunc(files, func(path string) bool {
		data, err := os.ReadFile(path)
		must(t, err)
		return bytes.Contains(data, []byte(text))
	})
}

func TestEveryVersionOfARemovedPageLeavesTheFiles(t *testing.T) {
	x := indexOf(t, page("private", "", "xqfirst"), page("a", "", "stays"), page("b", "", "stays too"), page("c", "", "stays also"))
	x.Add(new(page("private", "", "zqsecond")))
	must(t, x.Commit(nil))
	wantResults(t, x, map[string]string{"xqfirst": "", "zqsecond": "private"})
	if !filesHave(t, x.dir, "xqfirst") {
		t.Fatal("the test cannot see words in the files")
	}
	must(t, x.Remove(testSite+"private"))
	must(t, x.Commit(nil))
	wantResults(t, x, map[string]string{"zqsecond": ""})
	x = open(t, x.dir) // a crash does not lose what is still to be erased
	must(t, x.Erase())
	for _, word := range []string{"xqfirst", "zqsecond", "private"} {
		if filesHave(t, x.dir, word) {
			t.Errorf("%s is still in the files", word)
		}
	}
	wantResults(t, x, map[string]string{"also": "c"})
}

func TestAnIndexOpensAsOfItsLastCommitOrEmpty(t *testing.T) {
	cursors := map[weburl.Slot]feed.Cursor{7: {Pages: 3}}
	for _, damaged := range []string{"nothing", manifestName, "*" + pagesSuffix, "*" + anchorsSuffix} {
		first := page("first", "", "tea")
		first.Links = []Link{linkTo("second", "coffee")}
		x := indexOf(t, first, page("second", "", "milk"))
		must(t, x.Commit(cursors))
		x.Add(new(page("uncommitted", "", "tea")))
		files, _ := filepath.Glob(filepath.Join(x.dir, damaged))
		for _, path := range files {
			data, err := os.ReadFile(path)
			must(t, err)
			data[len(data)/2] ^= 1
			must(t, os.WriteFile(path, data, 0o600))
		}
		again, unusable, err := Open(x.dir)
		must(t, err)
		defer again.Close()
		if damaged == "nothing" && maps.Equal(again.Cursors(), cursors) {
			wantResults(t, again, map[string]string{"tea": "first", "coffee": "second"})
		} else if unusable == nil || len(again.Cursors()) > 0 || filesHave(t, x.dir, "milk") {
			t.Errorf("with %s damaged, the index has the cursors %v, and says %v", damaged, again.Cursors(), unusable)
		}
	}
}

func TestSnippets(t *testing.T) {
	filler := strings.Repeat("Some other words stand here. ", 20)
	for _, c := range []struct{ query, text, starts string }{
		{"green tea", "Title\nTea is one. " + filler + "She drinks green\nteas daily. " + filler, "She drinks [green] [teas] daily. Some"},
		{`"green tea"`, "Green it is, and tea. " + filler + "So: green tea.", "So: [green tea]."},
		{"absent", "Title\nIt begins so. " + filler, "It begins so. Some"},
		{"the c++", "In 𝔘 the C++ way, not C.", "In 𝔘 the [C++] way, not C."},
		{"北京大学在哪", strings.Repeat("无关", 200) + "。天网出自北京大学" + strings.Repeat("无关", 200), "天网出自[北京大学]无关"},
		{"end", strings.Repeat("x", 1000) + " " + strings.Repeat("word ", 30) + "end", "… word word"},
		{"tea", "", ""},
	} {
		s := Parse(c.query).Snippet("Title", c.text)
		letters := strings.Split(s.Text, "")
		for _, mark := range s.Marks {
			letters[mark[0]] = "[" + letters[mark[0]]
			letters[mark[1]-1] += "]"
		}
		if got := strings.Join(letters, ""); !strings.HasPrefix(got, c.starts) || len(s.Text) > snippetSize+8 || strings.ContainsRune(got, '\uFFFD') {
			t.Errorf("%s: the snippet is %q, want one that starts with %q", c.query, got, c.starts)
		}
	}
}

func FuzzSnippet(f *testing.F) {
	f.Add("北京 \"a b\" c++", "a b\n北京。\xe5 c++ "+strings.Repeat("é ", 200)+"a b")
	f.Fuzz(func(t *testing.T, query, text string) {
		s := Parse(query).Snippet("", text)
		for _, mark := range s.Marks {
			if mark[0] >= mark[1] || mark[1] > len([]rune(s.Text)) {
				t.Errorf("%v is not within %q", mark, s.Text)
			}
		}
	})
}
