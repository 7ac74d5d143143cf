package exchange

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/crawl/visit"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/peer"
	"crawler/storage"
)

const subresourcePath = "/peer/subresource"

// Subresources gets what a page in the browser asks for from the node that owns it, so that no other visits its host.
type Subresources struct {
	*Exchange
	Pool *visit.Pool
}

// ServePeers adds what other members call.
func (s Subresources) ServePeers(mux *http.ServeMux) {
	mux.Handle("POST "+subresourcePath, peer.Handler(s.own))
}

// Get is [visit.Pool.Subresource] on the link's owner. It follows the slot from node to node until ctx ends.
func (s Subresources) Get(ctx context.Context, l storage.Link) (found visit.Subresource, err error) {
	for {
		found, err = s.fromOwner(ctx, l)
		if err == nil {
			return found, nil
		}
		if !sleep.For(ctx, retryGap) {
			return visit.Subresource{}, ctx.Err()
		}
	}
}

func (s Subresources) fromOwner(ctx context.Context, l storage.Link) (found visit.Subresource, err error) {
	slot := l.URL.Slot()
	owner := s.Ledger.State().Table[slot].Owner
	if owner == s.Self {
		return s.own(ctx, l)
	}
	// The wait has no limit, so it must not outlast an owner that has fallen silent.
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		_, _ = s.Ledger.Await(ctx, func(state *ledger.State) bool { return state.Table[slot].Owner != owner })
		cancel()
	})
	err = s.Peers.Call(ctx, owner, subresourcePath, l, &found)
	return found, err
}

var errUnswept = errors.New("a recrawl has yet to queue the slot's URLs")

func (s Subresources) own(ctx context.Context, l storage.Link) (visit.Subresource, error) {
	if s.Store.Summary(l.URL.Slot()).Swept < s.Ledger.State().Sweep.Number {
		return visit.Subresource{}, errUnswept
	}
	return s.Pool.Subresource(ctx, l)
}
