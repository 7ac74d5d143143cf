package crawler_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/testweb"
	"crawler/gcs"
	"crawler/gcs/memnet"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// cluster is nodes and a web on in-memory networks, for a synctest bubble. The
// two networks are apart, so a node that is cut off from its group still reaches the sites.
type cluster struct {
	t                     *testing.T
	network               *memnet.Network
	sites                 *memnet.Network
	web                   *testweb.Web
	changes               config.Changes
	seeds                 []string // that the first node is started with
	dir                   string
	members               []*member
	started               int
	snapshotAt, pieceSize int          // as in crawler.Options
	versions              gcs.Versions // of the nodes that are started from now on
}

type member struct {
	name, ip, dir string
	skew          atomic.Int64 // of its wall clock
	*crawler.Node              // nil while it is not running
}

func newCluster(t *testing.T, seed uint64, web testweb.Options, changes config.Changes) *cluster {
	c := &cluster{t: t, network: memnet.New(seed), sites: memnet.New(seed), changes: changes, dir: t.TempDir()}
	web.Seed = seed
	web.Listen = func(address string) (net.Listener, error) {
		ip, _, _ := net.SplitHostPort(address)
		return c.sites.Host(ip).Listen(address)
	}
	var err error
	c.web, err = testweb.Start(web)
	c.must(err)
	c.seeds = c.web.Seeds()
	t.Cleanup(func() {
		for _, m := range c.running() {
			m.Kill()
		}
		c.web.Close()
	})
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) options(m *member) crawler.Options {
	o := crawler.Options{Node: config.DefaultNode(), Token: "a token for tests", Network: c.network.Host(m.ip), Dial: c.sites.Host(m.ip).Dial,
		NoSync: true, FlushAt: 256 << 10, SnapshotAt: c.snapshotAt, PieceSize: c.pieceSize}
	o.Versions, o.Skew = c.versions, func() time.Duration { return time.Duration(m.skew.Load()) }
	o.Name, o.Data, o.Listen, o.Dashboard, o.MinFree = m.name, m.dir, m.ip+":7447", "off", 0
	if os.Getenv("FAULT_LOG") != "" {
		o.Logger = slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", m.name)
	}
	return o
}

func listOf(lines ...string) io.Reader { return strings.NewReader(strings.Join(lines, "\n")) }

// newMember returns the options of a new node. The first founds the group, and the others join it.
func (c *cluster) newMember() (*member, crawler.Options) {
	c.started++
	m := &member{name: fmt.Sprintf("n%d", c.started), ip: fmt.Sprintf("10.0.0.%d", c.started)}
	m.dir = filepath.Join(c.dir, m.name)
	o := c.options(m)
	for _, other := range c.running() {
		o.Join = append(o.Join, other.Address())
	}
	if c.started == 1 {
		o.Changes, o.SeedList = c.changes, listOf(c.seeds...)
	}
	return m, o
}

func (c *cluster) start(m *member, o crawler.Options) (err error) {
	m.Node, err = crawler.Start(c.t.Context(), o)
	if err == nil && !slices.Contains(c.members, m) {
		c.members = append(c.members, m)
	}
	return err
}

func (c *cluster) join() *member {
	c.t.Helper()
	m, o := c.newMember()
	c.must(c.start(m, o))
	if c.started == 1 {
		<-m.Ready()
	}
	return m
}

// form starts n nodes, and waits until the slots are where they belong.
func (c *cluster) form(n int) {
	c.t.Helper()
	for range n {
		c.join()
	}
	c.settle()
}

func (c *cluster) tryResume(m *member) error { return c.start(m, c.options(m)) }

func (c *cluster) resume(m *member) { c.t.Helper(); c.must(c.tryResume(m)) }

func (c *cluster) kill(m *member) {
	m.Kill()
	c.network.Break(m.ip)
	m.Node = nil
}

func (c *cluster) stop(m *member) {
	c.t.Helper()
	c.must(m.Close())
	m.Node = nil
}

// destroy deletes the folder of a node that is not running.
func (c *cluster) destroy(m *member) {
	c.t.Helper()
	c.must(os.RemoveAll(m.dir))
	c.members = slices.DeleteFunc(c.members, func(other *member) bool { return other == m })
}

func (c *cluster) isolate(m *member) {
	for _, other := range c.members {
		if other != m {
			c.network.Cut(m.ip, other.ip)
			c.network.Cut(other.ip, m.ip)
		}
	}
}

func (c *cluster) running() []*member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return m.Node == nil })
}

