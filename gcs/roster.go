package gcs

import (
	"cmp"
	"fmt"
	"slices"
)

// maxRemoved bounds the memory of former members. One that returns after so many
// later removals is ignored instead of being told.
const maxRemoved = 4096

// incarnation tells apart the histories that Reset creates. The nonce orders two
// resets that were made without knowledge of each other.
type incarnation struct{ Number, Nonce uint64 }

func (a incarnation) compare(b incarnation) int {
	return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Nonce, b.Nonce))
}

// roster is the group's own replicated state.
type roster struct {
	Incarnation incarnation
	ViewID      uint64
	Leader      NodeID
	ConfIndex   uint64 // of the last change to raft's configuration
	Seats       []*seat
	Removed     []NodeID
	Version     int    `json:",omitzero"`
	Leads       []lead `json:",omitzero"` // the latest, oldest first
}

// seat is a member and what is needed to apply its requests at most once.
type seat struct {
	Member
	Floor uint64   // requests below are finished or abandoned
	Done  []uint64 // applied requests from Floor on
}

// accept reports whether a request is new, and notes it.
func (s *seat) accept(c command) bool {
	if c.Boot != s.Boot || c.Seq < s.Floor || slices.Contains(s.Done, c.Seq) {
		return false
	}
	s.Floor = max(s.Floor, c.Floor)
	s.Done = append(slices.DeleteFunc(s.Done, func(seq uint64) bool { return seq < s.Floor }), c.Seq)
	return true
}

func (r *roster) find(id NodeID) *seat {
	for _, s := range r.Seats {
		if s.ID == id {
			return s
		}
	}
	return nil
}

func (r *roster) named(name string) *seat {
	for _, s := range r.Seats {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// admit gives a seat to a joiner, unless it insists on a member's name. One that
// gives no name only wants to know whether it still has its seat.
func (r *roster) admit(m Member, exactName bool) {
	if m.Name == "" || r.find(m.ID) != nil || slices.Contains(r.Removed, m.ID) || m.Versions.Check(r.Version) != nil {
		return
	}
	if holder := r.named(m.Name); holder != nil && exactName {
		if holder.State != joining {
			return
		}
		r.unseat(holder.ID) // most likely an earlier attempt of the same join
	}
	for base, n := m.Name, 2; r.named(m.Name) != nil; n++ {
		m.Name = fmt.Sprintf("%s-%d", base, n)
	}
	m.State = joining
	r.Seats = append(r.Seats, &seat{Member: m})
}

func (r *roster) lead(leader Member, index uint64) {
	r.Leader = leader.ID
	if leader.Boot != 0 { // entries from before groups had versions lack it
		r.Leads = append(slices.Clone(r.Leads[max(0, len(r.Leads)+1-maxLeads):]), lead{index, leader.Boot})
	}
}

// update replaces what is known about a seated member.
func (r *roster) update(m Member) {
	s := r.find(m.ID)
	if s == nil {
		return
	}
	if r.named(m.Name) != nil {
		m.Name = s.Name
	}
	if m.Boot != s.Boot {
		s.Floor, s.Done = 0, nil
	}
	m.Voter = s.Voter
	s.Member = m
}

func (r *roster) unseat(id NodeID) {
	r.Seats = slices.DeleteFunc(r.Seats, func(s *seat) bool { return s.ID == id })
	r.Removed = append(r.Removed, id)
	r.Removed = r.Removed[max(0, len(r.Removed)-maxRemoved):]
}

// reform starts an incarnation that consists of its founder and the survivors.
func (r *roster) reform(next incarnation, founder Member, survivors []NodeID) {
	for _, s := range slices.Clone(r.Seats) {
		if s.ID != founder.ID && !slices.Contains(survivors, s.ID) {
			r.unseat(s.ID)
		}
	}
	r.Removed = slices.DeleteFunc(r.Removed, func(id NodeID) bool { return id == founder.ID })
	r.admit(founder, false)
	r.update(founder)
	r.Incarnation, r.Leader = next, founder.ID
}

func (r *roster) view() View {
	v := View{ID: r.ViewID, Incarnation: r.Incarnation.Number, Version: r.Version}
	for _, s := range r.Seats {
		switch {
		case s.State == Up && s.ID == r.Leader:
			v.Members = slices.Insert(v.Members, 0, s.Member)
		case s.State == Up:
			v.Members = append(v.Members, s.Member)
		case s.State != joining:
			v.Absent = append(v.Absent, s.Member)
		}
	}
	return v
}
