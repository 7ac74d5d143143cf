package crawler

import (
	"context"
	"fmt"
	"slices"

	"crawler/crawler/ledger"
	"crawler/crawler/lists"
)

// begin gives the group what the node was started with. The node fetches nothing until that is in force.
func (n *Node) begin(ctx context.Context) error {
	o := &n.options
	// Unlike a command, this waits for a majority as long as it takes.
	if err := n.order(ctx, ledger.Order{Set: o.Changes.Since(n.note.Changes), Relink: n.rebuilt}); err != nil {
		return nil // the node has ended
	}
	note := n.note
	note.Changes = o.Changes
	if o.BlockList != nil {
		list, summary, err := n.lists.PutBlocklist(o.BlockList)
		if err != nil {
			return fmt.Errorf("cannot read the blocklist: %w", err)
		}
		if n.warn("blocklist", summary); list != note.Blocklist && list != n.ledger.State().Blocklist && n.joined {
			n.log.Warn("this node's --blocklist is not the group's, which stays in force: `crawler set --blocklist` changes it")
		} else if list != note.Blocklist {
			if n.lists.Spread(ctx, list) != nil || n.order(ctx, ledger.Order{Blocklist: &list}) != nil {
				return ctx.Err()
			}
		}
		note.Blocklist = list
	}
	if o.SeedList != nil {
		order, summary, err := n.controls.Prepare(ctx, o.SeedList)
		if err != nil {
			return fmt.Errorf("cannot read the seeds: %w", err)
		}
		// Resuming with the same command adds nothing.
		if n.warn("seeds", summary); summary.Entries > 0 && !slices.Contains(n.ledger.State().Seeds, *order.Seeds) {
			if err := n.lists.SpreadSeeds(ctx, *order.Seeds); err != nil {
				return err
			}
			if err := n.order(ctx, order); err != nil {
				return nil
			}
		}
	}
	if err := n.claim.SaveNote(note); err != nil {
		n.log.Warn("cannot note what this node was started with, so its next start will apply it again", "cause", err)
	}
	n.begun.Store(n.ledger.State().Revision)
	close(n.ready)
	n.pool.Wake()
	return nil
}

func (n *Node) warn(list string, summary lists.Summary) {
	for _, bad := range summary.BadLines {
		n.log.Warn(fmt.Sprintf("left out line %d of the %s: %s", bad.Line, list, bad.Error))
	}
	if more := summary.Bad - len(summary.BadLines); more > 0 {
		n.log.Warn(fmt.Sprintf("left out %d more lines of the %s", more, list))
	}
}

// Ready is closed when the node has reached its group, and has given it the seeds and settings that it was started with.
func (n *Node) Ready() <-chan struct{} { return n.ready }
