package gcs

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"

	pb "go.etcd.io/raft/v3/raftpb"
)

// Create founds a group of one. The application's present state becomes the
// group's first snapshot.
func Create(o Options, app Application) (*Group, error) {
	return open(o, nil, app, func(s startup) error {
		if s.folder.isMember() && !s.folder.unfinished() {
			return fmt.Errorf("%s belongs to a group already; resume it or use another folder", o.Dir)
		}
		id := identity{Group: rand.Text(), Node: randomID()}.forNextRun(nil)
		founder := Member{
			ID: id.Node, Name: cmp.Or(o.Name, hostName()), Address: s.group.Self().Address, Version: o.Version,
			Versions: o.Versions, Boot: id.Boot, State: Up,
		}
		first := incarnation{Number: 1}
		empty := machine{roster: roster{Incarnation: first}, app: app, conf: &pb.ConfState{}, index: 1, term: 1}
		return s.start(id, imageAt(empty.snapshot()).commitWith(command{Kind: cmdReform, Incarnation: first, Member: founder}))
	})
}

// Resume runs the node of a folder that is a member already. It returns after
// the local replay, without waiting for the others. Hints are further addresses
// at which to look for them.
func Resume(o Options, hints []string, app Application) (*Group, error) {
	return open(o, hints, app, func(s startup) error {
		switch id, holder := s.folder.identity, s.folder.state.named(o.Name); {
		case id.Node == 0 || s.folder.unfinished():
			return fmt.Errorf("%s: %w", o.Dir, ErrNoGroup)
		case id.Ended != nil:
			return id.Ended
		case holder != nil && holder.ID != id.Node:
			return nameTaken(o.Name)
		}
		return s.resume()
	})
}

// startup is a group whose port is open, and whose node is yet to run.
type startup struct {
	group  *Group
	folder *folder // as it was found; it may be empty
	app    Application
}

// open reads the folder, and calls begin to start the node.
func open(o Options, hints []string, app Application, begin func(startup) error) (*Group, error) {
	g, err := newGroup(o, hints)
	if err != nil {
		return nil, err
	}
	f, err := loadFolder(o.Dir, nil)
	if err == nil || errors.Is(err, ErrNoGroup) {
		err = begin(startup{g, &f, app})
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (s startup) resume() error {
	id, o := s.folder.identity, &s.group.options
	if id.Protocol != o.Protocol && id.Format != unversionedFormat {
		return fmt.Errorf("%w: %s was written with %q and this program speaks %q; use the version that wrote it", ErrProtocol, o.Dir, id.Protocol, o.Protocol)
	}
	s.group.clock.start(id.Clock)
	return s.start(id.forNextRun(s.folder.runs()), s.folder.image)
}

// start runs the node from an image. If the identity is new to the folder, the image replaces the folder's content.
func (s startup) start(id identity, im image) (err error) {
	g := s.group
	id.Format, id.Protocol = fileFormat, g.options.Protocol
	n := newNode(g, id, s.app)
	if err := n.replay(im); err != nil {
		return err
	}
	if err := n.checkRoster(); err != nil {
		return err
	}
	n.store, err = openStore(g.options.Dir, s.folder.identity, g.options.NoSync)
	if err != nil {
		return err
	}
	g.node = n
	var first change
	if id.Node != s.folder.identity.Node {
		first = im.asChange()
	}
	first.identity = &id
	if err := n.store.write(first); err != nil {
		return err
	}
	n.awaitWitnesses(im)
	if err := n.startRaft(im); err != nil {
		return err
	}
	g.loop.workers.Go(func() { n.disk.serve(g.loop.ctx, n.store.write) })
	g.loop.workers.Go(g.prober.run)
	g.loop.workers.Go(g.recovery.follow)
	g.loop.workers.Go(n.run)
	close(g.server.started)
	return nil
}

func randomID() uint64 { return 1 + mathrand.Uint64N(1<<53-1) }

func hostName() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "node")
}

func nameTaken(name string) error {
	return fmt.Errorf("%w: a member is called %q already; choose another name or remove that member", ErrNameTaken, name)
}
