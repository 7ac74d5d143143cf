package crawler_test

import (
	"crypto/sha256"
	"errors"
	"maps"
	"strings"
	"testing"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/testweb"
)

func TestEachPageGivesEveryPageOnceThroughAJoin(t *testing.T) {
	web, err := testweb.Start(testweb.Options{Hosts: 12, Pages: 25, KiB: 12, Seed: 3, OneAddress: true})
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	start := func(o crawler.Options, join ...string) *crawler.Node {
		o.Node, o.Token, o.NoSync = config.DefaultNode(), "a token", true
		o.Data, o.Listen, o.Dashboard, o.Join, o.MinFree = t.TempDir(), "127.0.0.1:0", "off", join, 0
		node, err := crawler.Start(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(node.Kill)
		return node
	}
	first := start(crawler.Options{SeedList: strings.NewReader(strings.Join(web.Seeds(), "\n")),
		Changes: config.Changes{"delay": {"30ms"}, "allow-private": {"true"}, "dns-server": {web.DNSServer()}}})
	second := start(crawler.Options{}, first.Address())

	got, calls := map[string][32]byte{}, 0
	err = second.EachPage(t.Context(), func(page *crawler.Page) error {
		got[string(page.URL)] = sha256.Sum256(page.Body)
		calls++
		return nil
	})
	if want := web.Manifest(); err != nil || calls != len(want) || !maps.Equal(got, want) {
		t.Fatalf("%d calls gave %d of %d pages, or wrong bodies: %v", calls, len(got), len(want), err)
	}

	enough := errors.New("enough")
	if err := first.EachPage(t.Context(), func(*crawler.Page) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("the caller's error became: %v", err)
	}
	if _, err := first.Pause(t.Context(), api.None{}); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- first.EachPage(t.Context(), func(*crawler.Page) error { return nil }) }()
	first.Kill()
	if err := <-ended; !errors.Is(err, crawler.ErrEnded) {
		t.Errorf("when its node ends: %v", err)
	}
}
