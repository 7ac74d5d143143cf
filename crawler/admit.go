package crawler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/lists"
)

// blocklistKey stands beside the crawl settings in a joiner's request, with the hash of its blocklist.
const blocklistKey = "blocklist"

// joinRequest tells the group what this node was given. It uses up the blocklist: one that
// agrees with the group's need not be stored, as the node fetches that like any joiner.
func (n *Node) joinRequest() ([]byte, error) {
	given := config.Changes{}
	maps.Copy(given, n.options.Changes)
	if n.options.BlockList != nil {
		list, summary, err := lists.HashBlocklist(n.options.BlockList)
		if err != nil {
			return nil, err
		}
		n.warn("blocklist", summary)
		given[blocklistKey], n.note.Blocklist, n.options.BlockList = []string{string(list)}, list, nil
	}
	return json.Marshal(given)
}

// admit turns away a joiner that was given other settings than the group's.
func (n *Node) admit(ctx context.Context, request []byte) error {
	var given config.Changes
	if err := json.Unmarshal(request, &given); err != nil {
		return err
	}
	blocklist, hasBlocklist := given[blocklistKey]
	delete(given, blocklistKey)
	differences := n.ledger.State().Settings.Differences(given)
	otherBlocklist := func() bool {
		return hasBlocklist && !slices.Equal(blocklist, []string{string(n.ledger.State().Blocklist)})
	}
	if otherBlocklist() {
		// This node may have been started a moment ago with the same file, and still be reading it.
		select {
		case <-n.ready:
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