func (c *cluster) status() api.Status {
	status, _ := c.running()[0].Status(c.t.Context(), api.StatusRequest{Detail: true})
	return status
}

// await returns the first status that is ready. Time is the bubble's.
func (c *cluster) await(what string, ready func(api.Status) bool) api.Status {
	c.t.Helper()
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		status := c.status()
		if ready(status) {
			return status
		}
		if time.Since(began) > 10*time.Minute {
			status.Owners, status.Rates, status.Settings = nil, nil, nil
			text, _ := json.MarshalIndent(status, "", " ")
			c.t.Fatalf("waited in vain for %s: %s", what, text)
		}
	}
}

func (c *cluster) settled(s api.Status) bool {
	up := 0
	for _, m := range s.Members {
		if m.State == "up" {
			up++
		}
	}
	replicas, _ := strconv.Atoi(s.Settings["replicas"])
	copied := s.UnderReplicated == 0 || up < min(replicas, len(s.Members))
	return up == len(c.running()) && s.Moving == 0 && copied && s.Unavailable == 0 && s.State != api.Waiting
}

func (c *cluster) settle() api.Status { c.t.Helper(); return c.await("the slots to settle", c.settled) }

func (c *cluster) awaitPages(n int64) {
	c.t.Helper()
	c.await("pages", func(s api.Status) bool { return s.Pages >= n })
}

func rows[Row any](c *cluster, from api.Source, r api.ScanRequest) (all []Row) {
	c.t.Helper()
	c.must(from.Scan(context.Background(), r, api.Results(func(data []byte) error {
		all = append(all, *new(Row))
		return json.Unmarshal(data, &all[len(all)-1])
	})))
	return all
}

// finish waits for the end of the crawl and checks the promises. At most repeats pages may have been fetched twice.
func (c *cluster) finish(repeats int) {
	c.t.Helper()
	c.await("the end of the crawl", func(s api.Status) bool { return s.State == api.Done })
	report := c.web.Report() // as of "done", which must never be said early
	if report.Repeats > repeats {
		c.t.Errorf("%d pages were fetched twice, want at most %d", report.Repeats, repeats)
	}
	report.Repeats = 0
	if len(report.Faults()) > 0 || report.MaxParallel != 1 {
		c.t.Fatalf("the sites report %v, and up to %d requests at once", report.Faults(), report.MaxParallel)
	}
	status := c.settle()
	c.checkPages(c.running()[len(c.running())-1])
	for _, checked := range rows[api.Checked](c, c.running()[0], api.ScanRequest{Kind: api.Check}) {
		if !checked.Agree() {
			c.t.Errorf("the copies of slot %d differ: %+v", checked.Slot, checked.Copies)
		}
	}
	c.checkAgreement(status)
}

func (c *cluster) checkPages(from api.Source) {
	c.t.Helper()
	manifest, inPieces := c.web.Manifest(), false
	for _, listed := range rows[api.Listed](c, from, api.ScanRequest{Kind: api.List}) {
		want, expected := manifest[string(listed.URL)]
		delete(manifest, string(listed.URL))
		page := rows[storage.Page](c, from, api.ScanRequest{Kind: api.Get, URLs: []weburl.URL{listed.URL}})[0]
		stored := query.Decode(&page, query.Bodies(c.t.Context(), from, false), 1<<20)
		body, err := io.ReadAll(stored)
		if err := errors.Join(err, stored.Close()); err != nil || !expected || sha256.Sum256(body) != want {
			c.t.Errorf("%s is listed twice, or is not what the site serves (%v)", listed.URL, err)
		}
		inPieces = inPieces || len(page.Body) == 0
	}
	if c.pieceSize > 0 && !inPieces {
		c.t.Error("no body was stored in pieces")
	}
	if len(manifest) > 0 {
		c.t.Errorf("%d pages are not stored", len(manifest))
	}
}

// checkAgreement compares the members' histories of views and their slot tables.
func (c *cluster) checkAgreement(want api.Status) {
	c.t.Helper()
	for _, m := range c.running() {
		_, err := m.Set(c.t.Context(), api.SetRequest{}) // any order brings it up to date
		c.must(err)
		got, _ := m.Status(c.t.Context(), api.StatusRequest{Detail: true})
		if got.View == want.View && (fmt.Sprint(got.History) != fmt.Sprint(want.History) || !slices.Equal(got.Owners, want.Owners)) {
			c.t.Errorf("%s and %s disagree in view %d:\n%v\n%v", got.Node, want.Node, got.View, got.History, want.History)
		}
	}
}
