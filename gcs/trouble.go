package gcs

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// contactMemory is how long after its last greeting a peer counts as reachable.
const contactMemory = 3 * time.Second

// Trouble says why this node has no lease, or is empty if it has one.
func (g *Group) Trouble() string {
	f := g.facts.Load()
	switch {
	case g.Leased():
		return ""
	case g.ctx.Err() != nil:
		return context.Cause(g.ctx).Error()
	case f.diskTrouble != "":
		return f.diskTrouble
	case f.recovering:
		return "the group is being recovered"
	case !g.HasQuorum():
		return "no majority: " + g.lacking(f)
	case f.self.State == Down && f.self.Reason != reasonSilent:
		return "put out of the view: " + f.self.Reason
	}
	return "waiting for a lease from the coordinator"
}

// InTouch reports whether this node has reason to think that a member is running. The view
// says so while there is a majority, and otherwise stands still.
func (g *Group) InTouch(id NodeID) bool {
	f := g.facts.Load()
	if g.HasQuorum() {
		return f.view.Has(id)
	}
	c := g.book.lastContact(id)
	return id == f.self.ID || c.compatible && time.Since(c.at) <= contactMemory
}

// lacking says whom a node without a majority is waiting for.
func (g *Group) lacking(f *facts) string {
	if awaited := g.Awaited(); len(awaited) > 0 {
		return fmt.Sprintf("after a restart, waiting for %s to answer or be removed", g.list(awaited))
	}
	var missing []Member
	for _, m := range f.voters {
		if !g.InTouch(m.ID) {
			missing = append(missing, m)
		}
	}
	if len(missing) == 0 {
		return "waiting for the election of a coordinator"
	}
	return "waiting for " + g.list(missing)
}

func (g *Group) list(members []Member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Name
		if c := g.book.lastContact(m.ID); !c.at.IsZero() && !c.compatible {
			names[i] += " (which runs a release that cannot work with this one)"
		}
	}
	return strings.Join(names, ", ")
}

func (g *Group) noQuorum() error { return fmt.Errorf("%w: %s", ErrNoQuorum, g.lacking(g.facts.Load())) }

// awaitQuorum allows for an election, and no longer.
func (g *Group) awaitQuorum(ctx context.Context) error {
	deadline := time.Now().Add(leaseTime)
	if err := g.await(ctx, func(*node) bool { return g.HasQuorum() || time.Now().After(deadline) }); err != nil {
		return err
	}
	if !g.HasQuorum() {
		return g.noQuorum()
	}
	return nil
}
