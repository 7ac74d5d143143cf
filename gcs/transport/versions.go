package transport

import "fmt"

// Versions are the versions of a group in which a program can work. The group's version
// is the highest that every seated member knows, and never falls. Members send and store
// only what that version has, so they can be upgraded one by one.
//
// Programs from before groups had versions announce none, which reads as zero.
type Versions struct{ Min, Max int }

func (v Versions) String() string {
	if v.Min == v.Max {
		return fmt.Sprint("version ", v.Max)
	}
	return fmt.Sprintf("versions %d to %d", v.Min, v.Max)
}

// Overlap reports whether two programs know a version in common.
func (v Versions) Overlap(other Versions) bool { return v.Min <= other.Max && other.Min <= v.Max }

// Check says why a program cannot work in a group of the given version.
// A group that has no version yet is given the oldest that the program knows.
func (v Versions) Check(group int) error {
	switch {
	case group > v.Max:
		return fmt.Errorf("%w: the group is at version %d, and this program knows %v; upgrade it", ErrVersion, group, v)
	case group != 0 && group < v.Min:
		return fmt.Errorf("%w: the group is at version %d, and this program knows %v; first upgrade all members to a release that knows both", ErrVersion, group, v)
	}
	return nil
}

// mismatch says why this program cannot talk to the node at an address.
func (v Versions) mismatch(address string, theirs Versions) error {
	if theirs.Max == 0 {
		return fmt.Errorf("the node at %s %w", address, ErrUnversioned)
	}
	return fmt.Errorf("%w: the node at %s knows %v, and this program %v; upgrade the older of the two", ErrVersion, address, theirs, v)
}
