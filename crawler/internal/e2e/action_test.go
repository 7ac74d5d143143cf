package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestLinksThatActAreNotRequested(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("site.test", generated(func(r *http.Request) string {
			if r.URL.RequestURI() != "/" {
				return "a leaf"
			}
			return anchors("/logout/", "/x?_wpnonce=1f", "/posts/1/delete", "/admin/", "/?add-to-cart=7", "/?replytocom=3", "/docs/delete", "/wiki/Logout") +
				`<a href="/posts/1" data-method="delete">x</a> <a href="/posts/1">show</a> <a href="/posts/2" data-turbo-method=DELETE>x</a>
				<a href="/r?7" onclick="return confirm('Sure?')">x</a> <a href="/s" hx-post="/s">x</a> <a href="/get" data-method="get">x</a>
				<a href="/t" data-hx-delete="/t">x</a> <a href="/u" data-confirm-message="Sure?">x</a>`
		}))
		c.run(site)
		c.wantAsked(site, "/", "/docs/delete", "/wiki/Logout", "/posts/1", "/get")
		c.wantState(site+"/logout/", "skipped", "action", "log out")
		c.wantState(site+"/posts/2", "skipped", "action", "markup")
		c.wantState(site+"/admin/", "skipped", "action", "no seed names")

		c.forget()
		c.change("actions=follow")
		c.wantAsked(site, "/logout/", "/x?_wpnonce=1f", "/posts/1/delete", "/admin/", "/?add-to-cart=7", "/?replytocom=3", "/posts/2", "/r?7", "/s", "/t", "/u")
	})
}

func TestALinkThatTheScopeComesToHoldGetsItsNextCause(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/start": linksTo("/logout")}.site)
		c.run(site + "/start")
		c.wantState(site+"/logout", "skipped", "action", "")
	})
}

func TestASeedOpensItsAdministrationAreaButNotItsActions(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/admin/stats", "/wp-admin/"), "/admin/": linksTo("users", "users/1/delete"), "/admin/stats": leaf, "/admin/users": leaf}.site)
		c.run(site)
		c.wantAsked(site, "/")
		c.run(site + "/admin/")
		c.wantAsked(site, "/", "/admin/", "/admin/stats", "/admin/users")
	})
}

func TestTheTextOfALinkCountsWhenSignedIn(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": html(`<a href=/bye><img src=door.png></a> <a href=/bye><b>Log</b> out</a> <a href="/n?k=3" title=Delete><i></i></a>
			<a href=/help>How to log out</a>`), "/help": leaf}.site)
		c.set(cookieFile("good"))
		c.run(site)
		c.wantAsked(site, "/", "/help")
	})
}

// The links are those that DokuWiki and WordPress show to an administrator.
func TestAnAdministratorsCookieChangesNothing(t *testing.T) {
	scenario(t, func(c *crawl) {
		harmless := []string{"/", "/doku.php?id=private:p1", "/doku.php?id=start&do=revisions", "/?p=4"}
		c.serve("site.test", generated(func(*http.Request) string {
			return anchors(harmless...) + anchors("/doku.php?id=start&do=logout&sectok=5f", "/doku.php?id=start&do=edit", "/doku.php?id=start&do=admin",
				"/wp-admin/edit.php", "/wp-admin/post.php?post=4&action=trash&_wpnonce=5f", "/wp-admin/post-new.php", "/wp-login.php?action=logout&_wpnonce=5f")
		}))
		c.set(cookieFile("admin"))
		c.run(site)
		c.wantAsked(site, harmless...)
	})
}

func TestNoFollowSkipsWithACause(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		const noFollow = `<meta name=robots content=nofollow>`
		c.serve("site.test", pages{"/": linksTo("/shy", "/a"), "/shy": html(noFollow + anchors("/hidden", "/deep", "http://other.test/x")),
			"/a": linksTo("/b"), "/b": linksTo("/deep"), "/deep": leaf, "/hidden": leaf}.site)
		c.set("scope=any")
		c.run(site)
		c.wantAsked("http://", "site.test/", "site.test/shy", "site.test/a", "site.test/b", "site.test/deep")
		c.wantState(site+"/hidden", "skipped", "nofollow", "")
		c.expect(c.show(site+"/deep").Depth == 3, "a link that is not followed gave the depth %d", c.show(site+"/deep").Depth)
		c.expect(c.status().Tally.Skipped["nofollow"] == 2, "the tally is %+v", c.status().Tally)

		c.forget()
		c.change("nofollow=off")
		c.wantAsked("http://", "site.test/hidden", "other.test/x")
	})
}

// A repository's pages hand their parameters on to each other, and most say nothing new.
func TestARepositorysDiffsAreNoTrap(t *testing.T) {
	scenario(t, func(c *crawl) {
		const commits, files = 20, 20
		c.serve("site.test", generated(func(r *http.Request) (markup string) {
			id := r.URL.Query().Get("id")
			switch view, file, _ := strings.Cut(r.URL.Path[1:], "/"); {
			case view == "":
				for i := range commits {
					markup += anchors(fmt.Sprintf("/commit/?id=c%c", 'a'+i))
				}
			case view == "commit" && file == "":
				for i := range files {
					markup += anchors(fmt.Sprintf("/commit/f%c?id=%s", 'a'+i, id))
				}
			case view == "commit":
				markup = anchors(fmt.Sprintf("/diff/%s?id=%s&id2=parent", file, id))
			}
			return markup
		}))
		c.run(site)
		c.expect(len(c.asked(site+"/diff/")) == commits*files, "%d diffs were requested; %+v", len(c.asked(site+"/diff/")), c.status().Tally)
	})
}
