package gcs

import "slices"

// State says whether a seated member takes part in the group.
type State string

const (
	// Up members are in the view and may hold a lease.
	Up State = "up"
	// Stopped members shut down cleanly and kept their seat.
	Stopped State = "stopped"
	// Down members fell silent or were put out as useless.
	Down State = "down"

	// A joining node follows the log but is in no view yet, so a join that is
	// abandoned half-way leaves no trace.
	joining State = "joining"
)

// Member describes a seated node.
type Member struct {
	ID       NodeID
	Name     string
	Address  string
	Version  string
	Versions Versions `json:",omitzero"` // of the group, that it knows
	Boot     uint64   // grows with each run of the node
	State    State
	Reason   string // why it is Down
	Voter    bool
}

// View is the agreed state of the membership. Views with the same ID and
// Incarnation are equal on all members.
type View struct {
	ID          uint64
	Incarnation uint64   // starts at 1 and is raised by Reset
	Version     int      // the group's; see Versions
	Members     []Member // up: the coordinator, then the others by seniority
	Absent      []Member // seated but not up
}

// Coordinator returns the first member, or 0 if none is up.
func (v View) Coordinator() NodeID {
	if len(v.Members) == 0 {
		return 0
	}
	return v.Members[0].ID
}

// Find returns a seated member, whether up or absent.
func (v View) Find(id NodeID) (Member, bool) {
	if m, ok := findMember(v.Members, id); ok {
		return m, true
	}
	return findMember(v.Absent, id)
}

// Has reports whether a member is up.
func (v View) Has(id NodeID) bool {
	_, ok := findMember(v.Members, id)
	return ok
}

func (v View) equal(other View) bool {
	return v.ID == other.ID && v.Incarnation == other.Incarnation && v.Version == other.Version &&
		slices.Equal(v.Members, other.Members) && slices.Equal(v.Absent, other.Absent)
}

func (v View) clone() View {
	v.Members, v.Absent = slices.Clone(v.Members), slices.Clone(v.Absent)
	return v
}

func findMember(members []Member, id NodeID) (Member, bool) {
	for _, m := range members {
		if m.ID == id {
			return m, true
		}
	}
	return Member{}, false
}
