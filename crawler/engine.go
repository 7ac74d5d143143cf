package crawler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/coordinator"
	"crawler/crawler/internal/cluster/exchange"
	"crawler/crawler/internal/cluster/iplimit"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/cluster/maintenance"
	"crawler/crawler/internal/cluster/owner"
	"crawler/crawler/internal/cluster/repair"
	"crawler/crawler/internal/cluster/replica"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/crawler/internal/crawl/render"
	"crawler/crawler/internal/crawl/visit"
	"crawler/crawler/internal/host/health"
	"crawler/crawler/internal/host/port"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/linkgraph"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/pages/search"
	"crawler/crawler/internal/peer"
	"crawler/crawler/internal/server/admin"
	"crawler/crawler/internal/server/dashboard"
	"crawler/gcs/bulk"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const copiesService = "copies"

// engine is the parts that crawl, copy and answer. This file only connects them.
type engine struct {
	*seat
	lists      lists.Store
	peers      *peer.Client
	frontier   *scheduler.Frontier
	replicator *replica.Replicator
	pool       *visit.Pool
	owner      *owner.Owner
	monitor    *health.Monitor
	links      *linkgraph.Keeper
	search     *search.Service
	controls   *admin.Controls

	peerMux *http.ServeMux          // what members and commands call
	loops   []func(context.Context) // each runs until its context ends
	servers []*peer.Server
}

// newEngine makes the parts. None fetches until the ledger has the revision that begun gives.
func newEngine(s *seat, begun func() uint64) (*engine, error) {
	files, err := bulk.Open(s.claim.Lists(), s.group, s.log)
	if err != nil {
		return nil, err
	}
	e := &engine{seat: s, lists: lists.Store{Store: files}, peers: peer.NewClient(s.dialer(peer.Service)), peerMux: http.NewServeMux()}
	e.wireCrawl(begun)
	e.wireControls()
	return e, nil
}

// wireCrawl makes the parts in the order in which a URL meets them.
func (e *engine) wireCrawl(begun func() uint64) {
	g, self, o := e.group, e.group.Self(), &e.options
	narrator := newNarrator(e.log, o.Verbose)
	e.frontier = scheduler.New(e.store, scheduler.Options{Workers: o.Workers, Clock: g.Clock(), Observe: narrator.observe})
	ipLimit := iplimit.New(iplimit.Options{Self: self.ID, Ledger: e.ledger, Frontier: e.frontier, Peers: e.peers})
	links := exchange.New(exchange.Options{Self: self.ID, Store: e.store, Frontier: e.frontier, Ledger: e.ledger, Peers: e.peers, Unreachable: g.ReportUnreachable})
	e.pool = visit.New(visit.Options{Store: e.store, Frontier: e.frontier, Workers: o.Workers, Lease: g.Lease, Delivered: links.Delivered, Logger: e.log,
		Spool: fetch.Spool{Dir: e.claim.Spool(), Room: func() int64 { return e.monitor.Room() }},
		Running: func() bool {
			revision := begun()
			return revision != 0 && e.owner.Ruled(revision) && g.Leased() && e.monitor.Fit() && !e.ledger.State().Halted()
		},
		Owns: func(slot weburl.Slot, epoch storage.Epoch) bool {
			return g.Leased() && e.ledger.State().Table[slot].Epoch == epoch
		},
	})
	subresources := exchange.Subresources{Exchange: links, Pool: e.pool}
	renderer := &visit.Renderer{Pool: e.pool, Browser: render.New(o.Browser, fmt.Sprint(self.ID)), Subresource: subresources.Get,
		Round: func() uint64 { return e.ledger.State().Sweep.Number + e.ledger.State().Rules }}
	e.replicator = replica.Start(replica.Options{Self: self.ID, Store: e.store, Listener: g.Listen(copiesService), Dial: e.dialer(copiesService),
		Unreachable: g.ReportUnreachable, Logger: e.log})
	upkeep := maintenance.New(maintenance.Options{Store: e.store, Frontier: e.frontier, Pool: e.pool, Lists: e.lists.Get, Propose: e.propose, Logger: e.log})
	e.owner = owner.New(owner.Options{Self: self, Ledger: e.ledger, Propose: e.propose, Store: e.store, Frontier: e.frontier, Replicator: e.replicator,
		Exchange: links, Pool: e.pool, Maintenance: upkeep, Lists: e.lists, DerivedSize: e.claim.DerivedSize, Dial: o.Dial, Logger: e.log})
	e.monitor = health.New(health.Options{Dir: o.Data, MinFree: o.MinFree, Store: e.store, Shed: e.owner.Shed, Logger: e.log,
		Troubled: func(reason string) { g.SetUnfit(reason); e.pool.Wake() },
		Count: func(v *health.Vitals) {
			v.Open, v.Fetched, v.Received = e.frontier.Open(), e.pool.Fetched.Load(), e.pool.Received.Load()
			v.Retrying = narrator.retries(func(slot weburl.Slot) bool { return e.ledger.State().Table[slot].Owner == self.ID })
			v.LinksSent, v.LinkBytes = links.LinksSent.Load(), links.BytesSent.Load()
			v.Outage = e.pool.Outage()
			if v.Outage == "" && e.ledger.State().Settings.Render.Wanted() {
				v.Outage = renderer.Outage()
			}
		}})
	reports := peer.NewQuestion(e.peerMux, "/peer/report", e.peers, self.ID, e.owner.Report)
	coordinate := func(ctx context.Context) {
		coordinator.Run(ctx, coordinator.Options{Group: g, Ledger: e.ledger, Propose: e.propose, Reports: reports, Lists: e.lists, Logger: e.log})
	}

	e.peerMux.Handle("POST "+exchange.Path, links)
	e.peerMux.Handle("POST "+iplimit.Path, peer.Handler(ipLimit.Lend))
	subresources.ServePeers(e.peerMux)
	e.loops = append(e.loops, e.pool.Run, renderer.Run, links.Run, ipLimit.Run, upkeep.Run, e.owner.Run, coordinate, e.announce)
}

