package gcs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"golang.org/x/sync/errgroup"

	"crawler/gcs/transport"
)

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

// Precheck returns an error if this program's version cannot resume a folder. It writes nothing,
// so an application can call it before it migrates its own files. A folder from before
// groups had versions is refused while any member still runs that release.
func Precheck(ctx context.Context, o Options, hints []string) error {
	f, err := loadFolder(o.Dir, nil)
	if err != nil {
		return err
	}
	if f.identity.Format != unversionedFormat {
		return o.Versions.Check(f.state.Version)
	}
	endpoint, err := transport.NewEndpoint(o.Network, o.Token)
	if err != nil {
		return err
	}
	addresses := slices.Clone(hints)
	for _, s := range f.state.Seats {
		if s.ID != f.identity.Node {
			addresses = append(addresses, s.Address)
		}
	}
	calls, ctx := errgroup.WithContext(ctx)
	for _, address := range addresses {
		calls.Go(func() error {
			// Calling as no node in particular leaves no trace on the one that answers.
			hello := &transport.Header{Wire: transport.WireVersion, Versions: o.Versions, Service: serviceProbe}
			var reply greeting
			conn, err := endpoint.Connect(ctx, address, func(net.Conn) transport.Greeting { return hello }, &reply)
			if conn != nil {
				conn.NetConn().Close()
			}
			if reply.Group == f.identity.Group && errors.Is(err, ErrUnversioned) {
				return fmt.Errorf("%s is left as it was, because in its group %w", o.Dir, err)
			}
			return nil
		})
	}
	return calls.Wait()
}
