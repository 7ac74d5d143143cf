package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/port"
	"crawler/gcs"
	"crawler/storage"
)

// protocol keeps out other programs that use gcs. What changes from release to release goes by config.GroupVersions.
const protocol = "crawler"

// enter founds, joins or resumes the group, and opens the store.
func (n *Node) enter(ctx context.Context) error {
	o := &n.options
	identity, _, err := gcs.Inspect(o.Data, nil)
	member := err == nil
	switch {
	case err != nil && !errors.Is(err, gcs.ErrNoGroup):
		return err
	case identity.Left && o.Park: // its supervisor gives it the same --join as ever
		return fmt.Errorf("%w and holds no pages: to join again, delete the folder %s", gcs.ErrLeft, o.Data)
	case identity.Left && len(o.Join) == 0:
		return fmt.Errorf("the node of %s has left its group and holds no pages: join a group with --join, or delete the folder", o.Data)
	case identity.Left:
		if err := n.claim.Reset(); err != nil {
			return err
		}
		member = false
	}
	n.note, err = n.claim.Note()
	if err != nil {
		return err
	}
	if o.Token == "" {
		o.Token, err = folder.Token("", n.claim.Folder)
		if errors.Is(err, folder.ErrNoToken) {
			o.Token = gcs.NewToken()
		} else if err != nil {
			return err
		}
	}
	settings, err := config.Defaults().With(o.Changes)
	if err != nil {
		return err
	}
	peers := slices.Concat(port.WithDefault(o.Join), o.Hints)
	if member { // the replay comes first, so that the group does not wait for it
		// Opening the store may migrate it, after which there is no way back.
		if err := gcs.Precheck(ctx, n.groupOptions(), peers); err != nil {
			return err
		}
		if err := n.openStore(); err != nil {
			return err
		}
		n.rebuilt = n.store.Rebuilt() || n.claim.StoreMissed(identity.Boot)
	}
	group := n.groupOptions()
	joining := !member && len(o.Join) > 0
	if joining {
		group.Request, err = n.joinRequest()
		if err != nil {
			return err
		}
	}
	group.Listener, err = n.listen()
	if err != nil {
		return err
	}
	if err := n.listenForDashboard(); err != nil {
		return errors.Join(err, group.Listener.Close())
	}
	n.ledger = ledger.New(settings)
	switch {
	case member:
		n.group, err = gcs.Resume(group, peers, n.ledger)
	case joining:
		n.group, err = gcs.Join(ctx, group, peers, n.ledger)
	default:
		n.group, err = gcs.Create(group, n.ledger)
	}
	if err != nil {
		return explain(err, o.Data, identity.Name)
	}
	if !member {
		n.note.Changes, n.note.Joined = o.Changes, o.Join
		if err := n.openStore(); err != nil {
			return err
		}
	}
	if !n.rebuilt { // else not before the group has been told
		n.markStore()
	}
	n.note.Name, n.note.Group, n.note.Address = n.group.Self().Name, n.group.ID(), port.Local(group.Listener.Addr())
	return n.claim.SaveToken(o.Token)
}

func (n *Node) markStore() {
	if err := n.claim.MarkStore(n.group.Self().Boot); err != nil {
		n.log.Warn("cannot note this run in the store, so the next start will look through the stored pages for lost links", "cause", err)
	}
}

func (n *Node) openStore() (err error) {
	n.store, err = storage.Open(n.claim.Store(), storage.Options{NoSync: n.options.NoSync, FlushAt: n.options.FoldAt,
		PieceSize: n.options.PieceSize, SnapshotAt: n.options.SnapshotAt, Logger: n.log})
	if errors.Is(err, storage.ErrInUse) {
		return fmt.Errorf("another command is reading the folder %s: start the node when it has finished", n.options.Data)
	}
	return err
}

func (n *Node) listen() (net.Listener, error) {
	o := &n.options
	listen := port.TCP
	if o.Network != nil {
		listen = o.Network.Listen
	}
	listener, err := port.Listen(listen, o.Listen, o.Listen == config.DefaultNode().Listen, n.note.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%w): choose another address with --listen", o.Listen, err)
	}
	return listener, nil
}

func (n *Node) groupOptions() gcs.Options {
	o := &n.options
	return gcs.Options{Dir: o.Data, Token: o.Token, Name: o.Name, Advertise: o.Advertise, Version: config.Version, Protocol: protocol,
		Versions: cmp.Or(o.Versions, config.GroupVersions), Network: o.Network, Logger: n.log, NoSync: o.NoSync, Skew: o.Skew, Admit: n.admit}
}

// explain adds what to do to the error that ends a membership.
func explain(err error, data, name string) error {
	switch {
	case errors.Is(err, gcs.ErrSuperseded), errors.Is(err, gcs.ErrRemoved):
		return fmt.Errorf("%w, so it crawls nothing: delete the folder %s, and join again with --join", err, data)
	case errors.Is(err, gcs.ErrOldCopy):
		return fmt.Errorf("the folder %w, so it crawls nothing. Start the node on its current folder; or if that is lost, run `crawler remove %s` "+
			"and join again from an empty folder. To go back to a backup, stop all nodes and put back the folders of all", err, name)
	}
	return err
}
