package bulk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"crawler/gcs"
)

// Distribute returns once every member of the view has a file. Members are told only
// its hash and their position in a tree with this node at the root, and pass each
// chunk on as it arrives. Members that leave the view meanwhile are not waited
// for, and those that enter it are included. A member that cannot store the
// file is an error.
func (s *Store) Distribute(ctx context.Context, h Hash) error {
	if err := s.obtain(ctx, h, nil); err != nil {
		return err
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type outcome struct {
		member gcs.Member
		err    error
	}
	outcomes := make(chan outcome)
	order := tree{s.group.Self().ID}
	served := map[gcs.NodeID]bool{order[0]: true}
	ticker := time.NewTicker(retryInterval)
	defer ticker.Stop()
	for {
		complete := true
		for _, m := range s.group.View().Members {
			complete = complete && served[m.ID]
			if slices.Contains(order, m.ID) {
				continue
			}
			order = append(order, m.ID)
			r := request{Hash: h, Announce: true, Tree: slices.Clone(order)}
			calls.Go(func() {
				select {
				case outcomes <- outcome{m, s.announce(ctx, m.ID, r)}:
				case <-ctx.Done():
				}
			})
		}
		if complete {
			return nil
		}
		select {
		case o := <-outcomes:
			if o.err != nil {
				return fmt.Errorf("sending a file to %s: %w", o.member.Name, o.err)
			}
			served[o.member.ID] = true
		case <-ticker.C: // the view may have changed
		case <-ctx.Done():
			return ctx.Err()
		case <-s.ctx.Done():
			return gcs.ErrClosed
		}
	}
}

// announce calls a member until it has the file or says why it cannot.
func (s *Store) announce(ctx context.Context, to gcs.NodeID, r request) error {
	for {
		conn, hangUp, err := s.call(ctx, to, r)
		if err == nil {
			_, err = readReply(conn)
			hangUp()
		}
		if err == nil || errors.As(err, new(declined)) {
			return err
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
