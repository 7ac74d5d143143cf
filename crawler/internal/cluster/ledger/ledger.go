package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"sync/atomic"

	"crawler/crawler/config"
	"crawler/gcs"
)

// Ledger is the gcs.Application that keeps the State.
type Ledger struct{ latest atomic.Pointer[revision] }

type revision struct {
	state    *State
	outdated chan struct{}
}

// New returns the ledger of a group that begins with these settings.
func New(settings config.Settings) *Ledger {
	l, s := new(Ledger), &State{Settings: settings, Sweep: Sweep{Finished: true}}
	s.restartQuota()
	l.publish(s)
	return l
}

func (l *Ledger) publish(s *State) {
	if old := l.latest.Swap(&revision{s, make(chan struct{})}); old != nil {
		close(old.outdated)
	}
}

// State is the latest state.
func (l *Ledger) State() *State { return l.latest.Load().state }

// Watch returns the latest state, and a channel that is closed when there is a later one.
func (l *Ledger) Watch() (*State, <-chan struct{}) {
	r := l.latest.Load()
	return r.state, r.outdated
}

// Await returns the first state seen that is ready.
func (l *Ledger) Await(ctx context.Context, ready func(*State) bool) (*State, error) {
	for {
		s, outdated := l.Watch()
		if ready(s) {
			return s, nil
		}
		select {
		case <-outdated:
		case <-ctx.Done():
			return s, context.Cause(ctx)
		}
	}
}

func (l *Ledger) update(change func(*State)) {
	old := l.State()
	s := *old
	s.Members = maps.Clone(s.Members)
	s.Revision++
	change(&s)
	if s.DoneAndCopied() && !old.DoneAndCopied() {
		s.Completions++
	}
	l.publish(&s)
}

// Deliver applies a Command.
func (l *Ledger) Deliver(from gcs.NodeID, message []byte) {
	var o Command
	if json.Unmarshal(message, &o) == nil { // as Check has found
		l.update(func(s *State) { s.apply(from, &o) })
	}
}

// ViewChanged applies a view.
func (l *Ledger) ViewChanged(v gcs.View) { l.update(func(s *State) { s.enter(v) }) }

// Snapshot encodes the state, with only the settings that all members know.
func (l *Ledger) Snapshot() []byte {
	s := l.State()
	version := cmp.Or(s.View.Version, math.MaxInt) // the founder's is taken before the first view
	encoded, _ := json.Marshal(struct {            // it holds nothing that JSON cannot
		*State
		Settings map[string]any
	}{s, s.Settings.KnownIn(version)})
	return encoded
}

// Restore replaces the state by a snapshot.
func (l *Ledger) Restore(snapshot []byte, v gcs.View) error {
	s := &State{Settings: config.Defaults()}
	if err := decode(snapshot, s); err != nil {
		return err
	}
	if s.Members == nil { // the first snapshot is taken before the first view
		s.enter(v)
	}
	s.View = v
	l.publish(s)
	return nil
}
