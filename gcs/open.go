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
	return open(o, nil, func(g *Group, f folder) error {
		if f.papers.Node != 0 && f.papers.Ended == nil && !f.unfinished() {
			return fmt.Errorf("%s belongs to a group already; resume it or use another folder", o.Dir)
		}
		g.papers = papers{Group: rand.Text(), Node: randomID()}.forNextRun(nil)
		address, _ := g.book.ownAddress()
		founder := Member{
			ID: g.papers.Node, Name: cmp.Or(o.Name, hostName()), Address: address, Version: o.Version,
			Versions: o.Versions, Boot: g.papers.Boot, State: Up,
		}
		first := incarnation{Number: 1}
		empty := machine{roster: roster{Incarnation: first}, app: app, conf: &pb.ConfState{}, index: 1, term: 1}
		im := imageAt(empty.snapshot()).concluded(command{Kind: cmdReform, Incarnation: first, Member: founder})
		return g.start(f.papers, im, true, app)
	})
}

// Resume runs the node of a folder that is a member already. It returns after
// the local replay, without waiting for the others. Hints are further addresses
// at which to look for them.
func Resume(o Options, hints []string, app Application) (*Group, error) {
	return open(o, hints, func(g *Group, f folder) error {
		switch holder := f.state.named(o.Name); {
		case f.papers.Node == 0 || f.unfinished():
			return fmt.Errorf("%s: %w", o.Dir, ErrNoGroup)
		case f.papers.Ended != nil:
			return f.papers.Ended
		case holder != nil && holder.ID != f.papers.Node:
			return nameTaken(o.Name)
		}
		return g.resume(f, app)
	})
}

// open reads the folder, which may be empty, and leaves it to begin to start the node.
func open(o Options, hints []string, begin func(*Group, folder) error) (*Group, error) {
	g, err := newGroup(o, hints)
	if err != nil {
		return nil, err
	}
	f, err := loadFolder(o.Dir, nil)
	if err == nil || errors.Is(err, ErrNoGroup) {
		err = begin(g, f)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Group) resume(f folder, app Application) error {
	if f.papers.Protocol != g.options.Protocol && f.papers.Format != unversionedFormat {
		return fmt.Errorf("%w: %s was written with %q and this program speaks %q; use the version that wrote it",
			ErrProtocol, g.options.Dir, f.papers.Protocol, g.options.Protocol)
	}
	g.papers = f.papers.forNextRun(f.runs())
	g.clock.start(f.papers.Clock)
	return g.start(f.papers, f.image, false, app)
}

// start takes over a folder that had the papers seen, and runs the node from an
// image. One that is new to the folder replaces its content.
func (g *Group) start(seen papers, im image, isNew bool, app Application) (err error) {
	n := newNode(g, app)
	if err := n.replay(im); err != nil {
		return err
	}
	if err := n.fits(); err != nil {
		return err
	}
	g.store, err = openStore(g.options.Dir, seen, g.options.NoSync)
	if err != nil {
		return err
	}
	var first change
	if isNew {
		first = im.asChange()
	}
	g.papers.Format, g.papers.Protocol = fileFormat, g.options.Protocol
	first.papers = &g.papers
	if err := g.store.write(first); err != nil {
		return err
	}
	n.awaitWitnesses(im)
	if err := n.startRaft(im); err != nil {
		return err
	}
	g.workers.Go(func() { n.disk.serve(g.ctx, g.store.write) })
	g.workers.Go(g.keepProbing)
	g.workers.Go(g.followRecoveries)
	g.workers.Go(n.run)
	close(g.started)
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
