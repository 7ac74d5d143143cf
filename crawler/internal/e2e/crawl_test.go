package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/content/coding"
	"crawler/gcs/memnet"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const site = "http://site.test"

// crawl is a group of nodes and the web that they see.
type crawl struct {
	*web
	group   *memnet.Network
	nodes   []*crawler.Node
	workers int
	browser string
}

// scenario runs a story in a bubble of its own, with one node that waits for seeds.
func scenario(t *testing.T, story func(*crawl)) {
	// The cases of a table differ in their input, and not in what runs at once, which is what the short run is for.
	_, tableCase, _ := strings.Cut(t.Name(), "/")
	if testing.Short() && tableCase != "" && tableCase != "3_nodes" && xxh3.HashString(t.Name())%4 != 0 {
		t.Skip("the short run takes a quarter of a table's cases")
	}
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { story(&crawl{web: newWeb(t), group: memnet.New(1), workers: 256}) })
}

// onOneAndThree runs a story with one node, and with three.
func onOneAndThree(t *testing.T, story func(*crawl)) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			scenario(t, func(c *crawl) {
				c.grow(nodes)
				story(c)
			})
		})
	}
}

// grow starts nodes until there are n, and waits for the slots to settle. The delay is 0 until it is set.
func (c *crawl) grow(n int) {
	for len(c.nodes) < n {
		ip := fmt.Sprintf("10.0.0.%d", len(c.nodes)+1)
		o := crawler.Options{Node: config.DefaultNode(), Token: "a token for tests", Network: c.group.Host(ip), Dial: c.dial, NoSync: true}
		o.Data, o.Listen, o.Dashboard, o.MinFree, o.Workers = c.t.TempDir(), ip+":7447", "off", 0, c.workers
		o.Browser = c.browser
		if len(c.nodes) > 0 {
			o.Join = []string{c.nodes[0].Address()}
		} else {
			o.Changes = config.Changes{"delay": {"0"}}
		}
		node, err := crawler.Start(c.t.Context(), o)
		must(c.t, err)
		c.t.Cleanup(node.Kill)
		<-node.Ready()
		c.nodes = append(c.nodes, node)
	}
	for n > 1 && c.status().Moving > 0 {
		time.Sleep(200 * time.Millisecond)
	}
}

func (c *crawl) node() *crawler.Node {
	c.grow(1)
	return c.nodes[len(c.nodes)-1]
}

// set changes settings, each given as name=value.
func (c *crawl) set(settings ...string) {
	c.t.Helper()
	changes := config.Changes{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		changes[name] = append(changes[name], value)
	}
	_, err := c.node().Set(c.t.Context(), api.SetRequest{Changes: changes})
	must(c.t, err)
}

func (c *crawl) add(seeds ...string) {
	c.t.Helper()
	summary, err := c.node().Add(c.t.Context(), strings.NewReader(strings.Join(seeds, "\n")))
	if err != nil || summary.Bad > 0 {
		c.t.Fatal(summary, err)
	}
}

// wait returns how long the crawl took to end.
func (c *crawl) wait() time.Duration {
	c.t.Helper()
	began := time.Now()
	ctx, cancel := context.WithTimeout(c.t.Context(), 10*time.Minute)
	defer cancel()
	if _, err := c.node().Wait(ctx, api.None{}); err != nil {
		c.t.Fatalf("the crawl did not end: %+v", c.status().Counts)
	}
	return time.Since(began)
}

func (c *crawl) run(seeds ...string) time.Duration {
	c.t.Helper()
	c.add(seeds...)
	return c.wait()
}

// change sets settings, and waits for what follows from that.
func (c *crawl) change(settings ...string) {
	c.t.Helper()
	c.set(settings...)
	c.wait()
}

func (c *crawl) recrawl() {
	c.t.Helper()
	time.Sleep(time.Second) // so that the visits differ in their times
	c.forget()
	_, err := c.node().Recrawl(c.t.Context(), api.SweepRequest{})
	must(c.t, err)
	c.wait()
}

func (c *crawl) status() api.Status {
	status, err := c.node().Status(c.t.Context(), api.StatusRequest{Detail: true})
	must(c.t, err)
	return status
}

func rows[Row any](c *crawl, request api.ScanRequest) (all []Row) {
	c.t.Helper()
	must(c.t, c.node().Scan(c.t.Context(), request, api.Results(func(data []byte) error {
		all = append(all, *new(Row))
		return json.Unmarshal(data, &all[len(all)-1])
	})))
	return all
}

func one[Row any](c *crawl, kind api.Kind, url string) Row {
	c.t.Helper()
	all := rows[Row](c, api.ScanRequest{Kind: kind, URLs: []weburl.URL{weburl.URL(url)}})
	if len(all) != 1 {
		c.t.Fatalf("%s %s has %d rows", kind, url, len(all))
	}
	return all[0]
}

// listed is the stored pages whose URLs start with prefix, less that.
func (c *crawl) listed(prefix string) (urls []string) {
	for _, page := range rows[api.Listed](c, api.ScanRequest{Kind: api.List}) {
		if rest, found := strings.CutPrefix(string(page.URL), prefix); found {
			urls = append(urls, rest)
		}
	}
	return urls
}

func (c *crawl) show(url string) api.Shown {
	c.t.Helper()
	return one[api.Shown](c, api.Show, url)
}

func (c *crawl) body(url string) string {
	c.t.Helper()
	page := one[storage.Page](c, api.Get, url)
	body, _ := coding.Decode(nil, page.Body, page.StoredEncoding(), 1<<30)
	return string(body)
}

func (c *crawl) wantPages(prefix string, want ...string) {
	c.t.Helper()
	c.wantSame("stored", c.listed(prefix), want)
}

func (c *crawl) wantAsked(prefix string, want ...string) {
	c.t.Helper()
	c.wantSame("requested", c.asked(prefix), want)
}

func (c *crawl) wantSame(what string, got, want []string) {
	c.t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		c.t.Errorf("%s %d URLs: %.600s\nwant %d: %.600s", what, len(got), strings.Join(got, " "), len(want), strings.Join(want, " "))
	}
}

// wantState checks what `why` says: the state, the cause, and a part of the reason.
func (c *crawl) wantState(url, state, cause, reason string) {
	c.t.Helper()
	if f := one[api.URLState](c, api.Why, url); f.State != state || f.Cause != cause || !strings.Contains(f.Reason, reason) {
		c.t.Errorf("%s is %s (%s): %s; want %s (%s): %s", url, f.State, f.Cause, f.Reason, state, cause, reason)
	}
}

func (c *crawl) expect(holds bool, format string, args ...any) {
	c.t.Helper()
	if !holds {
		c.t.Errorf(format, args...)
	}
}
