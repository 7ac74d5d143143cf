package search

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/pages/search/index"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

const (
	countPath    = "/peer/search/count"
	rankPath     = "/peer/search/rank"
	describePath = "/peer/search/describe"
	linksPath    = "/peer/search/links"
)

func (n *Service) serveShard(mux *http.ServeMux) {
	mux.Handle("POST "+countPath, peer.Handler(n.countOwn))
	mux.Handle("POST "+rankPath, peer.Handler(own(n, (*shard).rank)))
	mux.Handle("POST "+describePath, peer.Handler(own(n, (*shard).describe)))
	mux.Handle("POST "+linksPath, peer.RowHandler(func(ctx context.Context, q question, emit func(peer.Row) error) error {
		return remote{n, n.options.Group.Self().ID}.links(ctx, q, func(batch []index.LinkCount) error { return emit(peer.Row{Data: encodeLinks(batch)}) })
	}))
}

var errNoShard = errors.New("a node's index is not open")

// own makes a method of the shard one of the node, which may have none.
func own[Answer any](n *Service, method func(*shard, context.Context, question) (Answer, error)) func(context.Context, question) (Answer, error) {
	return func(ctx context.Context, q question) (none Answer, _ error) {
		s := n.shard.Load()
		if s == nil {
			return none, errNoShard
		}
		return method(s, ctx, q)
	}
}

// countOwn asks a search to wait while the index is being opened, which takes a pass over its files.
func (n *Service) countOwn(ctx context.Context, q question) (counted, error) {
	c, err := own(n, (*shard).count)(ctx, q)
	if !errors.Is(err, errNoShard) {
		return c, err
	}
	if failure := n.failure.Load(); failure != nil && *failure != nil {
		return c, fmt.Errorf("%s cannot open its index: %w", n.options.Group.Self().Name, *failure)
	}
	return counted{Behind: q.Slots}, nil
}

// remote is a member's shard, as this node reaches it. That may be its own.
type remote struct {
	*Service
	id gcs.NodeID
}

func (r remote) isSelf() bool { return r.id == r.options.Group.Self().ID }

// whileUp returns a context that ends when the member leaves the view, or this node loses touch with
// the group. A frozen node would otherwise hold a call for ever.
func (r remote) whileUp(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.options.Group.Lease(), cancel)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		_, _ = r.options.Ledger.Await(ctx, func(s *ledger.State) bool { return !s.View.Has(r.id) })
		cancel()
	}()
	return ctx, func() { stop(); cancel(); <-watched }
}

// call reaches what a member serves at a path. Local is what this node serves there.
func call[In, Out any](ctx context.Context, r remote, path string, in In, local func(context.Context, In) (Out, error)) (out Out, err error) {
	if r.isSelf() {
		return local(ctx, in)
	}
	ctx, done := r.whileUp(ctx)
	defer done()
	err = r.options.Peers.Call(ctx, r.id, path, in, &out)
	return out, r.explain(ctx, err)
}

func (r remote) explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s cannot be reached", r.options.Ledger.State().Name(r.id))
	}
	return err
}

func (r remote) count(ctx context.Context, q question) (counted, error) {
	return call(ctx, r, countPath, q, r.countOwn)
}

func (r remote) rank(ctx context.Context, q question) (index.Ranking, error) {
	return call(ctx, r, rankPath, q, own(r.Service, (*shard).rank))
}

func (r remote) describe(ctx context.Context, q question) (map[weburl.URL]index.Snippet, error) {
	return call(ctx, r, describePath, q, own(r.Service, (*shard).describe))
}

func (r remote) links(ctx context.Context, q question, emit func([]index.LinkCount) error) error {
	if r.isSelf() {
		s := r.shard.Load()
		if s == nil {
			return errNoShard
		}
		return s.links(ctx, q, emit)
	}
	ctx, done := r.whileUp(ctx)
	defer done()
	return r.options.Peers.Rows(ctx, r.id, linksPath, q, func(row peer.Row) error {
		batch, err := decodeLinks(row.Data)
		if err != nil {
			return err
		}
		return emit(batch)
	})
}

func encodeLinks(batch []index.LinkCount) []byte {
	var w codec.Writer
	for _, link := range batch {
		w.Uint(uint64(link.To))
		w.String(link.Text)
		w.Int(link.Pages)
	}
	return w.B
}

func decodeLinks(data []byte) (batch []index.LinkCount, _ error) {
	r := codec.Reader{B: data}
	for r.More() {
		batch = append(batch, index.LinkCount{Link: index.Link{To: index.Key(r.Uint()), Text: r.String()}, Pages: r.Int()})
	}
	return batch, r.Err
}
