package gcs

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Reports that a peer is unreachable go to the coordinator once there have been
// enough of them, for long enough, without a long pause.
const (
	complaintCount = 3
	complaintSpan  = 3 * time.Second
	complaintPause = 6 * time.Second
	// The coordinator acts on a complaint only after it has heard from both nodes for this long. So a
	// complaint about a peer that has just died or restarted puts no healthy member out of the view.
	complaintGrace = 400 * time.Millisecond
)

// SetUnfit declares this node useless for a reason such as a full disk, or
// healthy again if the reason is empty. An unfit node is put out of the view if
// a healthy one is up, and let back after a pause that grows with each time.
func (g *Group) SetUnfit(reason string) {
	g.health.mu.Lock()
	defer g.health.mu.Unlock()
	g.health.unfit = reason
}

// ReportUnreachable says that the application failed to reach a member of the
// view. If it keeps saying so for some seconds, one of the two is put out of the
// view for a time that grows with each occasion.
func (g *Group) ReportUnreachable(peer NodeID) {
	if f := g.loop.facts(); peer != f.self.ID && f.view.Has(peer) && g.Leased() {
		g.health.complain(peer)
	}
}

// health is what the application has said about this node and its peers.
type health struct {
	mu         sync.Mutex
	unfit      string
	complaints map[NodeID]complaint
}

type complaint struct {
	first, last time.Time
	count       int
}

func (h *health) complain(peer NodeID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	c := h.complaints[peer]
	if now.Sub(c.last) > complaintPause {
		c = complaint{first: now}
	}
	c.last = now
	c.count++
	if h.complaints == nil {
		h.complaints = map[NodeID]complaint{}
	}
	h.complaints[peer] = c
}

func (h *health) report() (unfit string, unreachable []NodeID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for peer, c := range h.complaints {
		if c.count >= complaintCount && c.last.Sub(c.first) >= complaintSpan && time.Since(c.last) < freshness {
			unreachable = append(unreachable, peer)
		}
	}
	slices.Sort(unreachable)
	return h.unfit, unreachable
}

// dropExplained drops the complaints that a new view explains: those about peers that
// went down, restarted or moved.
func (h *health) dropExplained(before, after View) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.complaints, func(peer NodeID, _ complaint) bool {
		was, _ := before.Find(peer)
		is, _ := after.Find(peer)
		return is.State != Up || is.Boot != was.Boot || is.Address != was.Address
	})
}
