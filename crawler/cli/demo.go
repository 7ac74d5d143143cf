package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/testweb"
	"crawler/gcs"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	demoSites, demoPages = 60, 40
	demoDelay            = 150 * time.Millisecond
	watchedDelay         = 750 * time.Millisecond // leaves time to open the dashboard
)

func demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use: "demo", Short: "Crawl a built-in web with three nodes, while they join and leave", Args: cobra.NoArgs,
		Long:    "Crawl a generated web on this machine with three nodes: two join during the crawl, and the first leaves. It needs no network, and leaves nothing behind.",
		Example: "  crawler demo\n  crawler demo --keep      # stay up, to look at the dashboard",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), keep) },
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "crawl slowly enough to watch in the dashboard, and stay up until Ctrl-C")
	return cmd
}

type demo struct {
	web   *testweb.Web
	dir   string
	token string
	keep  bool
	delay time.Duration
	nodes []*crawler.Node
}

func runDemo(ctx context.Context, keep bool) (err error) {
	d := &demo{token: gcs.NewToken(), keep: keep, delay: demoDelay}
	if keep {
		d.delay = watchedDelay
	}
	d.web, err = testweb.Start(testweb.Options{Hosts: demoSites, Pages: demoPages, KiB: 12, Seed: 1, MinGap: d.delay, Latency: 5 * time.Millisecond, OneAddress: true})
	if err != nil {
		return err
	}
	defer d.web.Close()
	d.dir, err = os.MkdirTemp("", "crawler-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	defer func() {
		for _, node := range d.nodes {
			node.Kill()
		}
	}()
	defer showProgress("")
	fmt.Printf("A web of %d sites with %d pages each is up on this machine. It keeps its own account of the crawl.\n", demoSites, demoPages)
	if err := d.crawl(ctx); err != nil {
		return err
	}
	if err := d.verify(ctx); err != nil {
		return err
	}
	if err := d.search(ctx); err != nil || !keep {
		return err
	}
	path := func(parts ...string) string { return shellWord(filepath.Join(d.dir, filepath.Join(parts...))) }
	say("\nThe nodes stay up until Ctrl-C. The dashboard is at %s", d.nodes[1].Dashboard())
	say("Search:       crawler search site 12 --data %s", path("beta"))
	say("Crawl again:  crawler recrawl --data %s", path("beta"))
	say("Add a node:   crawler start --join %s --token-file %s --data %s", d.nodes[1].Address(), path("beta", "token"), path("delta"))
	<-ctx.Done()
	return nil
}

func (d *demo) start(ctx context.Context, name string) error {
	o := crawler.Options{Node: config.DefaultNode(), Token: d.token}
	o.Name, o.Data, o.Listen, o.MinFree = name, filepath.Join(d.dir, name), "127.0.0.1:0", 0
	if !d.keep || len(d.nodes) != 1 {
		o.Dashboard = "off"
	}
	if len(d.nodes) > 0 {
		o.Join = []string{d.nodes[len(d.nodes)-1].Address()}
	} else {
		o.SeedList = strings.NewReader(strings.Join(d.web.Seeds(), "\n"))
		o.Changes = config.Changes{"delay": {d.delay.String()}, "allow-private": {"true"}, "dns-server": {d.web.DNSServer()}}
	}
	node, err := crawler.Start(ctx, o)
	if err == nil {
		d.nodes = append(d.nodes, node)
		if node.Dashboard() != "" {
			say("Watch it at %s", node.Dashboard())
		}
	}
	return err
}

func (d *demo) crawl(ctx context.Context) error {
	steps := []struct {
		story string
		until int64 // percent of the pages
		do    func() error
	}{
		{"alpha starts the crawl.", 15, func() error { return d.start(ctx, "alpha") }},
		{"beta joins, and takes half of the slots.", 45, func() error { return d.start(ctx, "beta") }},
		{"gamma joins, and takes a third.", 70, func() error { return d.start(ctx, "gamma") }},
		{"alpha leaves, and its folder is deleted.", 100, func() error {
			if _, err := d.nodes[1].Leave(ctx, api.MemberRequest{Name: "alpha"}); err != nil {
				return err
			}
			<-d.nodes[0].Done()
			return os.RemoveAll(filepath.Join(d.dir, "alpha"))
		}},
	}
	for i, step := range steps {
		fmt.Fprintf(aboveProgress{os.Stdout}, "\n%s\n", step.story)
		if err := step.do(); err != nil {
			return err
		}
		status, err := d.await(ctx, step.until*demoSites*demoPages/100, i == len(steps)-1)
		if err != nil {
			return err
		}
		for _, m := range status.Members {
			fmt.Fprintf(aboveProgress{os.Stdout}, "  %-6s owns %4d slots, with %4d pages\n", m.Name, m.Slots, m.Pages)
		}
	}
	return nil
}

// await shows progress until the group has this many pages and no slot is moving, or if last, until it is done.
func (d *demo) await(ctx context.Context, pages int64, last bool) (api.Status, error) {
	for sleep.For(ctx, 50*time.Millisecond) {
		status, err := d.nodes[min(1, len(d.nodes)-1)].Status(ctx, api.StatusRequest{})
		showProgress(progressLine(status))
		if err != nil || status.Moving == 0 && (status.State == api.Done || !last && status.Pages >= pages) {
			showProgress("")
			return status, err
		}
	}
	return api.Status{}, ctx.Err()
}

// search builds the index, and looks a page up by its title.
func (d *demo) search(ctx context.Context) error {
	request := api.SearchRequest{Query: "site 42 page 7", Limit: 3}
	fmt.Printf("\nThe first search builds the index, on both nodes.\n\n$ crawler search %s\n", request.Query)
	answer, err := searchWithProgress(ctx, d.nodes[1], request)
	if err != nil {
		return err
	}
	if err := printResults(os.Stdout, answer.Results, 0); err != nil {
		return err
	}
	fmt.Printf("Those are the best of %d pages.\n", answer.Total)
	return nil
}

// verify compares the crawl with the web's own account, and each stored page with what the web serves.
func (d *demo) verify(ctx context.Context) error {
	report, matching := d.web.Report(), 0
	for url, want := range d.web.Manifest() {
		page, err := api.One[storage.Page](ctx, d.nodes[1], api.ScanRequest{Kind: api.Get, URLs: []weburl.URL{weburl.URL(url)}})
		if err != nil {
			return err
		}
		if page == nil {
			continue
		}
		if body, _ := extract.Body(page, maxPrinted); sha256.Sum256(body) == want {
			matching++
		}
	}
	fmt.Printf("\nDone in %.1f s. The sites report %d of %d pages fetched, %d twice, %d against robots.txt and %d before their delay was over.\n",
		report.Seconds, report.Fetched, report.Expected, report.Repeats, report.Forbidden, report.TooSoon)
	fmt.Printf("Read back from the two nodes that are left, %d pages match what the sites serve.\n", matching)
	if faults := report.Faults(); len(faults) > 0 || matching != report.Expected {
		return fmt.Errorf("the demo crawl was not right: %s", joined(append(faults, count(int64(report.Expected-matching), "page")+" unreadable")))
	}
	return nil
}
