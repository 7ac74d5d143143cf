package crawler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"crawler/crawler/config"
	"crawler/crawler/folder"
	"crawler/crawler/ledger"
	"crawler/crawler/port"
	"crawler/gcs"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// protocol names all that members must agree on. Its number rises with any change
// to the records, the messages, or the way in which the ledger follows orders.
var protocol = fmt.Sprintf("crawler 1, URL form %d", weburl.FormVersion)

// enter founds, joins or resumes the group, and opens the store.
func (n *Node) enter(ctx context.Context) error {
	o := &n.options
	identity, _, err := gcs.Inspect(o.Data, nil)
	member := err == nil
	switch {
	case err != nil && !errors.Is(err, gcs.ErrNoGroup):
		return err
	case identity.Left && len(o.Join) == 0:
		return fmt.Errorf("the node of %s has left its group and holds no pages: join a group with --join, or delete the folder", o.Data)
	case identity.Left:
		if err := n.claim.Reset(); err != nil {
			return err
		}
		member = false
	}
	if n.note, err = n.claim.Note(); err != nil {
		return err
	}
	if o.Token == "" {
		if o.Token, err = folder.Token("", n.claim.Folder); errors.Is(err, folder.ErrNoToken) {
			o.Token = gcs.NewToken()
		} else if err != nil {
			return err
		}
	}
	settings, err := config.Defaults().With(o.Changes)
	if err != nil {
		return err
	}
	if member { // the replay comes first, so that the group does not wait for it
		if err := n.openStore(); err != nil {
			return err
		}
		n.rebuilt = n.store.Rebuilt()
	}
	var request []byte
	joining := !member && len(o.Join) > 0
	if joining {
		if request, err = n.joinRequest(); err != nil {
			return err
		}
	}
	group, err := n.groupOptions(request)
	if err != nil {
		return err
	}
	if err := n.listenForDashboard(); err != nil {
		return errors.Join(err, group.Listener.Close())
	}
	n.ledger = ledger.New(settings)
	switch peers := slices.Concat(port.WithDefault(o.Join), o.Hints); {
	case member:
		n.group, err = gcs.Resume(group, peers, n.ledger)
	case joining:
		n.group, err = gcs.Join(ctx, group, peers, n.ledger)
	default:
		n.group, err = gcs.Create(group, n.ledger)
	}
	if err != nil {
		return explain(err, o.Data)
	}
	if !member {
		n.note.Changes, n.note.Joined = o.Changes, o.Join
		if err := n.openStore(); err != nil {
			return err
		}
	}
	n.note.Name, n.note.Group, n.note.Address = n.group.Self().Name, n.group.ID(), port.Local(group.Listener.Addr())
	return n.claim.SaveToken(o.Token)
}

func (n *Node) openStore() (err error) {
	n.store, err = storage.Open(n.claim.Store(), storage.Options{NoSync: n.options.NoSync, FoldAt: n.options.FoldAt, Logger: n.log})
	if errors.Is(err, storage.ErrInUse) {
		return fmt.Errorf("another command is reading the folder %s: start the node when it has finished", n.options.Data)
	}
	return err
}

func (n *Node) groupOptions(request []byte) (gcs.Options, error) {
	o := &n.options
	listen := port.TCP
	if o.Network != nil {
		listen = o.Network.Listen
	}
	listener, err := port.Listen(listen, o.Listen, o.Listen == config.DefaultNode().Listen, n.note.Address)
	if err != nil {
		return gcs.Options{}, fmt.Errorf("cannot listen on %s (%w): choose another address with --listen", o.Listen, err)
	}
	return gcs.Options{Dir: o.Data, Token: o.Token, Name: o.Name, Listener: listener, Advertise: o.Advertise,
		Version: config.Version, Protocol: protocol, Network: o.Network, Logger: n.log, NoSync: o.NoSync, Admit: n.admit, Request: request}, nil
}

// explain adds what to do to the error that ends a membership.
func explain(err error, data string) error {
	if errors.Is(err, gcs.ErrSuperseded) || errors.Is(err, gcs.ErrRemoved) {
		return fmt.Errorf("%w, so it crawls nothing: delete the folder %s, and join again with --join", err, data)
	}
	return err
}
