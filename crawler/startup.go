package crawler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/server/admin"
	"crawler/gcs"
	"crawler/gcs/bulk"
)

// startup is the seeds, settings and blocklist that a node was started with. A joiner
// shows them to the group first, and every node gives them to it before it fetches.
type startup struct {
	*seat
	revision atomic.Uint64 // of the ledger, from which on it has them; 0 until then
	ready    chan struct{} // closed then
}

// blocklistKey stands beside the crawl settings in a joiner's request, with the hash of its blocklist.
const blocklistKey = "blocklist"

// joinRequest tells the group what this node was given. It uses up the blocklist: one that
// agrees with the group's need not be stored, as the node fetches that like any joiner.
func (s *startup) joinRequest() ([]byte, error) {
	given := config.Changes{}
	maps.Copy(given, s.options.Changes)
	if s.options.BlockList != nil {
		list, summary, err := lists.HashBlocklist(s.options.BlockList)
		if err != nil {
			return nil, err
		}
		s.warn("blocklist", summary)
		given[blocklistKey], s.note.Blocklist, s.options.BlockList = []string{string(list)}, list, nil
	}
	return json.Marshal(given)
}

// admit turns away a joiner that was given other settings than the group's.
func (s *startup) admit(ctx context.Context, request []byte) error {
	var given config.Changes
	if err := json.Unmarshal(request, &given); err != nil {
		return err
	}
	blocklist, hasBlocklist := given[blocklistKey]
	delete(given, blocklistKey)
	differences := s.ledger.State().Settings.Differences(given)
	otherBlocklist := func() bool {
		return hasBlocklist && !slices.Equal(blocklist, []string{string(s.ledger.State().Blocklist)})
	}
	if otherBlocklist() {
		// This node may have been started a moment ago with the same file, and still be reading it.
		select {
		case <-s.ready:
		case <-ctx.Done():
			return errors.New("the node at that address is still starting: try again")
		}
	}
	if otherBlocklist() {
		differences = append(differences, "--blocklist differs from the group's")
	}
	if len(differences) > 0 {
		return fmt.Errorf("%s: join without that setting, or change the group's with `crawler set`", strings.Join(differences, "; "))
	}
	return nil
}

// begin gives the group what the node was started with. The node fetches nothing until that is in force.
// Unlike a command, it waits for a majority as long as it takes.
func (s *startup) begin(ctx context.Context, e *engine) error {
	note := s.note
	err := s.propose(ctx, ledger.Command{Relink: s.rebuilt})
	if err == nil {
		s.markStore()
		err = s.giveSettings(ctx, s.options.Changes.Since(note.Changes))
	}
	if err == nil && s.options.BlockList != nil {
		note.Blocklist, err = s.giveBlocklist(ctx, e, note.Blocklist)
	}
	if err == nil && s.options.Recrawl && len(s.ledger.State().Seeds) > 0 {
		err = s.recrawl(ctx, e)
	}
	if err == nil && s.options.SeedList != nil {
		err = s.giveSeeds(ctx, e)
	}
	if state := s.ledger.State(); err == nil && len(state.Seeds) == 0 && !state.Settings.Credentials().Empty() {
		s.log.Warn("--header and --basic-auth go only to the seeds that `start` is given, and it has none: give them to `crawler add` with its seeds")
	}
	if errors.Is(err, gcs.ErrClosed) || s.group.Err() != nil {
		return nil // live tells why the node has ended
	}
	if err != nil {
		return err
	}
	if s.options.Idle {
		close(s.ready)
		return nil
	}
	note.Changes = s.options.Changes
	if err := s.claim.SaveNote(note); err != nil {
		s.log.Warn("cannot note what this node was started with, so its next start will apply it again", "cause", err)
	}
	s.revision.Store(s.ledger.State().Revision)
	close(s.ready)
	e.pool.Wake()
	return nil
}

// giveSettings needs a ledger that is up to date, to tell what the changes make worth trying again.
func (s *startup) giveSettings(ctx context.Context, changes config.Changes) error {
	state := s.ledger.State()
	if err := state.Allows(changes); err != nil {
		return err
	}
	command := state.SetCommand(changes)
	// The same seeds once more, after a crawl that got nowhere: the site may be up by now.
	if s.options.SeedList != nil && state.Done && state.Outcomes != nil && !admin.TallyOf(state.Outcomes).Reached {
		command.Retry = ledger.RetryLogin
	}
	if len(changes) == 0 && command.Retry == 0 {
		return nil
	}
	return s.propose(ctx, command)
}

// recrawl waits for the members that are away. It spares what they have visited since, as they may have been started with the same flag.
func (s *startup) recrawl(ctx context.Context, e *engine) error {
	for began, warned := time.Now(), false; ; warned = true {
		_, err := e.controls.Recrawl(ctx, api.SweepRequest{OlderThan: time.Since(began)})
		if err == nil || !sleep.For(ctx, time.Second) {
			return err
		}
		if !warned {
			s.log.Warn("--recrawl waits: " + err.Error())
		}
	}
}

// giveBlocklist leaves the group's list alone if the node was last started with the same as now.
func (s *startup) giveBlocklist(ctx context.Context, e *engine, last bulk.Hash) (bulk.Hash, error) {
	list, summary, err := e.lists.PutBlocklist(s.options.BlockList)
	if err != nil {
		return "", err
	}
	s.warn("blocklist", summary)
	if list == last {
		return list, nil
	}
	if err := e.lists.DistributeBlocklist(ctx, list); err != nil {
		return "", fmt.Errorf("cannot give the group the blocklist: %w", err)
	}
	return list, s.propose(ctx, ledger.Command{Blocklist: &list})
}

// giveSeeds adds nothing if the group has this very list, as after a resume with the same command, unless all pages were deleted since.
func (s *startup) giveSeeds(ctx context.Context, e *engine) error {
	command, summary, err := e.controls.Prepare(ctx, s.options.SeedList)
	if err != nil {
		return fmt.Errorf("cannot read the seeds: %w", err)
	}
	// Which of its seeds add to the scope depends on when a list is given, so only All tells it.
	same := func(known ledger.SeedList) bool { return known.All == command.Seeds.All }
	s.warn("seeds", summary)
	if state := s.ledger.State(); summary.Entries == 0 || !state.Emptied && slices.ContainsFunc(state.Seeds, same) {
		return nil
	}
	command.Seeds.Shared = s.options.Changes["header"] != nil || s.options.Changes["basic-auth"] != nil
	if len(s.options.Join) > 0 && !command.Seeds.Shared { // it may turn out to be the group's first list
		command.Seeds.Own = &config.Credentials{}
	}
	if err := e.lists.DistributeSeeds(ctx, *command.Seeds); err != nil {
		return fmt.Errorf("cannot give the group the seeds: %w", err)
	}
	return s.propose(ctx, command)
}

func (s *startup) warn(list string, summary api.ListSummary) {
	for _, bad := range summary.BadLines {
		s.log.Warn(fmt.Sprintf("left out line %d of the %s: %s", bad.Line, list, bad.Error))
	}
	if more := summary.Bad - len(summary.BadLines); more > 0 {
		s.log.Warn(fmt.Sprintf("left out %d more lines of the %s", more, list))
	}
}
