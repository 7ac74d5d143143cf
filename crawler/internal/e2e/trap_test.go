package e2e_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(name))
	return n
}

// fresh returns a source of bytes that look random, and are the same in every run.
func fresh() func() []byte {
	var n atomic.Int64
	return func() []byte { return digest(n.Add(1)) }
}

func digest(of any) []byte {
	sum := sha256.Sum256(fmt.Append(nil, of))
	return sum[:]
}

func letters(lot []byte, n int) (word string) {
	for _, b := range lot[:n] {
		word += string('a' + rune(b%26))
	}
	return word
}

func uuid(of any) string {
	b := digest(of)
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// calendar is pages whose targets have a layout of package time. Each links to the dates that steps lead to.
func calendar(layout string, steps ...[3]int) func(*http.Request) string {
	return func(r *http.Request) string {
		date, err := time.Parse(layout, r.RequestURI)
		if err != nil {
			return anchors(time.Now().Format(layout))
		}
		page := "<h1>" + date.Format("Monday, 2 January 2006") + "</h1>No events." + anchors("/")
		for _, step := range steps {
			page += anchors(date.AddDate(step[0], step[1], step[2]).Format(layout))
		}
		return page
	}
}

// fullCalendar has views of years, months and days, all linked with each other.
func fullCalendar(r *http.Request) string {
	const year, month, day = "/cal/2006/", "/cal/2006/01/", "/cal/2006/01/02/"
	for _, layout := range []string{year, month, day} {
		date, err := time.Parse(layout, r.URL.Path)
		if err != nil {
			continue
		}
		page := date.Format("<h1>January 2006</h1>") + anchors(date.Format(year), date.Format(month), date.Format(day)+"?print=1",
			date.AddDate(0, 1, 0).Format(month), date.AddDate(0, -1, 0).Format(month), date.AddDate(1, 0, 0).Format(layout), date.AddDate(-1, 0, 0).Format(layout))
		for d := -3; d < 32; d++ {
			page += anchors(date.AddDate(0, 0, d-date.Day()).Format(day))
		}
		return page
	}
	return anchors(time.Now().Format(month))
}

// counter is pages that step a number in a target's format.
func counter(format string, first int, steps ...int) func(*http.Request) string {
	return func(r *http.Request) string {
		n := first
		_, _ = fmt.Sscanf(r.RequestURI, format, &n)
		page := fmt.Sprintf("<h1>Number %d</h1>", n)
		for _, step := range steps {
			page += anchors(fmt.Sprintf(format, n+step))
		}
		return page
	}
}

// sessions is a site of n pages that puts a new ID, which spell makes, in its links.
func sessions(format string, n int, eachLink bool, spell func([]byte) string) func(*http.Request) string {
	lot := fresh()
	return func(r *http.Request) string {
		id := spell(lot())
		page := "<p>You are at " + r.RequestURI + ", at " + time.Now().Format("15:04:05.000")
		for i := range n {
			page += anchors(fmt.Sprintf(format, id, letters(digest(i), 5)))
			if eachLink {
				id = spell(lot())
			}
		}
		return page
	}
}

func hexOf(n int) func([]byte) string {
	return func(b []byte) string { return fmt.Sprintf("%x", b)[:n] }
}

func echoing(refs func(r *http.Request) []string) func(*http.Request) string {
	return func(r *http.Request) string {
		return "<h1>" + r.Host + r.RequestURI + "</h1>" + strings.ReplaceAll(r.URL.Path, "/", " &gt; ") + anchors(refs(r)...)
	}
}

func relative(refs ...string) func(*http.Request) string {
	return echoing(func(*http.Request) []string { return refs })
}

func appending(start string, endings ...string) func(*http.Request) string {
	return echoing(func(r *http.Request) (refs []string) {
		if r.RequestURI == "/" {
			return []string{start}
		}
		for _, ending := range endings {
			refs = append(refs, r.RequestURI+strings.ReplaceAll(ending, "#", strconv.Itoa(len(r.RequestURI))))
		}
		return refs
	})
}

func subdomains(n int, name func(r *http.Request, lot []byte) string) func(*http.Request) string {
	lot := fresh()
	return echoing(func(r *http.Request) (refs []string) {
		for range n {
			refs = append(refs, "http://"+name(r, lot())+"/")
		}
		return refs
	})
}

func TestTrapsEndByThemselves(t *testing.T) {
	t.Parallel()
	day, month := [3]int{0, 0, 1}, [3]int{0, 1, 0}
	lettered := func(_ *http.Request, lot []byte) string { return letters(lot, 8) + ".site.test" }
	for _, trap := range []struct {
		name, rule string
		most       int // requests
		write      func(*http.Request) string
	}{
		{"next month", "calendar", 50, calendar("/calendar?month=2006-01", month)},
		{"months both ways", "calendar", 550, calendar("/events/2006/1", month, [3]int{0, -1, 0})},
		{"year and month", "calendar", 50, calendar("/c.php?y=2006&m=1", month)},
		{"month names", "calendar", 50, calendar("/whats-on/January-2006", month)},
		{"days both ways", "calendar", 1100, calendar("/day?d=02.01.2006", day, [3]int{0, 0, -1})},
		{"years, months and days", "calendar", 1300, fullCalendar},
		{"month offset", "calendar", 520, counter("/view?month=%d", 0, 1, -1, 12, -12)},
		{"numbered calendar", "calendar", 520, counter("/calendar/%d", 0, 1)},
		{"timestamps", "calendar", 520, counter("/at/%d", 1_700_000_123, 86400, -86400, 7*86400)},

		{"one relative link", "repeating", 12, relative("a/b/")},
		{"relative links", "repeating", 500, relative("news/", "shop/", "help/", "a/", "b/index.html", "about.html", "../x/")},
		{"paths that the server extends", "repeating", 500, appending("/t/", "left/", "right/", "up/", "down/")},

		{"one more parameter", "grows", 25, appending("/s?q=a", "&p#=1")},
		{"more parameters", "grows", 300, appending("/s?q=a", "&red=1", "&big=1", "&new=1", "&sort=up", "&x#=y")},
		{"longer value", "grows", 300, appending("/s?q=z", "x", "y", "z")},
		{"longer number", "grows", 60, appending("/s?q=1", "1")},
		{"longer name", "grows", 25, appending("/page", "x")},
		{"return address", "nests", 10, echoing(func(r *http.Request) []string { return []string{"/view?from=" + url.QueryEscape(r.RequestURI)} })},

		{"session in the path", "session IDs", 120, sessions("/%s/%s.html", 12, false, hexOf(32))},
		{"short session", "session IDs", 120, sessions("/shop/%s/%s", 8, false, hexOf(8))},
		{"numeric session", "session IDs", 15, sessions("/session/%s/%s", 1, false, func(b []byte) string { return fmt.Sprint(100000 + int(b[0])<<8 + int(b[1])) })},
		{"unnamed numeric session", "session IDs", 60, sessions("/shop/%s/%s", 4, false, func(b []byte) string { return fmt.Sprint(1e9 + int(b[0])<<16 + int(b[1])<<8 + int(b[2])) })},
		{"counted session", "session IDs", 15, counter("/session/%d/home", 0, 1)},
		{"cookieless ASP.NET", "session IDs", 60, sessions("/(S(%s))/%s.aspx", 5, false, func(b []byte) string { return letters(b, 24) })},
		{"session at the end", "session IDs", 60, sessions("/%[2]s;sid=%[1]s", 5, true, func(b []byte) string { return base64.RawURLEncoding.EncodeToString(b[:16]) })},
		{"a token for each link", "session IDs", 200, sessions("/x/%s/%s", 3, true, func(b []byte) string { return uuid(b) })},

		{"a chain of subdomains", "subdomains", 520, subdomains(1, lettered)},
		{"a tree of subdomains", "subdomains", 520, subdomains(5, lettered)},
		{"nested subdomains", "subdomain", 10, subdomains(1, func(r *http.Request, _ []byte) string { return "www." + r.Host })},
	} {
		t.Run(trap.name, func(t *testing.T) {
			scenario(t, func(c *crawl) {
				c.serve("*.site.test", generated(trap.write))
				c.set("scope=domain", "max-pages=3000")
				c.run(site)
				asked := len(c.asked(""))
				t.Logf("%d requests", asked)
				c.expect(asked <= trap.most, "%d requests, want at most %d; the last was %s", asked, trap.most, c.asked("")[asked-1])
				states := rows[api.URLState](c, api.ScanRequest{Kind: api.Errors})
				named := slices.ContainsFunc(states, func(f api.URLState) bool { return f.Cause == "trap" && strings.Contains(f.Reason, trap.rule) })
				c.expect(named, "no error names the rule %q: %.300v", trap.rule, states)
			})
		})
	}
}

func TestTrapsCostAnHonestPartOfTheirHostNothing(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		honest := archive(200, 5, func(_ time.Time, i int) string { return fmt.Sprint("/post/", i) })
		maps.Copy(honest, things(50))
		maps.Copy(honest, catalogue(200))
		traps := map[string]func(*http.Request) string{"cal": fullCalendar, "loop": relative("a/", "b/", "c/"),
			"s": appending("", "&x=1", "&y=2", "&z=3"), "shop": sessions("/shop/%s/%s", 6, false, hexOf(32))}
		honest["/"] = linksTo(time.Now().AddDate(0, 0, -1).Format("/2006/01/02/"), "/item/"+uuid(0)+"/view", "/list?page=0", "/cal/", "/loop/", "/s?q=1", "/shop/")
		c.serve("site.test", func(w http.ResponseWriter, r *http.Request) {
			if trap := traps[strings.Split(r.URL.Path, "/")[1]]; trap != nil {
				generated(trap)(w, r)
			} else {
				honest.site(w, r)
			}
		})
		c.run(site)
		listed := c.listed(site)
		for target := range honest {
			c.expect(slices.Contains(listed, target), "%s is missing", target)
		}
		c.expect(len(listed)-len(honest) < 2000, "the traps took %d pages", len(listed)-len(honest))
		c.change("scope=host")
		c.expect(len(c.listed(site)) == len(listed), "a relink took %d more pages", len(c.listed(site))-len(listed))
	})
}

