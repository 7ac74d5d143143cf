package filter

import (
	"strings"
	"testing"
	"time"

	"crawler/storage"
)

func TestPicks(t *testing.T) {
	fetched := time.Date(2027, 1, 31, 9, 0, 0, 0, time.UTC)
	visited := fetched.Add(time.Hour)
	page := storage.PageInfo{URL: "https://site.test/docs/a", Status: 404, ContentType: "Text/HTML; charset=utf-8", FetchedAt: fetched}
	for _, c := range []struct {
		Filter
		picks bool
	}{
		{Filter{Host: "HTTPS://Site.Test/"}, true},
		{Filter{Host: "www.site.test"}, false},
		{Filter{Prefix: "https://SITE.test:443/do"}, true},
		{Filter{Prefix: "https://site.test/docs/", Host: "other.test"}, false},
		{Filter{Status: []string{"200", "4xx"}}, true},
		{Filter{Status: []string{"400"}}, false},
		{Filter{Types: []string{"pdf", "text/*"}}, true},
		{Filter{Types: []string{"text/plain"}}, false},
		{Filter{Since: visited}, true},
		{Filter{Since: visited.Add(1)}, false},
		{Filter{ChangedSince: fetched}, true},
		{Filter{ChangedSince: visited}, false},
	} {
		if f, err := c.Normal(); err != nil || f.Empty() || f.Picks(&page, visited) != c.picks {
			t.Errorf("not so: %+v (%v)", c, err)
		}
	}
}

func TestAHostWithAPathDoesNotPickTheWholeHost(t *testing.T) {
	for _, host := range []string{"site.test/blog/", "https://site.test/?page=2"} {
		if _, err := (Filter{Host: host}).Normal(); err == nil || !strings.Contains(err.Error(), "--prefix https://site.test/") {
			t.Errorf("%s: got %v", host, err)
		}
	}
}
