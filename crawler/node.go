package crawler

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/coordinator"
	"crawler/crawler/internal/cluster/exchange"
	"crawler/crawler/internal/cluster/iplimit"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/cluster/maintenance"
	"crawler/crawler/internal/cluster/owner"
	"crawler/crawler/internal/cluster/repair"
	"crawler/crawler/internal/cluster/replica"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/crawler/internal/crawl/visit"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/health"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/peer"
	"crawler/crawler/internal/server/admin"
	"crawler/gcs"
	"crawler/gcs/bulk"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const copiesService = "copies"

// Node is a running member of a group. Its Controls answer for the whole group.
type Node struct {
	api.Controls

	options Options
	log     *slog.Logger
	claim   *folder.Claim
	note    folder.Note
	rebuilt bool // its store may have lost records

	group         *gcs.Group
	ledger        *ledger.Ledger
	store         *storage.Store
	lists         lists.Store
	peers         *peer.Client
	replicator    *replica.Replicator
	pool          *visit.Pool
	owner         *owner.Owner
	controls      *admin.Controls
	servers       []*peer.Server
	dashboardPort net.Listener // nil if it is off

	ctx      context.Context
	end      context.CancelCauseFunc
	parts    sync.WaitGroup
	begun    atomic.Uint64 // the revision that has what the node was started with
	ready    chan struct{}
	stopping chan struct{}
	stop     func()
	left     chan struct{}
	done     chan struct{}
	err      error
	outcome  *api.Status
}

// Start starts a node. It returns once the node is serving, which for one that
// resumes may be before the others are back.
func Start(ctx context.Context, o Options) (*Node, error) {
	claim, err := folder.Folder(o.Data).Claim()
	if err != nil {
		return nil, err
	}
	return StartIn(ctx, claim, o)
}

// StartIn is Start for a caller that has claimed the folder. The node releases it.
func StartIn(ctx context.Context, claim *folder.Claim, o Options) (*Node, error) {
	o.Data = string(claim.Folder)
	n := &Node{options: o, claim: claim, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		ready: make(chan struct{}), stopping: make(chan struct{}), left: make(chan struct{}), done: make(chan struct{})}
	n.stop = sync.OnceFunc(func() { close(n.stopping) })
	n.ctx, n.end = context.WithCancelCause(context.Background())
	err := n.enter(ctx)
	if err == nil {
		n.lists.Store, err = bulk.Open(claim.Lists(), n.group, n.log)
	}
	if err == nil {
		err = n.wire()
	}
	if err != nil {
		_ = n.close(false)
		return nil, err
	}
	go n.run()
	return n, nil
}

