package gcs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"golang.org/x/sync/errgroup"
)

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

func (v Versions) overlap(other Versions) bool { return v.Min <= other.Max && other.Min <= v.Max }

// check says why a program cannot work in a group of the given version. One that has none yet takes the program's oldest.
func (v Versions) check(group int) error {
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

// raiseVersion follows a change in the seats.
func (r *roster) raiseVersion() {
	if len(r.Seats) == 0 {
		return
	}
	known, needed := r.Seats[0].Versions.Max, 0
	for _, s := range r.Seats {
		known, needed = min(known, s.Versions.Max), max(needed, s.Versions.Min)
	}
	if r.Version == 0 { // members that have announced nothing cannot connect until they are upgraded
		r.Version = needed
	}
	r.Version = max(r.Version, known)
}

// Behind lists the members that keep the group below a version.
func (v View) Behind(version int) []Member {
	return slices.DeleteFunc(slices.Concat(v.Members, v.Absent), func(m Member) bool { return m.Versions.Max >= version })
}

// Precheck says why Resume would not do for a folder, as far as that has to do with
// versions. It writes nothing, so an application can call it before it migrates its own
// files. A folder from before groups had versions is refused while a member of that time runs.
func Precheck(ctx context.Context, o Options, hints []string) error {
	f, err := loadFolder(o.Dir, nil)
	if err != nil {
		return err
	}
	if f.papers.Format != unversionedFormat {
		return o.Versions.check(f.state.Version)
	}
	config, err := tlsFromToken(o.Token)
	if err != nil {
		return err
	}
	addresses := slices.Clone(hints)
	for _, s := range f.state.Seats {
		if s.ID != f.papers.Node {
			addresses = append(addresses, s.Address)
		}
	}
	calls, ctx := errgroup.WithContext(ctx)
	for _, address := range addresses {
		calls.Go(func() error {
			// Calling as no node in particular leaves no trace on the one that answers.
			conn, reply, err := connect(ctx, o.Network, config, address, func(net.Conn) greeting {
				return greeting{Wire: wireVersion, Versions: o.Versions, Service: serviceProbe}
			})
			if conn != nil {
				conn.NetConn().Close()
			}
			if reply.Group == f.papers.Group && errors.Is(err, ErrUnversioned) {
				return fmt.Errorf("%s is left as it was, because in its group %w", o.Dir, err)
			}
			return nil
		})
	}
	return calls.Wait()
}
