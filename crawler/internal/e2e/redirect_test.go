package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"crawler/crawler/api"
	"crawler/crawler/config"
)

func TestRedirects(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{
			"/":    linksTo("/old", "/out", "/bare", "/percent", "/ping", "/self", "/nowhere", "/hop?n=0"),
			"/old": redirect("/new/"), "/new/": linksTo("a"),
			"/out": redirect("http://other.test/"), "/bare": redirect(site + "?x=1"), "/percent": redirect("/100%"),
			"/ping": redirect("/pong"), "/pong": redirect("/ping"), "/self": redirect("/self"), "/nowhere": redirect("http://["),
		}.site)
		c.serve("far.test", func(w http.ResponseWriter, r *http.Request) { redirect(fmt.Sprint("/?n=", number(r, "n")+1))(w, r) })
		c.set("max-depth=2")
		c.run(site, "http://far.test/?n=0")
		c.wantState(site+"/old", "stored", "", "redirecting to "+site+"/new/")
		c.wantState(site+"/new/a", "stored", "http-404", "") // so a redirect adds no depth
		c.wantState(site+"/?x=1", "stored", "http-404", "")
		c.wantState(site+"/100%", "stored", "http-400", "")
		c.wantState("http://other.test/", "skipped", "scope", "")
		c.wantState(site+"/ping", "stored", "redirect-loop", "lead back")
		c.wantState(site+"/self", "stored", "redirect-loop", "lead back")
		c.wantState(site+"/nowhere", "stored", "http-302", "Location")
		c.wantState("http://far.test/?n=21", "skipped", "redirect-chain", "20")
		c.wantAsked("http://other.test")
	})
}

// needsCookie answers with then if the request has the cookie, and else with otherwise.
func needsCookie(name string, then, otherwise http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie(name); err == nil {
			then(w, r)
		} else {
			otherwise(w, r)
		}
	}
}

func TestRedirectsThatSetCookies(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("site.test", pages{
			"/":      needsCookie("a", linksTo("/gate", "/first", "/java", "/never"), redirect("/", "Set-Cookie", "a=1")),
			"/gate":  needsCookie("b", leaf, redirect("/check")),
			"/check": redirect("/gate", "Set-Cookie", "b=1"),
			"/first": redirect("/then", "Set-Cookie", "c=1"),
			"/then":  needsCookie("d", leaf, redirect("/then", "Set-Cookie", "d=1")),
			"/java":  needsCookie("e", leaf, redirect("/java;jsessionid=1F", "Set-Cookie", "e=1")),
			"/never": redirect("/never", "Set-Cookie", "f=1"),
		}.site)
		c.run(site)
		for _, path := range []string{"/", "/gate", "/then", "/java"} {
			c.wantState(site+path, "stored", "", "status 200")
		}
		c.wantState(site+"/never", "stored", "redirect-loop", "")
		c.expect(len(c.asked(site+"/never")) == 6, "a loop was requested %d times", len(c.asked(site+"/never")))
		c.wantPages(site, "/", "/gate", "/check", "/first", "/then", "/java", "/never")
	})
}

func TestOnlyASeedsRedirectWidensTheScope(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("site.test", pages{"/": redirect("http://moved.test/docs/")}.site)
		c.serve("moved.test", pages{"/docs/": linksTo("a", "/shop", "out"), "/docs/a": leaf, "/docs/out": redirect("http://third.test/")}.site)
		c.set("cookies=site.test\tFALSE\t/\tFALSE\t0\tlogin\tsecret-cookie\n")
		c.addWith(config.Credentials{Headers: []string{"X-Key: secret-header"}, BasicAuth: "me:secret-word"}, site)
		c.wait()
		c.wantAsked("http://", "site.test/", "moved.test/docs/", "moved.test/docs/a", "moved.test/docs/out")
		for _, r := range c.log("") {
			for _, name := range []string{"X-Key", "Authorization", "Cookie"} {
				c.expect((r.header.Get(name) != "") == strings.HasPrefix(r.url, site), "%s got %s: %q", r.url, name, r.header.Get(name))
			}
			c.expect(strings.HasPrefix(r.header.Get("User-Agent"), "crawler/"), "the user agent is %q", r.header.Get("User-Agent"))
		}
		shown := fmt.Sprintf("%v %s", c.status(), one[struct{ RequestHead []byte }](c, api.Get, site+"/").RequestHead)
		c.expect(!strings.Contains(shown, "secret") && !strings.Contains(shown, "Basic"), "a secret shows in %s", shown)
	})
}

// The addresses here are dialled only in memory.
func TestPrivateAddressesNeedASeedThatNamesThem(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": redirect("http://127.0.0.2/")}.site)
		c.serve("127.0.0.1:81", pages{"/": linksTo("http://127.0.0.1:82/", "http://[::1]:81/")}.site)
		c.serve("sly.test", pages{"/robots.txt": redirect("http://127.0.0.3/robots.txt")}.site)
		c.set("scope=any")
		c.run(site, "http://127.0.0.1:81/", "http://sly.test")
		refused := []string{"http://127.0.0.2/", "http://127.0.0.1:82/", "http://[::1]:81/", "http://sly.test/"}
		for _, url := range refused {
			c.wantState(url, "failed", "private-address", "--allow-private")
		}
		c.expect(len(c.log("")) == 5, "requested %v", c.log(""))
		c.set("allow-private=on")
		c.recrawl()
		for _, url := range refused {
			c.wantState(url, "stored", "http-404", "")
		}
	})
}
