package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/linkgraph"
	"crawler/gcs"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Folders answers from the folders of stopped nodes.
type Folders struct {
	// State is the latest that any of them knows.
	State     *ledger.State
	Group     string
	latest    folder.Folder
	clockLead time.Duration
	stores    map[gcs.NodeID]*storage.Store
	links     map[gcs.NodeID]*linkgraph.Keeper
	nodes     []StoppedNode
}

// StoppedNode is one of the folders.
type StoppedNode struct {
	ID     gcs.NodeID
	Folder folder.Folder
	Store  *storage.Store
}

// Nodes lists the folders in the order of their nodes' IDs, so that all commands lock them in one order.
func (f *Folders) Nodes() []StoppedNode {
	return slices.SortedFunc(slices.Values(f.nodes), func(a, b StoppedNode) int { return cmp.Compare(a.ID, b.ID) })
}

// OpenFolders opens folders of one group for reading.
func OpenFolders(folders []folder.Folder) (*Folders, error) {
	f := &Folders{stores: map[gcs.NodeID]*storage.Store{}, links: map[gcs.NodeID]*linkgraph.Keeper{}}
	var newest gcs.Identity
	identities := map[folder.Folder]gcs.Identity{}
	for _, dir := range folders {
		l := ledger.New(config.Defaults())
		identity, view, err := gcs.Inspect(string(dir), l)
		switch {
		case errors.Is(err, gcs.ErrNoGroup) && len(folders) > 1, err == nil && (identity.Left || f.stores[identity.Node] != nil):
			continue
		case errors.Is(err, gcs.ErrNoGroup):
			err = fmt.Errorf("%s holds no crawl: name a node's folder with --data, or a running node with --node", dir)
		case err == nil && f.State != nil && identity.Group != newest.Group:
			err = fmt.Errorf("%s and %s hold different crawls: pick one with --data", f.latest, dir)
		case err == nil:
			var store *storage.Store
			store, err = storage.Open(dir.Store(), storage.Options{ReadOnly: true})
			if err == nil {
				f.stores[identity.Node], identities[dir] = store, identity
				f.links[identity.Node] = linkgraph.Keep(dir.Derived(linkgraph.Name), feed.Options{Store: store})
				f.nodes = append(f.nodes, StoppedNode{identity.Node, dir, store})
			} else if errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("%s has no store that can be read (%w): start its node once, or leave the folder out", dir, err)
			}
		}
		if err != nil {
			f.Close()
			return nil, err
		}
		if f.State == nil || cmp.Or(cmp.Compare(view.Incarnation, f.State.View.Incarnation), cmp.Compare(identity.Applied, newest.Applied)) > 0 {
			f.State, f.Group, f.latest, newest = l.State(), identity.Group, dir, identity
		}
	}
	if f.State == nil {
		return nil, fmt.Errorf("the node of %s has left its group, and handed its pages to the others: ask one of them", folders[0])
	}
	for _, dir := range folders {
		if identity, opened := identities[dir]; opened && identity.OldCopyIn(f.State.View) {
			f.Close()
			return nil, fmt.Errorf("%s is an old copy, from before what %s knows: leave it out, or give that node's current folder", dir, f.latest)
		}
	}
	f.clockLead = newest.ClockLead
	for id, store := range f.stores {
		store.HealWith(f.healerFor(id))
	}
	return f, nil
}

// healerFor reads a record that is damaged in one node's folder from the others.
func (f *Folders) healerFor(damaged gcs.NodeID) storage.Healer {
	return func(_ context.Context, slot weburl.Slot, seq storage.Seq) ([]byte, error) {
		for _, id := range f.State.Table[slot].Readers(false) {
			if store := f.stores[id]; store != nil && id != damaged {
				if record, err := store.Record(slot, seq); err == nil {
					return record, nil
				}
			}
		}
		return nil, errors.New("no other folder has it")
	}
}

