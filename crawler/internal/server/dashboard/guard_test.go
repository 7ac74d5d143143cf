package dashboard

import "testing"

func TestOwnHost(t *testing.T) {
	for _, c := range []struct {
		host, name string
		own        bool
	}{{"Crawl.Lan:7448", "crawl.lan", true}, {"crawl.lan.example", "crawl.lan", false}, {"192.0.2.1", "", true}, {":7448", "", false}, {"a.localhost", "", false}} {
		if isOwnHost(c.host, c.name) != c.own {
			t.Errorf("not so: %+v", c)
		}
	}
}
