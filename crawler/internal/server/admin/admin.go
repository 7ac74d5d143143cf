// Package admin carries out what users ask of a running group. It checks each
// request against the ledger, so that a mistake gets a sentence that says what
// to do, and then gives the group the command.
//
// It keeps no state, so every member gives the same answer. The checks are a
// courtesy: what keeps the group safe is checked again when a command is applied.
package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/cluster/owner"
	"crawler/crawler/internal/host/health"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/pages/search"
	"crawler/crawler/internal/peer"
	"crawler/scheduler/scope"
)

// commandWait outlasts an election.
const commandWait = 5 * time.Second

// Controls implements api.Controls on a node.
type Controls struct {
	*query.Node
	*search.Service
	Lists   lists.Store
	Owner   *owner.Owner
	Monitor *health.Monitor
	// Dashboard is the address on which this node's dashboard listens, or "".
	Dashboard string
	// StopNode begins this node's clean stop.
	StopNode func()
	// Left is closed when this node has left its group.
	Left <-chan struct{}

	readings *peer.Question[bool, reading] // the bool asks for detail
}

var _ api.Controls = (*Controls)(nil)

// multicast does not wait long for a majority.
func (c *Controls) multicast(ctx context.Context, o ledger.Command) error {
	limited, cancel := context.WithTimeout(ctx, commandWait)
	defer cancel()
	err := c.Group.Multicast(limited, o.Encode())
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return errors.New(c.NoLease())
	}
	return err
}

// propose gives a command. One that has been sent cannot be taken back, whatever becomes of the wait for it.
func (c *Controls) propose(ctx context.Context, o ledger.Command) error {
	if err := c.multicast(ctx, o); err != nil {
		return unconfirmed(err)
	}
	return nil
}

func unconfirmed(cause error) error {
	return fmt.Errorf("the group has not confirmed the command, which may still take effect: %w", cause)
}

// current returns a state that has all the commands which any member had taken when it was called.
func (c *Controls) current(ctx context.Context) (*ledger.State, error) {
	if err := c.multicast(ctx, ledger.Command{}); err != nil {
		return nil, fmt.Errorf("the group takes no commands now, so nothing was changed: %w", err)
	}
	return c.Ledger.State(), nil
}

// Prepare stores a seed file on this node, and returns the command that adds it.
func (c *Controls) Prepare(ctx context.Context, file io.Reader) (ledger.Command, api.ListSummary, error) {
	var area *scope.Area
	if policy := c.Policy(); policy != nil {
		area = policy.Area
	}
	list, widens, summary, err := c.Lists.PutSeedFile(ctx, file, area)
	return ledger.Command{Seeds: &list, Widens: widens || area != nil && area.Mode() != c.Ledger.State().Settings.Scope}, summary, err
}

// Add implements api.Controls, as do the methods that follow.
func (c *Controls) Add(ctx context.Context, file io.Reader) (api.ListSummary, error) {
	return c.AddWith(ctx, file, config.Credentials{})
}

func (c *Controls) AddWith(ctx context.Context, file io.Reader, credentials config.Credentials) (api.ListSummary, error) {
	if err := credentials.Check(); err != nil {
		return api.ListSummary{}, err
	}
	state, err := c.current(ctx) // distributing would wait for a majority without end
	if err != nil {
		return api.ListSummary{}, err
	}
	command, summary, err := c.Prepare(ctx, file)
	if err != nil || summary.Entries == 0 {
		return summary, err
	}
	summary.SeedSummary, err = c.sortSeeds(ctx, state, *command.Seeds)
	if err != nil {
		return summary, err
	}
	command.Seeds.Own = &credentials
	if err := c.Lists.DistributeSeeds(ctx, *command.Seeds); err != nil {
		return summary, err
	}
	return summary, c.propose(ctx, command)
}

func (c *Controls) Block(ctx context.Context, file io.Reader) (api.ListSummary, error) {
	if _, err := c.current(ctx); err != nil {
		return api.ListSummary{}, err
	}
	list, summary, err := c.Lists.PutBlocklist(file)
	if err != nil {
		return summary, err
	}
	if err := c.Lists.DistributeBlocklist(ctx, list); err != nil {
		return summary, err
	}
	return summary, c.propose(ctx, ledger.Command{Blocklist: &list})
}

func (c *Controls) Set(ctx context.Context, r api.SetRequest) (api.None, error) {
	if _, err := c.Ledger.State().Settings.With(r.Changes); err != nil {
		return api.None{}, err
	}
	if c.Ledger.State().Allows(r.Changes) != nil { // the last member may have been upgraded a moment ago
		state, err := c.current(ctx)
		if err == nil {
			err = state.Allows(r.Changes)
		}
		if err != nil {
			return api.None{}, err
		}
	}
	return api.None{}, c.propose(ctx, c.Ledger.State().SetCommand(r.Changes))
}

func (c *Controls) Pause(ctx context.Context, _ api.None) (api.None, error) {
	return api.None{}, c.propose(ctx, ledger.Command{Pause: new(true)})
}

func (c *Controls) Resume(ctx context.Context, _ api.None) (api.None, error) {
	return api.None{}, c.propose(ctx, ledger.Command{Pause: new(false)})
}

func (c *Controls) Wait(ctx context.Context, _ api.None) (api.None, error) {
	// The empty command makes sure that a "done" from before the caller's last `add` is not taken for the answer.
	if err := c.Group.Multicast(ctx, ledger.Command{}.Encode()); err != nil && !c.knownDone() {
		return api.None{}, err
	}
	before := c.Ledger.State().Completions
	_, err := c.Ledger.Await(ctx, func(s *ledger.State) bool { return s.Done || s.Completions > before })
	return api.None{}, err
}

func (c *Controls) knownDone() bool {
	state := c.Ledger.State()
	return state.Done && state.Knows(c.Group.Self())
}

func (c *Controls) Addresses(context.Context, api.None) (addresses []string, _ error) {
	for _, m := range c.Ledger.State().View.Members {
		addresses = append(addresses, m.Address)
	}
	return addresses, nil
}
