package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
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

// seat is a node's place in its group: what it has on disk, and its membership.
type seat struct {
	options Options
	log     *slog.Logger
	claim   *folder.Claim
	note    folder.Note
	rebuilt bool // the store may have lost records

	group         *gcs.Group
	ledger        *ledger.Ledger
	store         *storage.Store
	dashboardPort net.Listener // nil if it is off
}

// enter founds, joins or resumes the group, and opens the store.
func (s *seat) enter(ctx context.Context, given *startup) error {
	o := &s.options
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
		if err := s.claim.Reset(); err != nil {
			return err
		}
		member = false
	}
	s.note, err = s.claim.Note()
	if err != nil {
		return err
	}
	if o.Token == "" {
		o.Token, err = folder.Token("", s.claim.Folder)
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
		if err := gcs.Precheck(ctx, s.groupOptions(), peers); err != nil {
			return err
		}
		if err := s.openStore(); err != nil {
			return err
		}
		s.rebuilt = s.store.Rebuilt() || s.claim.StoreMissed(identity.Boot)
	}
	group := s.groupOptions()
	group.Admit = given.admit
	joining := !member && len(o.Join) > 0
	if joining {
		group.Request, err = given.joinRequest()
		if err != nil {
			return err
		}
	}
	group.Listener, err = s.listen()
	if err != nil {
		return err
	}
	if err := s.listenForDashboard(); err != nil {
		return errors.Join(err, group.Listener.Close())
	}
	s.ledger = ledger.New(settings)
	switch {
	case member:
		s.group, err = gcs.Resume(group, peers, s.ledger)
	case joining:
		s.group, err = gcs.Join(ctx, group, peers, s.ledger)
	default:
		s.group, err = gcs.Create(group, s.ledger)
	}
	if err != nil {
		return explain(err, o.Data, identity.Name)
	}
	if !member {
		s.note.Changes, s.note.Joined = o.Changes, o.Join
		if err := s.openStore(); err != nil {
			return err
		}
	}
	if !s.rebuilt { // else not before the group has been told
		s.markStore()
	}
	s.note.Name, s.note.Group, s.note.Address = s.group.Self().Name, s.group.ID(), port.Local(group.Listener.Addr())
	return s.claim.SaveToken(o.Token)
}

func (s *seat) markStore() {
	if err := s.claim.MarkStore(s.group.Self().Boot); err != nil {
		s.log.Warn("cannot note this run in the store, so the next start will look through the stored pages for lost links", "cause", err)
	}
}

func (s *seat) openStore() (err error) {
	s.store, err = storage.Open(s.claim.Store(), storage.Options{NoSync: s.options.NoSync, FlushAt: s.options.FlushAt,
		PieceSize: s.options.PieceSize, SnapshotAt: s.options.SnapshotAt, Logger: s.log})
	if errors.Is(err, storage.ErrInUse) {
		return fmt.Errorf("another command is reading the folder %s: start the node when it has finished", s.options.Data)
	}
	return err
}

func (s *seat) listen() (net.Listener, error) {
	o := &s.options
	listen := port.TCP
	if o.Network != nil {
		listen = o.Network.Listen
	}
	listener, err := port.Listen(listen, o.Listen, o.Listen == config.DefaultNode().Listen, s.note.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%w): choose another address with --listen", o.Listen, err)
	}
	return listener, nil
}

func (s *seat) groupOptions() gcs.Options {
	o := &s.options
	return gcs.Options{Dir: o.Data, Token: o.Token, Name: o.Name, Advertise: o.Advertise, Version: config.Version, Protocol: protocol,
		Versions: cmp.Or(o.Versions, config.GroupVersions), Network: o.Network, Logger: s.log, NoSync: o.NoSync, Skew: o.Skew}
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

// listenForDashboard comes before a join, so that a taken port leaves no member that never served.
func (s *seat) listenForDashboard() (err error) {
	address, lastAddress := s.options.Dashboard, ""
	if last, err := url.Parse(s.note.Dashboard); err == nil {
		lastAddress = last.Host
	}
	s.note.Dashboard = ""
	if address == "off" || address == "" {
		return nil
	}
	s.dashboardPort, err = port.Listen(port.TCP, address, address == config.DefaultNode().Dashboard, lastAddress)
	if err != nil {
		return fmt.Errorf("cannot serve the dashboard on %s (%w): choose another address with --dashboard, or give it \"off\"", address, err)
	}
	return nil
}

func (s *seat) propose(ctx context.Context, command ledger.Command) error {
	return s.group.Multicast(ctx, command.Encode())
}

// tidyStore erases deleted pages, and after a clean stop also spares the next start its replay.
func (s *seat) tidyStore(clean bool) {
	tidy := s.store.Erase
	if clean {
		tidy = s.store.Checkpoint
	}
	if err := tidy(); err != nil {
		s.log.Warn("cannot tidy the store, so deleted pages may stay on disk until the next start", "cause", err)
	}
}

func (s *seat) dialer(service string) func(context.Context, gcs.NodeID) (net.Conn, error) {
	return func(ctx context.Context, to gcs.NodeID) (net.Conn, error) { return s.group.Dial(ctx, to, service) }
}
