package api_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/gcs/memnet"
)

func TestAClientNeverSteersAnotherCrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const token, address = "the token of all of a user's crawls", "10.0.0.1:7447"
		network := memnet.New(1)
		newCrawl := func() *crawler.Node {
			o := crawler.Options{Node: config.DefaultNode(), Token: token, Network: network.Host("10.0.0.1"), NoSync: true}
			o.Data, o.Listen, o.Dashboard, o.MinFree = t.TempDir(), address, "off", 0
			node, err := crawler.Start(t.Context(), o)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(node.Kill)
			<-node.Ready()
			return node
		}
		first := newCrawl()
		client := api.NewClient(network.Host("10.0.0.2"), token, address)
		defer client.Close()
		if err := client.Spread(t.Context()); err != nil {
			t.Fatal(err)
		}
		first.Kill()
		newCrawl()
		synctest.Wait()
		if _, err := client.Pause(t.Context(), api.None{}); err == nil || !strings.Contains(err.Error(), "another crawl") {
			t.Errorf("pausing gave %v", err)
		}
	})
}
