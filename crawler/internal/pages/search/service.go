package search

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/search/querylog"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
	"crawler/scheduler/weburl"
)

// The folders of the index and of the query log, and the file by which a search of a stopped folder asks for the index to be kept.
const indexName, logName, wantedName = "search", "queries", "search.wanted"

const (
	// upkeepGap is the time between looks at what can wait: saving the query log, merging, and refreshing the anchors.
	upkeepGap = 2 * time.Second
	logWait   = 3 * time.Second // for a member's part of the query log
)

// Options wire a Service.
type Options struct {
	Group  *gcs.Group
	Ledger *ledger.Ledger
	Peers  *peer.Client
	Folder folder.Folder
	// TurnOn sets --index for the group. Decided says that the node was started with --index, on or off.
	TurnOn  func(context.Context) error
	Decided bool
	Feed    feed.Options // but for its Index
}

// Service searches a running group, and keeps this node's shard while --index is on.
type Service struct {
	options Options
	shard   atomic.Pointer[shard]
	failure atomic.Pointer[error] // why there is no shard, though --index is on
	copies  copies

	log      *querylog.Log
	readLog  *peer.Question[string, []api.LoggedQuery]
	clearLog *peer.Question[api.None, bool]
}

// New returns a service that answers once it is run. It adds to mux what other members call.
func New(mux *http.ServeMux, o Options) *Service {
	n, self := &Service{options: o, log: querylog.Open(o.Folder.Derived(logName))}, o.Group.Self().ID
	n.copies.group, n.copies.ledger = o.Group, o.Ledger
	n.readLog = peer.NewQuestion(mux, "/peer/search/queries", o.Peers, self, n.log.Read)
	n.clearLog = peer.NewQuestion(mux, "/peer/search/clear", o.Peers, self, func(api.None) bool { return n.log.Clear() == nil })
	n.serveShard(mux)
	return n
}

// Search implements api.Searcher, as do Queries and ClearQueries.
func (n *Service) Search(ctx context.Context, r api.SearchRequest) (api.SearchAnswer, error) {
	if err := Validate(r); err != nil {
		return api.SearchAnswer{}, &peer.Refusal{Status: http.StatusBadRequest, Message: err.Error()}
	}
	if !n.options.Ledger.State().Settings.Index {
		if err := n.options.TurnOn(ctx); err != nil {
			return api.SearchAnswer{}, fmt.Errorf("cannot turn the index on: %w", err)
		}
	}
	answer, err := search(ctx, n, r)
	if err == nil && n.options.Ledger.State().Settings.QueryLog {
		n.log.Searched(r, answer)
	}
	return answer, err
}

// Opened notes in the query log that a result was opened.
func (n *Service) Opened(_ context.Context, r api.OpenedRequest) (api.None, error) {
	if n.options.Ledger.State().Settings.QueryLog {
		n.log.Opened(r)
	}
	return api.None{}, nil
}

func (n *Service) Queries(ctx context.Context, r api.QueriesRequest) ([]api.LoggedQuery, error) {
	logs := n.readLog.Ask(ctx, r.Prefix, logWait, idsOf(n.options.Ledger.State().View.Members)...)
	return querylog.Merge(slices.Concat(slices.Collect(maps.Values(logs))...), r.Limit), ctx.Err()
}

func (n *Service) ClearQueries(ctx context.Context, _ api.None) (api.None, error) {
	state := n.options.Ledger.State()
	cleared := n.clearLog.Ask(ctx, api.None{}, logWait, idsOf(state.View.Members)...)
	for _, m := range state.Seated() {
		if !cleared[m.ID] {
			return api.None{}, fmt.Errorf("%s has not cleared its part of the query log: ask again when all members are up", m.Name)
		}
	}
	return api.None{}, nil
}

func idsOf(members []gcs.Member) (ids []gcs.NodeID) {
	for _, m := range members {
		ids = append(ids, m.ID)
	}
	return ids
}

func (n *Service) readers(partial bool) (func(weburl.Slot) []gcs.NodeID, error) {
	state := n.options.Ledger.State()
	if !state.Settings.Index {
		return nil, errors.New("the index was turned off: search again to turn it on")
	}
	return func(slot weburl.Slot) []gcs.NodeID {
		return slices.DeleteFunc(state.Table[slot].Readers(partial), func(id gcs.NodeID) bool { return !state.View.Has(id) })
	}, nil
}

func (n *Service) member(id gcs.NodeID) member { return remote{n, id} }
