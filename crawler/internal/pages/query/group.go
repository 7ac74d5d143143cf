package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
	"crawler/scheduler/weburl"
)

const (
	retryGap = 100 * time.Millisecond
	// patience outlasts a failover.
	patience = 10 * time.Second
)

// gathering is a scan of the group in progress.
type gathering struct {
	node    *Node
	request api.ScanRequest
	emit    api.Emit
	turn    chan struct{} // held to emit, and to use what follows

	left, asked weburl.SlotSet
	after       map[weburl.Slot]string
	heard       time.Time
	failure     error // of emit
}

// stream is one node's part of a gathering.
type stream struct {
	to     gcs.NodeID
	slots  weburl.SlotSet
	cancel context.CancelFunc
	err    error
}

// Scan asks the owner of each slot, and asks again for what is left when owners change.
func (n *Node) Scan(ctx context.Context, r api.ScanRequest, emit api.Emit) error {
	if err := Validate(r); err != nil {
		return err
	}
	g := &gathering{node: n, request: r, emit: emit, turn: make(chan struct{}, 1), left: r.Slots(), after: map[weburl.Slot]string{}, heard: time.Now()}
	maps.Copy(g.after, r.After)
	streams, ended := map[*stream]bool{}, make(chan *stream)
	defer func() {
		for s := range streams {
			s.cancel()
		}
		for range streams {
			<-ended
		}
	}()
	retry := time.NewTicker(retryGap)
	defer retry.Stop()
	for assign := true; ; {
		state := n.Ledger.State()
		for s := range streams {
			if !state.View.Has(s.to) && s.to != n.Group.Self().ID {
				s.cancel() // a frozen node would hold its stream for ever
			}
		}
		g.turn <- struct{}{}
		fresh, done, err := g.next(state, assign, len(streams))
		<-g.turn
		if done || err != nil {
			return err
		}
		for to, a := range fresh {
			streaming, cancel := context.WithCancel(ctx)
			s := &stream{to: to, slots: a.Slots, cancel: cancel}
			streams[s] = true
			go func() { s.err = g.ask(streaming, to, *a); ended <- s }()
		}
		select {
		case s := <-ended:
			delete(streams, s)
			s.cancel()
			if err := g.release(s); err != nil {
				return err
			}
			assign = false
		case <-retry.C:
			assign = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// next decides whom to ask for the slots that nobody is reading.
func (g *gathering) next(state *ledger.State, assign bool, streams int) (fresh map[gcs.NodeID]*assignment, done bool, err error) {
	if g.failure != nil || g.left.Empty() || !assign {
		return nil, g.left.Empty(), g.failure
	}
	following := g.request.Kind == api.Follow
	if silence := time.Since(g.heard); streams == 0 && !following {
		switch trouble := g.node.Group.Trouble(); {
		case g.request.Partial && silence > patience:
			return nil, true, nil
		case !g.request.Partial && (silence > patience || trouble != "" && silence > patience/2):
			return nil, false, fmt.Errorf("the group cannot answer in full (%s): see `crawler status`, or pass --partial", cmp.Or(trouble, "a member does not reply"))
		}
	}
	fresh = map[gcs.NodeID]*assignment{}
	missing := map[gcs.NodeID]int{}
	for slot := range g.left.All() {
		switch to := g.readerOf(state, slot); {
		case g.asked.Has(slot):
		case to != 0:
			if fresh[to] == nil {
				fresh[to] = &assignment{Request: g.request}
				fresh[to].Request.After = map[weburl.Slot]string{}
			}
			fresh[to].Slots.Add(slot)
			if g.after[slot] != "" {
				fresh[to].Request.After[slot] = g.after[slot]
			}
			g.asked.Add(slot)
		case g.request.Partial && !following:
			g.left.Remove(slot)
		default:
			missing[state.Table[slot].Owner]++
		}
	}
	if len(missing) > 0 && !following {
		return nil, false, missingError(state, missing, "start it")
	}
	return fresh, g.left.Empty(), nil
}

// readerOf is the slot's owner, or for a partial answer the best copy that may be reached.
func (g *gathering) readerOf(state *ledger.State, slot weburl.Slot) gcs.NodeID {
	e, self := &state.Table[slot], g.node.Group.Self().ID
	if g.request.Partial && !g.node.Group.Leased() && e.Keeps(self) {
		return self
	}
	for _, id := range e.Readers(true) {
		if state.View.Has(id) && (id == e.Owner || g.request.Partial && e.Keeps(id)) {
			return id
		}
	}
	return 0
}

func missingError(state *ledger.State, missing map[gcs.NodeID]int, remedy string) error {
	var names []string
	slots := 0
	for id, n := range missing {
		names, slots = append(names, state.Name(id)), slots+n
	}
	slices.Sort(names)
	return fmt.Errorf("the answer would lack %d of the %d slots, which are kept on %s: %s, or pass --partial", slots, weburl.Slots, strings.Join(names, " and "), remedy)
}

func (g *gathering) ask(ctx context.Context, to gcs.NodeID, a assignment) error {
	if to == g.node.Group.Self().ID {
		if err := g.node.scanOwn(ctx, a, g.take); err != nil && ctx.Err() == nil {
			return &peer.Refusal{Message: err.Error()}
		}
		return nil
	}
	return g.node.Peers.Rows(ctx, to, slotsPath, a, func(row peer.Row) error { return g.take(api.Row(row)) })
}

func (g *gathering) take(row api.Row) error {
	g.turn <- struct{}{}
	defer func() { <-g.turn }()
	if g.failure != nil {
		return g.failure
	}
	if row.End {
		g.left.Remove(row.Slot)
	} else {
		g.after[row.Slot] = row.Key
	}
	g.failure = g.emit(row)
	g.heard = time.Now()
	return g.failure
}

// release frees the slots of a stream that has ended. An error that its node gave ends the scan.
func (g *gathering) release(s *stream) error {
	g.turn <- struct{}{}
	defer func() { <-g.turn }()
	for slot := range s.slots.All() {
		g.asked.Remove(slot)
	}
	if errors.Is(s.err, api.ErrCutShort) {
		g.heard = time.Now() // it was at work until now, and the failover starts here
	}
	var refusal *peer.Refusal
	if g.failure == nil && errors.As(s.err, &refusal) {
		return errors.New(refusal.Message)
	}
	return g.failure
}