// Close closes the folders.
func (f *Folders) Close() {
	for id, store := range f.stores {
		_ = f.links[id].Close(true) // at worst it is built anew
		_ = store.Close()           // read-only
	}
}

// Reader returns the node whose folder has the best copy of a slot, or 0. Only with partial may that be stale.
func (f *Folders) Reader(slot weburl.Slot, partial bool) (gcs.NodeID, *storage.Store) {
	for _, id := range f.State.Table[slot].Readers(partial) {
		if store := f.stores[id]; store != nil {
			return id, store
		}
	}
	return 0, nil
}

// HeldBytes is the size of each folder's copies, by its node.
func (f *Folders) HeldBytes() map[gcs.NodeID]int64 {
	held := map[gcs.NodeID]int64{}
	for id, store := range f.stores {
		for slot := range weburl.AllSlots().All() {
			held[id] += store.Summary(slot).Bytes
		}
	}
	return held
}

// Complete says why the folders cannot give a whole and current answer for these slots, if they cannot.
func (f *Folders) Complete(slots weburl.SlotSet) error {
	missing := map[gcs.NodeID]int{}
	for slot := range slots.All() {
		if id, _ := f.Reader(slot, false); id == 0 {
			missing[f.State.Table[slot].Owner]++
		}
	}
	if len(missing) > 0 {
		return missingError(f.State, missing, "add its folder with another --data")
	}
	var ahead []string
	for _, m := range f.State.View.Members {
		if f.stores[m.ID] == nil && !f.State.Members[m.ID].Out {
			ahead = append(ahead, m.Name)
		}
	}
	if len(ahead) > 0 {
		return fmt.Errorf("the answer may be out of date, as the group went on with %s: ask it with --node, add its folder with another --data, or pass --partial", strings.Join(ahead, " and "))
	}
	return nil
}

// Scan reads each slot from the best of the folders.
func (f *Folders) Scan(ctx context.Context, r api.ScanRequest, emit api.Emit) error {
	if err := f.Complete(r.Slots()); err != nil && !r.Partial {
		return err
	}
	s, err := newScan(ctx, keeper{group: f, lists: f.latest.Locate, state: f.State, clockLead: f.clockLead, rules: f.rules, check: f.check}, r, emit)
	if err != nil {
		return err
	}
	shares := map[gcs.NodeID]weburl.SlotSet{}
	for slot := range r.Slots().All() {
		id, _ := f.Reader(slot, r.Partial)
		share := shares[id]
		share.Add(slot)
		shares[id] = share
	}
	for slot := range r.Slots().All() {
		if id, store := f.Reader(slot, r.Partial); id != 0 {
			s.name, s.store, s.links, s.slots = f.State.Name(id), store, f.links[id], shares[id]
			if err := s.read(slot, store.Marks(slot).Head, store.Truncations(slot)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Folders) rules(ctx context.Context) (*scope.Rules, error) {
	rules, err := (&lists.Loader{Locator: f.latest.Locate}).Rules(ctx, f.State)
	return &rules, err
}

// check compares the in-sync copies as far as the shortest goes: after a crash, the rest was not committed.
func (f *Folders) check(ctx context.Context, slot weburl.Slot, upTo storage.Seq) (c api.Checked, err error) {
	c = api.Checked{Slot: slot, Copies: map[string]api.Audit{}}
	e := &f.State.Table[slot]
	_, best := f.Reader(slot, true)
	span := storage.Span{UpTo: upTo}
	for id, store := range f.stores {
		if e.InSync(id) {
			own := store.Summary(slot)
			span = storage.Span{After: max(span.After, own.Base), UpTo: min(span.UpTo, own.Common(best.Summary(slot).History))}
		}
	}
	for id, store := range f.stores {
		if e.InSync(id) && err == nil {
			var audit storage.Audit
			audit, err = store.CheckSpan(ctx, slot, span)
			c.Copies[f.State.Name(id)] = api.Audit(audit)
		}
	}
	return c, err
}
