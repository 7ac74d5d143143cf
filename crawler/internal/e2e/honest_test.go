package e2e_test

import (
	"flag"
	"fmt"
	"testing"
	"time"
)

var large = flag.Bool("large", false, "also crawl the honest sites of 100,000 pages")

// chain is n pages that each link to the next, and differ only in what target and title make of their numbers.
func chain(n int, target, title func(i int) string) pages {
	all := pages{"/": linksTo(target(0))}
	for i := range n {
		all[target(i)] = html("<h1>" + title(i) + "</h1>" + anchors(target(min(i+1, n-1)), target(max(i-1, 0))))
	}
	return all
}

func formatted(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i) }
}

// archive is n days, from yesterday backwards. Every so many have a post.
func archive(n, every int, post func(day time.Time, i int) string) pages {
	day := func(i int) time.Time { return time.Now().AddDate(0, 0, -1-i) }
	all := pages{"/": linksTo(day(0).Format("/2006/01/02/"))}
	for i := range n {
		refs := []string{day(min(i+1, n-1)).Format("/2006/01/02/")}
		if i%every == 0 {
			refs = append(refs, post(day(i), i))
			all[refs[1]] = html(fmt.Sprint("Post ", i))
		}
		all[day(i).Format("/2006/01/02/")] = html(day(i).Format("<h1>2 January 2006</h1>") + anchors(refs...))
	}
	return all
}

// catalogue is n items by ?id=, a hundred to a list.
func catalogue(n int) pages {
	all := chain(n/100, formatted("/list?page=%d"), formatted("List %d"))
	for list := range n / 100 {
		refs := []string{fmt.Sprintf("/list?page=%d", min(list+1, n/100-1))}
		for id := list * 100; id < list*100+100; id++ {
			refs = append(refs, fmt.Sprintf("/item?id=%d", id))
			all[refs[len(refs)-1]] = html(fmt.Sprint("Item ", id, anchors(fmt.Sprintf("/item?id=%d", (id+1)%n))))
		}
		all[fmt.Sprintf("/list?page=%d", list)] = linksTo(refs...)
	}
	return all
}

// versions is the same manual many times over. Each page links to itself in the next version.
func versions(n, chapters int) pages {
	all := pages{"/": linksTo("/docs/v1.0/ch0.html")}
	for v := range n {
		for ch := range chapters {
			all[fmt.Sprintf("/docs/v1.%d/ch%d.html", v, ch)] = linksTo(fmt.Sprintf("ch%d.html", (ch+1)%chapters), fmt.Sprintf("../v1.%d/ch%d.html", (v+1)%n, ch))
		}
	}
	return all
}

// tree is folders within folders, by relative links.
func tree(depth int, names ...string) pages {
	all := pages{}
	var grow func(path string, left int)
	grow = func(path string, left int) {
		all[path] = html(path)
		if left > 0 {
			all[path] = html(path + anchors(names...))
			for _, name := range names {
				grow(path+name, left-1)
			}
		}
	}
	grow("/", depth)
	return all
}

// things is n items by UUID, each with a picture page and links to two others.
func things(n int) pages {
	item := func(i int) string { return "/item/" + uuid(i%n) }
	all := pages{"/": linksTo(item(0) + "/view")}
	for i := range n {
		all[item(i)+"/view"] = html(fmt.Sprint("Item ", i, anchors(item(i)+"/picture", item(i+1)+"/view", item(i*7)+"/view")))
		all[item(i)+"/picture"] = leaf
	}
	return all
}

func TestHonestSitesAreCrawledWhole(t *testing.T) {
	t.Parallel()
	sites := map[string]func() pages{
		"next links":     func() pages { return chain(2000, formatted("/list?page=%d"), formatted("Page %d")) },
		"a year's pages": func() pages { return chain(800, formatted("/list?year=1999&page=%d"), formatted("Page %d")) },
		"IDs like dates": func() pages {
			return chain(100, func(i int) string { return fmt.Sprint("/p?id=", 20500101+i) }, formatted("Page %d"))
		},
		"IDs": func() pages { return catalogue(1000) },
		"posts by ID": func() pages {
			return archive(900, 4, func(_ time.Time, i int) string { return fmt.Sprint("/post/", i) })
		},
		"posts by date": func() pages {
			return archive(800, 1, func(d time.Time, _ int) string { return d.Format("/2006/01/02/") + "post-1" })
		},
		"UUIDs": func() pages { return things(200) },
		"only a UUID": func() pages {
			return chain(300, func(i int) string { return "/item/" + uuid(i) }, func(i int) string { return uuid(i) })
		},
		"long IDs": func() pages {
			return chain(300, func(i int) string { return fmt.Sprintf("/user/%d/profile", 70_000_000+i) }, func(i int) string { return fmt.Sprint("User ", 70_000_000+i) })
		},
		"cursors": func() pages {
			return chain(300, func(i int) string { return "/feed?after=" + hexOf(24)(digest(i)) }, formatted("Page %d"))
		},
		"three years of days": func() pages {
			return chain(1096, func(i int) string { return time.Now().AddDate(0, 0, -i).Format("/day/2006-01-02") }, formatted("Day %d"))
		},
		"versions":      func() pages { return versions(30, 10) },
		"numbered tree": func() pages { return tree(4, "0/", "1/", "2/", "3/", "4/") },
		"lettered tree": func() pages { return tree(4, "a/", "b/", "c/") },
		"planned concerts": func() pages {
			return chain(120, func(i int) string { return time.Now().AddDate(0, i, 0).Format("/events/2006-01") }, func(i int) string { return letters(digest(i), 9) })
		},
	}
	if *large {
		sites["100,000 IDs"] = func() pages { return catalogue(100_000) }
		sites["100,000 IDs in a chain"] = func() pages { return chain(100_000, formatted("/item?id=%d"), formatted("Item %d")) }
	}
	for name, build := range sites {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *crawl) {
				all := build()
				c.serve("site.test", all.site)
				c.run(site)
				status := c.status()
				c.expect(status.Pages == int64(len(all)) && len(status.Causes) == 0, "stored %d of %d pages; causes %v", status.Pages, len(all), status.Causes)
				c.wantNoRepeats()
			})
		})
	}
}