// wire makes the parts and sets them going, in the order in which a URL meets them.
func (n *Node) wire() error {
	g, self, o := n.group, n.group.Self(), &n.options
	n.peers = peer.NewClient(func(ctx context.Context, to gcs.NodeID) (net.Conn, error) { return g.Dial(ctx, to, peer.Service) })
	narrator := newNarrator(n.log, o.Verbose)
	frontier := scheduler.New(n.store, scheduler.Options{Workers: o.Workers, Clock: g.Clock(), Observe: narrator.observe})
	permits := iplimit.New(iplimit.Options{Self: self.ID, Ledger: n.ledger, Frontier: frontier, Peers: n.peers})
	links := exchange.New(exchange.Options{Self: self.ID, Store: n.store, Frontier: frontier, Ledger: n.ledger, Peers: n.peers, Unreachable: g.ReportUnreachable})

	var monitor *health.Monitor
	n.pool = visit.New(visit.Options{Store: n.store, Frontier: frontier, Workers: o.Workers, Lease: g.Lease, Delivered: links.Delivered, Logger: n.log,
		Spool: fetch.Spool{Dir: n.claim.Spool(), Room: func() int64 { return monitor.Room() }},
		Running: func() bool {
			begun := n.begun.Load()
			return begun != 0 && n.owner.Ruled(begun) && g.Leased() && monitor.Fit() && !n.ledger.State().Halted()
		},
		Owns: func(slot weburl.Slot, epoch storage.Epoch) bool {
			return g.Leased() && n.ledger.State().Table[slot].Epoch == epoch
		},
	})
	n.replicator = replica.Start(replica.Options{Self: self.ID, Store: n.store, Listener: g.Listen(copiesService), Unreachable: g.ReportUnreachable, Logger: n.log,
		Dial: func(ctx context.Context, to gcs.NodeID) (net.Conn, error) { return g.Dial(ctx, to, copiesService) }})
	chores := maintenance.New(maintenance.Options{Store: n.store, Frontier: frontier, Pool: n.pool, Lists: n.lists.Get, Propose: n.propose, Logger: n.log})
	n.owner = owner.New(owner.Options{Self: self, Ledger: n.ledger, Propose: n.propose, Store: n.store, Frontier: frontier, Replicator: n.replicator,
		Exchange: links, Pool: n.pool, Maintenance: chores, Lists: n.lists, Dial: o.Dial, Logger: n.log})
	monitor = health.New(health.Options{Dir: o.Data, MinFree: o.MinFree, Store: n.store, Shed: n.owner.Shed, Logger: n.log,
		Troubled: func(reason string) { g.SetUnfit(reason); n.pool.Wake() },
		Count: func(v *health.Vitals) {
			v.Open, v.Fetched, v.Received = frontier.Open(), n.pool.Fetched.Load(), n.pool.Received.Load()
			v.Retrying = narrator.retries(func(slot weburl.Slot) bool { return n.ledger.State().Table[slot].Owner == self.ID })
			v.LinksSent, v.LinkBytes = links.LinksSent.Load(), links.BytesSent.Load()
			v.Outage = n.pool.Outage()
		}})
	repairs := &repair.Repairer{Self: self, Ledger: n.ledger, Store: n.store, Frontier: frontier, Peers: n.peers, Propose: n.propose}
	n.store.HealWith(repairs.Heal)
	reads := &query.Node{Group: g, Ledger: n.ledger, Store: n.store, Peers: n.peers, Policy: frontier.Policy, Check: repairs.Check}
	controls := &admin.Controls{Node: reads, Lists: n.lists, Owner: n.owner, Monitor: monitor, StopNode: n.stop, Left: n.left}
	n.Controls, n.controls = controls, controls

	mux := http.NewServeMux()
	controls.Serve(mux)
	controls.ServePeers(mux)
	repairs.ServePeers(mux)
	mux.Handle("POST "+exchange.Path, links)
	mux.Handle("POST "+iplimit.Path, peer.Handler(permits.Lend))
	mux.Handle("POST "+owner.ReportPath, peer.Handler(func(ctx context.Context, q owner.Question) (owner.Report, error) { return n.report(ctx, self.ID, q) }))
	n.servers = append(n.servers, peer.Serve(g.Listen(peer.Service), mux, n.log))
	if n.dashboardPort != nil {
		n.serveDashboard()
	}
	if err := errors.Join(n.claim.SaveNote(n.note), n.claim.Serve()); err != nil {
		return err
	}

	for _, run := range []func(context.Context){n.pool.Run, links.Run, permits.Run, chores.Run, n.owner.Run, n.announce} {
		n.parts.Go(func() { run(n.ctx) })
	}
	n.parts.Go(func() {
		coordinator.Run(n.ctx, coordinator.Options{Group: g, Ledger: n.ledger, Propose: n.propose, Ask: n.report, Lists: n.lists, Logger: n.log})
	})
	for _, run := range []func(context.Context) error{monitor.Run, n.begin} {
		n.parts.Go(func() {
			if err := run(n.ctx); err != nil {
				n.end(err)
			}
		})
	}
	return nil
}

func (n *Node) propose(ctx context.Context, o ledger.Command) error {
	return n.group.Multicast(ctx, o.Encode())
}

func (n *Node) report(ctx context.Context, id gcs.NodeID, q owner.Question) (r owner.Report, err error) {
	if id == n.group.Self().ID {
		return n.owner.Report(q), nil
	}
	err = n.peers.Call(ctx, id, owner.ReportPath, q, &r)
	return r, err
}

// Name is the node's name in its group.
func (n *Node) Name() string { return n.group.Self().Name }

// Address is where other nodes reach this one.
func (n *Node) Address() string { return n.group.Self().Address }

// Token is the group's secret, which another node needs to be let in.
func (n *Node) Token() string { return n.options.Token }
