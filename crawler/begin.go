package crawler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/server/admin"
	"crawler/gcs"
	"crawler/gcs/bulk"
)

// begin gives the group what the node was started with. The node fetches nothing until that is in force.
// Unlike a command, it waits for a majority as long as it takes.
func (n *Node) begin(ctx context.Context) error {
	note := n.note
	err := n.propose(ctx, ledger.Command{Relink: n.rebuilt})
	if err == nil {
		n.markStore()
		err = n.giveSettings(ctx, n.options.Changes.Since(note.Changes))
	}
	if err == nil && n.options.BlockList != nil {
		note.Blocklist, err = n.giveBlocklist(ctx, note.Blocklist)
	}
	if err == nil && n.options.SeedList != nil {
		err = n.giveSeeds(ctx)
	}
	if state := n.ledger.State(); err == nil && len(state.Seeds) == 0 && !state.Settings.Credentials().Empty() {
		n.log.Warn("--header and --basic-auth go only to the seeds that `start` is given, and it has none: give them to `crawler add` with its seeds")
	}
	if errors.Is(err, gcs.ErrClosed) || n.group.Err() != nil {
		return nil // live tells why the node has ended
	}
	if err != nil {
		return err
	}
	note.Changes = n.options.Changes
	if err := n.claim.SaveNote(note); err != nil {
		n.log.Warn("cannot note what this node was started with, so its next start will apply it again", "cause", err)
	}
	n.begun.Store(n.ledger.State().Revision)
	close(n.ready)
	n.pool.Wake()
	return nil
}

// giveSettings needs a ledger that is up to date, to tell what the changes make worth trying again.
func (n *Node) giveSettings(ctx context.Context, changes config.Changes) error {
	state := n.ledger.State()
	if err := state.Allows(changes); err != nil {
		return err
	}
	order := state.SetCommand(changes)
	// The same seeds once more, after a crawl that got nowhere: the site may be up by now.
	if n.options.SeedList != nil && state.Done && state.Outcomes != nil && !admin.TallyOf(state.Outcomes).Reached {
		order.Retry = ledger.RetryLogin
	}
	if len(changes) == 0 && order.Retry == 0 {
		return nil
	}
	return n.propose(ctx, order)
}

// giveBlocklist leaves the group's list alone if the node was last started with the same as now.
func (n *Node) giveBlocklist(ctx context.Context, last bulk.Hash) (bulk.Hash, error) {
	list, summary, err := n.lists.PutBlocklist(n.options.BlockList)
	if err != nil {
		return "", err
	}
	n.warn("blocklist", summary)
	if list == last {
		return list, nil
	}
	if err := n.lists.DistributeBlocklist(ctx, list); err != nil {
		return "", fmt.Errorf("cannot give the group the blocklist: %w", err)
	}
	return list, n.propose(ctx, ledger.Command{Blocklist: &list})
}

// giveSeeds adds nothing if the group has this very list, as after a resume with the same command.
func (n *Node) giveSeeds(ctx context.Context) error {
	order, summary, err := n.controls.Prepare(ctx, n.options.SeedList)
	if err != nil {
		return fmt.Errorf("cannot read the seeds: %w", err)
	}
	// Which of its seeds add to the scope depends on when a list is given, so only All tells it.
	same := func(known ledger.SeedList) bool { return known.All == order.Seeds.All }
	n.warn("seeds", summary)
	if summary.Entries == 0 || slices.ContainsFunc(n.ledger.State().Seeds, same) {
		return nil
	}
	order.Seeds.Shared = n.options.Changes["header"] != nil || n.options.Changes["basic-auth"] != nil
	if len(n.options.Join) > 0 && !order.Seeds.Shared { // it may turn out to be the group's first list
		order.Seeds.Own = &config.Credentials{}
	}
	if err := n.lists.DistributeSeeds(ctx, *order.Seeds); err != nil {
		return fmt.Errorf("cannot give the group the seeds: %w", err)
	}
	return n.propose(ctx, order)
}

func (n *Node) warn(list string, summary api.ListSummary) {
	for _, bad := range summary.BadLines {
		n.log.Warn(fmt.Sprintf("left out line %d of the %s: %s", bad.Line, list, bad.Error))
	}
	if more := summary.Bad - len(summary.BadLines); more > 0 {
		n.log.Warn(fmt.Sprintf("left out %d more lines of the %s", more, list))
	}
}

// Ready is closed when the node has reached its group, and has given it the seeds and settings that it was started with.
func (n *Node) Ready() <-chan struct{} { return n.ready }