func TestASessionThatChangesByRedirectEnds(t *testing.T) {
	scenario(t, func(c *crawl) {
		var mu sync.Mutex
		lot, unused := fresh(), map[string]bool{}
		c.serve("site.test", func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			id, page, _ := strings.Cut(r.URL.Path[1:], "/")
			switch {
			case id == "robots.txt":
				http.NotFound(w, r)
			case unused[id]:
				delete(unused, id)
				linksTo("a", "b", "c")(w, r)
			default:
				id = hexOf(32)(lot())
				unused[id] = true
				redirect("/"+id+"/"+page)(w, r)
			}
		})
		c.set("max-pages=1000")
		c.run(site)
		c.expect(len(c.asked("")) < 100, "%d requests", len(c.asked("")))
	})
}

func TestMaxSubdomains(t *testing.T) {
	scenario(t, func(c *crawl) {
		var hosts []string
		for i := 0; len(hosts) < 10; i++ { // of one slot, which holds the domain to its share
			if host := fmt.Sprintf("h%d.site.test", i); weburl.SlotOf(host) == 0 {
				hosts = append(hosts, "http://"+host+"/")
			}
		}
		c.serve("site.test", pages{"/": linksTo(hosts...)}.site)
		c.set("scope=domain", "max-subdomains=10")
		c.run(site)
		c.wantState(hosts[9], "skipped", "trap", "--max-subdomains 10")
		c.change("max-subdomains=none")
		c.wantState(hosts[9], "stored", "http-404", "")
	})
}