// wireControls makes the parts that answer users.
func (e *engine) wireControls() {
	repairs := &repair.Repairer{Self: e.group.Self(), Ledger: e.ledger, Store: e.store, Frontier: e.frontier, Peers: e.peers, Propose: e.propose}
	e.store.HealWith(repairs.Heal)
	e.links = linkgraph.Keep(e.claim.Derived(linkgraph.Name), e.feed())
	reads := &query.Node{Group: e.group, Ledger: e.ledger, Store: e.store, Peers: e.peers, Links: e.links, Locate: e.lists.Get, Policy: e.frontier.Policy, Check: repairs.Check}
	_, indexGiven := e.options.Changes["index"]
	e.search = search.New(e.peerMux, search.Options{Group: e.group, Ledger: e.ledger, Peers: e.peers, Folder: e.claim.Folder, Feed: e.feed(), Decided: indexGiven,
		TurnOn: func(ctx context.Context) error {
			_, err := e.controls.Set(ctx, api.SetRequest{Changes: config.Changes{"index": {"on"}}})
			return err
		}})
	e.loops = append(e.loops, e.search.Run)
	e.controls = &admin.Controls{Node: reads, Service: e.search, Lists: e.lists, Owner: e.owner, Monitor: e.monitor}

	if e.dashboardPort != nil {
		e.controls.Dashboard = e.dashboardPort.Addr().String()
	}
	repairs.ServePeers(e.peerMux)
	e.controls.ServePeers(e.peerMux)
	e.controls.Serve(e.peerMux)
}

// feed says how a derived index follows this node's store.
func (e *engine) feed() feed.Options {
	self := e.group.Self().ID
	return feed.Options{Store: e.store, Logger: e.log, Busy: func() bool { return e.frontier.Open() > 0 },
		Owned: func(slot weburl.Slot) storage.Epoch {
			if entry := &e.ledger.State().Table[slot]; entry.Owner == self {
				return entry.Epoch
			}
			return 0
		}}
}

// serve begins to answer members, commands and browsers, and says in the folder where.
func (e *engine) serve(ctx context.Context, ready <-chan struct{}) error {
	e.servers = append(e.servers, peer.Serve(e.group.Listen(peer.Service), e.peerMux, e.log))
	if e.dashboardPort != nil {
		name, _, _ := net.SplitHostPort(e.options.Dashboard)
		key := dashboard.Key(e.options.Token, e.group.ID())
		handler := dashboard.New(ctx, dashboard.Options{Controls: e.controls, Begun: ready, Key: key, Name: name, Pprof: e.options.Pprof})
		e.servers = append(e.servers, peer.Serve(e.dashboardPort, handler, e.log))
		e.note.Dashboard = dashboard.Link(port.Local(e.dashboardPort.Addr()), key)
	}
	if e.options.Idle {
		return nil
	}
	return errors.Join(e.claim.SaveNote(e.note), e.claim.Serve())
}

// close ends the parts, whose loops must have been told to end. Open calls get the time of grace.
func (e *engine) close(grace time.Duration, loops *sync.WaitGroup) {
	for _, server := range e.servers {
		server.Close(grace)
	}
	loops.Wait()
	e.replicator.Close()
	e.peers.Close()
	e.lists.Close()
}
