package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"crawler/crawler/api"
	"crawler/crawler/config"
)

const loginForm = `<title>Sign in</title><form><input name=user><input type=password></form>`

func cookieFile(session string) string {
	return "cookies=site.test\tFALSE\t/\tFALSE\t0\tsession\t" + session + "\n"
}

func (c *crawl) addWith(credentials config.Credentials, seeds ...string) {
	c.t.Helper()
	_, err := c.node().AddWith(c.t.Context(), strings.NewReader(strings.Join(seeds, "\n")), credentials)
	must(c.t, err)
}

// club is a site whose pages /m/1 and so on are for members.
type club struct {
	members  int
	menu     string           // is on every page that a member sees
	stranger http.HandlerFunc // is what others get

	mu   sync.Mutex
	left map[string]int // how many more requests each session lasts
}

func (c *club) site(w http.ResponseWriter, r *http.Request) {
	session, _ := r.Cookie("session")
	c.mu.Lock()
	defer c.mu.Unlock()
	member := session != nil && c.left[session.Value] > 0
	switch path := r.URL.Path; {
	case path == "/robots.txt":
		http.NotFound(w, r)
	case path == "/login":
		html(loginForm)(w, r)
	case !member, strings.HasPrefix(path, "/staff"):
		c.stranger(w, r)
	case path == "/logout/":
		c.left[session.Value] = 0
	default:
		c.left[session.Value]--
		links := c.menu
		if path == "/" { // with more links to each, their rough count would decide the order
			links += anchors(c.pages()...)
		}
		html(links+"the secret of "+path)(w, r)
	}
}

func (c *club) pages() []string {
	all := []string{"/"}
	for i := range c.members {
		all = append(all, fmt.Sprintf("/m/%d", i+1))
	}
	return all
}

func TestALoggedInCrawlKeepsItsSession(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		members := &club{members: 5, menu: anchors("/logout/"), stranger: redirect("/login"), left: map[string]int{"good": 100}}
		c.serve("site.test", members.site)
		c.set(cookieFile("good"))
		c.run(site)
		c.wantAsked(site, members.pages()...)
		c.wantPages(site, members.pages()...)
	})
}

func TestASessionThatEndsStopsItsHost(t *testing.T) {
	t.Parallel()
	for name, members := range map[string]*club{
		"a redirect":                   {stranger: redirect("/login?next=x")},
		"a login page":                 {stranger: html(loginForm)},
		"a form in another language":   {stranger: html("<title>Kirjaudu</title><input type=password>")},
		"a refusal":                    {stranger: answer(http.StatusForbidden, "no")},
		"a challenge for a password":   {stranger: answer(http.StatusUnauthorized, "no")},
		"a deleted cookie":             {stranger: answer(http.StatusOK, "Members only", "Content-Type", "text/html", "Set-Cookie", "session=; Path=/; Max-Age=0")},
		"the pages that strangers see": {menu: anchors("/logout/"), stranger: html("nothing to see")},
		"pages that are gone":          {menu: anchors("/logout/"), stranger: answer(http.StatusNotFound, "<p>no such post", "Content-Type", "text/html")},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *crawl) {
				members.members, members.left = 20, map[string]int{"old": 4, "new": 100}
				c.serve("site.test", members.site)
				c.serve("other.test", fan(3, leaf).site)
				c.set(cookieFile("old"))
				c.run(site, "http://other.test")
				c.wantPages(site, "/", "/m/1", "/m/2", "/m/3")
				c.wantPages("http://other.test", "/", "/1", "/2", "/3")
				c.wantState(site+"/m/4", "failed", "session", "ended the session")
				c.wantState(site+"/m/20", "failed", "session", "ended the session")
				c.expect(len(c.asked(site)) == 6, "requested %v", c.asked(site))

				c.change(cookieFile("new"))
				c.wantPages(site, members.pages()...)
				for _, path := range members.pages() {
					c.expect(strings.Contains(c.body(site+path), "secret"), "%s is stored as %q", path, c.body(site+path))
				}
			})
		})
	}
}

func TestPagesForStaffOnlyEndNoSession(t *testing.T) {
	scenario(t, func(c *crawl) {
		members := &club{members: 5, menu: anchors("/staff1", "/staff2", "/staff3", "/staff4"), stranger: redirect("/login"), left: map[string]int{"good": 100}}
		c.serve("site.test", members.site)
		c.set(cookieFile("good"))
		c.run(site)
		c.wantPages(site, members.pages()...)
		c.wantState(site+"/staff4", "failed", "login", "/login")
	})
}

func TestALoginAddedLaterGetsPastTheLoginPage(t *testing.T) {
	scenario(t, func(c *crawl) {
		members := &club{members: 2, stranger: redirect("/login?next=x"), left: map[string]int{"good": 100}}
		c.serve("site.test", members.site)
		c.run(site)
		c.wantState(site+"/login?next=x", "stored", "login", "login page")
		c.change(cookieFile("expired"))
		c.wantState(site+"/", "failed", "login", "in spite of")
		c.change(cookieFile("good"))
		c.wantPages(site, append(members.pages(), "/login?next=x")...)
	})
}

func TestCookiesThatASiteSetsFollowItsSlot(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": answer(http.StatusOK, "", "Set-Cookie", "visit=7"), "/later": leaf}.site)
		c.run(site)
		first := c.node().Name()
		c.grow(2)
		_, err := c.node().Leave(c.t.Context(), api.MemberRequest{Name: first})
		must(c.t, err)
		c.run(site + "/later")
		sent := c.log(site + "/later")[0].header.Get("Cookie")
		c.expect(sent == "visit=7", "the new owner sent the cookies %q", sent)
	})
}

func TestCredentialsBelongToTheirSeeds(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("*.test", generated(func(*http.Request) string { return `<a href=page>x</a><img src=/static/logo>` }))
		c.set("assets=on")
		c.addWith(config.Credentials{Headers: []string{"X-Key: ann"}}, "http://a.test/ann/")
		c.wait()
		c.addWith(config.Credentials{Headers: []string{"X-Key: bob"}}, "http://a.test/bob/", "http://b.test/")
		c.run("http://a.test/open/", "http://c.test/", "http://a.test/ann/again")
		for url, want := range map[string]string{"a.test/ann/": "ann", "a.test/static/": "ann", "a.test/bob/": "bob", "b.test/": "bob", "a.test/open/": "", "c.test/": ""} {
			requests := c.log("http://" + url)
			wrong := slices.IndexFunc(requests, func(r request) bool { return r.header.Get("X-Key") != want })
			c.expect(len(requests) > 0 && wrong < 0, "%s should get the key %q: %v", url, want, requests)
		}
	})
}

func TestASeedAddedAgainWithCredentialsIsTriedAgain(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", func(w http.ResponseWriter, r *http.Request) {
			if _, _, given := r.BasicAuth(); given {
				fan(2, leaf).site(w, r)
			} else {
				answer(http.StatusUnauthorized, "")(w, r)
			}
		})
		c.run(site)
		c.wantState(site+"/", "stored", "http-401", "")
		c.addWith(config.Credentials{BasicAuth: "u:p"}, site)
		c.wait()
		c.wantPages(site, "/", "/1", "/2")
	})
}
