package filter

import (
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/storage"
)

func TestPicks(t *testing.T) {
	fetched := time.Date(2027, 1, 31, 9, 0, 0, 0, time.UTC)
	visited := fetched.Add(time.Hour)
	page := storage.PageInfo{URL: "https://site.test/docs/a", Status: 404, ContentType: "Text/HTML; charset=utf-8", FetchedAt: fetched}
	for _, c := range []struct {
		api.Filter
		picks bool
	}{
		{api.Filter{Host: "HTTPS://Site.Test/"}, true},
		{api.Filter{Host: "www.site.test"}, false},
		{api.Filter{Host: "site.test:443"}, true},
		{api.Filter{Host: "https://site.test:8443/"}, false},
		{api.Filter{Prefix: "https://SITE.test:443/do"}, true},
		{api.Filter{Prefix: "https://site.test/docs/", Host: "other.test"}, false},
		{api.Filter{Status: []string{"200", "4xx"}}, true},
		{api.Filter{Status: []string{"400"}}, false},
		{api.Filter{Types: []string{"pdf", "text/*"}}, true},
		{api.Filter{Types: []string{"text/plain"}}, false},
		{api.Filter{Since: visited}, true},
		{api.Filter{Since: visited.Add(1)}, false},
		{api.Filter{ChangedSince: fetched}, true},
		{api.Filter{ChangedSince: visited}, false},
	} {
		if f, err := New(c.Filter); err != nil || f.Empty() || f.Picks(&page, visited) != c.picks {
			t.Errorf("not so: %+v (%v)", c, err)
		}
	}
}

func TestAHostWithAPathDoesNotPickTheWholeHost(t *testing.T) {
	for _, host := range []string{"site.test/blog/", "https://site.test/?page=2"} {
		if _, err := (api.Filter{Host: host}).Normal(); err == nil || !strings.Contains(err.Error(), "--prefix https://site.test/") {
			t.Errorf("%s: got %v", host, err)
		}
	}
}