func TestASessionTrapLosesNoPage(t *testing.T) {
	scenario(t, func(c *crawl) {
		const chapters = 40
		lot := fresh()
		c.serve("site.test", generated(func(r *http.Request) string {
			id, n := hexOf(20)(lot()), number(r, "chapter")
			to := func(chapter int) string { return fmt.Sprintf("/%s/read?chapter=%d", id, chapter%chapters) }
			return letters(digest(n), 12) + anchors(to(0), to(n+1), to(n+2))
		}))
		c.run(site)
		read := map[string]bool{}
		for _, u := range c.listed(site + "/") {
			_, chapter, _ := strings.Cut(u, "=")
			read[chapter] = true
		}
		c.expect(len(read) == chapters+1 && len(c.asked("")) < 8*chapters, "read %d chapters in %d requests", len(read)-1, len(c.asked("")))
	})
}

func TestSubdomainsWithTheirOwnWordsAreHeldOnlyByTheLimit(t *testing.T) {
	scenario(t, func(c *crawl) {
		const blogs = 600
		c.serve("*.site.test", generated(func(r *http.Request) string {
			n := 0
			_, _ = fmt.Sscanf(r.Host, "blog%d.", &n)
			page := letters(digest(n), 12)
			for i := range 4 {
				page += anchors(fmt.Sprintf("http://blog%d.site.test/", (4*n+i)%blogs))
			}
			return page
		}))
		c.set("scope=domain")
		c.run(site)
		c.expect(c.status().Pages == blogs+1, "stored %d pages", c.status().Pages)
	})
}

func TestTrapsCanBeLetThrough(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", generated(relative("again/")))
		c.set("max-pages=30")
		c.run(site)
		cut := site + strings.Repeat("/again", 4) + "/"
		c.wantState(cut, "skipped", "trap", `"again" keeps repeating`)
		c.run(cut)
		c.wantState(cut, "stored", "", "")
		c.change("traps=off")
		c.expect(c.status().Pages == 30, "stored %d pages", c.status().Pages)
		c.wantNoRepeats()
	})
}
