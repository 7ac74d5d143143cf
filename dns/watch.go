package dns

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	witnesses    = 4
	probeTimeout = 3 * time.Second
)

// ErrDown is in the error of a look-up that failed while the name server answered for no name at all.
var ErrDown = errors.New("the name server is not working")

// State is what a Resolver knows of its name server.
type State uint32

// The states.
const (
	Up     State = iota // or not known to be down
	Down                // it has worked before
	Absent              // it is down, and has never found a name
)

// State says how the name server was when it was last asked.
func (r *Resolver) State() State { return State(r.watch.state.Load()) }

// watch tells an outage of the name server from the failure of a zone, by asking it for other names.
type watch struct {
	// ask asks for a kind of record that neither the hosts file nor a cache is likely to have.
	ask   func(ctx context.Context, name string) error
	state atomic.Uint32

	mu         sync.Mutex
	found      []string // the latest names that had addresses
	answeredAt time.Time
	probedAt   time.Time
	probing    chan struct{} // closed when the probe that is under way ends
}

// answered notes an answer, with the name if it was found.
func (w *watch) answered(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answeredAt = time.Now()
	w.state.Store(uint32(Up))
	if name != "" && !slices.Contains(w.found, name) {
		w.found = append(w.found[max(0, len(w.found)+1-witnesses):], name)
	}
}

// isDown reports whether the name server is to blame for a look-up that began then and failed.
func (w *watch) isDown(ctx context.Context, began time.Time) bool {
	for ctx.Err() == nil {
		w.mu.Lock()
		known, underWay := w.answeredAt.After(began) || time.Since(w.probedAt) < time.Second, w.probing
		if !known && underWay == nil {
			w.probing = make(chan struct{})
		}
		w.mu.Unlock()
		if known {
			break
		}
		if underWay == nil {
			w.probe(ctx)
			break
		}
		select {
		case <-underWay:
		case <-ctx.Done():
		}
	}
	return State(w.state.Load()) != Up
}

// probe asks for names that have worked, and for one that only the outside world can deny.
func (w *watch) probe(ctx context.Context) {
	w.mu.Lock()
	found := slices.Clone(w.found)
	w.mu.Unlock()
	state := Absent
	if w.answersAny(ctx, append([]string{rand.Text() + ".example.com"}, found...)) {
		state = Up
	} else if slices.ContainsFunc(found, func(name string) bool { return !inHostsFile(ctx, name) }) {
		state = Down
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil {
		w.probedAt = time.Now()
		w.state.Store(uint32(state))
	}
	close(w.probing)
	w.probing = nil
}

func (w *watch) answersAny(ctx context.Context, names []string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var asking sync.WaitGroup
	var answered atomic.Bool
	for _, name := range names {
		asking.Go(func() {
			if err := w.ask(ctx, strings.TrimSuffix(name, ".")+"."); err == nil || isMissing(err) {
				answered.Store(true)
				cancel()
			}
		})
	}
	asking.Wait()
	return answered.Load()
}

func inHostsFile(ctx context.Context, name string) bool {
	offline := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}
	_, err := offline.LookupHost(ctx, name)
	return err == nil
}
