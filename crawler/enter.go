package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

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
		o.Token, _ = folder.Token("", n.claim.Folder)
		o.Token = cmp.Or(o.Token, gcs.NewToken())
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
	group, err := n.groupOptions()
	if err != nil {
		return err
	}
	n.ledger = ledger.New(settings)
	switch {
	case member:
		n.group, err = gcs.Resume(group, slices.Concat(port.WithDefault(o.Join), o.Hints), n.ledger)
	case len(o.Join) > 0:
		n.group, err = gcs.Join(ctx, group, slices.Concat(port.WithDefault(o.Join), o.Hints), n.ledger)
	default:
		n.group, err = gcs.Create(group, n.ledger)
	}
	if err != nil {
		return explain(err, o.Data)
	}
	if !member {
		n.note.Changes, n.note.Joined, n.joined = o.Changes, o.Join, len(o.Join) > 0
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

func (n *Node) groupOptions() (gcs.Options, error) {
	o := &n.options
	listen := func(address string) (net.Listener, error) { return net.Listen("tcp", address) }
	if o.Network != nil {
		listen = o.Network.Listen
	}
	listener, err := port.Listen(listen, o.Listen, o.Listen == config.DefaultNode().Listen, n.note.Address)
	if err != nil {
		return gcs.Options{}, fmt.Errorf("cannot listen on %s (%w): choose another address with --listen", o.Listen, err)
	}
	request, _ := json.Marshal(o.Changes) // only strings
	return gcs.Options{Dir: o.Data, Token: o.Token, Name: o.Name, Listener: listener, Advertise: port.WithPortOf(o.Advertise, listener.Addr()),
		Version: config.Version, Protocol: protocol, Network: o.Network, Logger: n.log, NoSync: o.NoSync, Admit: n.admit, Request: request}, nil
}

// admit turns away a joiner that was given other settings than the group's.
func (n *Node) admit(request []byte) error {
	var changes config.Changes
	if err := json.Unmarshal(request, &changes); err != nil {
		return err
	}
	if differences := n.ledger.State().Settings.Differences(changes); len(differences) > 0 {
		return fmt.Errorf("%s: join without that setting, or change the group's with `crawler set`", strings.Join(differences, "; "))
	}
	return nil
}

// explain adds what to do to the error that ends a membership.
func explain(err error, data string) error {
	if errors.Is(err, gcs.ErrSuperseded) || errors.Is(err, gcs.ErrRemoved) {
		return fmt.Errorf("%w, so it crawls nothing: delete the folder %s, and join again with --join", err, data)
	}
	return err
}
