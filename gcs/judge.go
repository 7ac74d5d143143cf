package gcs

import (
	"slices"
	"time"
)

const (
	reasonSilent = "it does not answer"

	minBan = 2 * time.Second
	maxBan = 2 * time.Minute
	// After so long in good standing, a member's next ban is the shortest again.
	banMemory = 5 * time.Minute
)

// ban keeps a useless member out of the view, for twice as long each time.
type ban struct {
	reason string
	until  time.Time
	length time.Duration
}

func (b *ban) active() bool { return time.Now().Before(b.until) }

func (b *ban) impose(reason string) {
	if time.Since(b.until) > banMemory {
		b.length = 0
	}
	b.length = min(max(2*b.length, minBan), maxBan)
	b.reason, b.until = reason, leaseHorizon().Add(b.length)
}

// judge returns what the roster should say about a member.
func (c *coordinator) judge(m Member, w *watch) (next Member, deservesLease bool) {
	r := w.report
	leaseOver := c.n.awake.After(w.expires) // the clock may have jumped since, in a stall
	if !w.fresh() || r.Boot < m.Boot {
		if m.State == Up && leaseOver {
			m.State, m.Reason = Down, reasonSilent
		}
		return m, false
	}
	next = m
	next.Boot, next.Address, next.Version, next.Versions = r.Boot, r.Address, r.Version, r.Versions
	if r.Name != "" && c.n.named(r.Name) == nil {
		next.Name = r.Name
	}
	if r.Departing {
		// The leader hands over first, so that the view always starts with it.
		if m.ID != c.n.id || !c.anyOther(m.ID, c.staying) {
			next.State, next.Reason = Stopped, ""
		}
		return next, false
	}
	objection := c.objection(m, w)
	switch {
	case objection == "":
		next.State, next.Reason = Up, ""
	case m.State != Up || leaseOver || r.Boot != m.Boot:
		next.State, next.Reason = Down, objection
	}
	return next, objection == ""
}

// objection returns the reason to keep a member that is alive out of the view.
func (c *coordinator) objection(m Member, w *watch) string {
	if m.State == Up {
		if m.ID == c.n.id || !c.anyOther(m.ID, c.useful) {
			return ""
		}
		if w.report.Unfit != "" && !w.ban.active() {
			w.ban.impose(w.report.Unfit)
		}
	} else if !c.anyOther(m.ID, c.staying) {
		return ""
	}
	if w.report.Unfit == "" && w.ban.active() {
		return w.ban.reason
	}
	return w.report.Unfit
}

// staying reports whether a member is up and not known to be on its way out.
func (c *coordinator) staying(m Member) bool {
	return m.State == Up && !c.watch(m.ID).report.Departing
}

func (c *coordinator) useful(m Member) bool {
	w := c.watch(m.ID)
	return c.staying(m) && w.report.Unfit == "" && !w.ban.active()
}

func (c *coordinator) anyOther(id NodeID, is func(Member) bool) bool {
	return slices.ContainsFunc(c.n.Seats, func(s *seat) bool { return s.ID != id && is(s.Member) })
}

// weighComplaints bans one member of those that are alive but cannot talk to
// each other: the one with the most failing peers, the junior among equals, and
// never the leader.
func (c *coordinator) weighComplaints() {
	inGoodStanding := func(s *seat) bool { return s != nil && c.useful(s.Member) && c.watch(s.ID).fresh() }
	failing := map[NodeID][]string{}
	for _, s := range c.n.Seats {
		accuser := c.watch(s.ID)
		stands := func(peer *seat) bool {
			w := c.watch(peer.ID)
			return min(accuser.heard.Sub(later(accuser.accusing, w.firstHeard)), w.heard.Sub(accuser.accusing)) >= complaintGrace
		}
		for _, id := range accuser.report.Unreachable {
			if peer := c.n.find(id); inGoodStanding(s) && inGoodStanding(peer) && stands(peer) && !slices.Contains(failing[id], s.Name) {
				failing[s.ID], failing[id] = append(failing[s.ID], peer.Name), append(failing[id], s.Name)
			}
		}
	}
	var worst NodeID
	for _, s := range c.n.Seats {
		if s.ID != c.n.id && len(failing[s.ID]) >= max(1, len(failing[worst])) {
			worst = s.ID
		}
	}
	if worst != 0 {
		c.watch(worst).ban.impose("it cannot talk to " + failing[worst][0])
	}
}
