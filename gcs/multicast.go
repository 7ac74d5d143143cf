package gcs

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"
)

// MaxMessageSize is the limit for Multicast. Larger things go by package bulk.
const MaxMessageSize = 16 << 20

// Multicast delivers a message to all members, at the same place in their
// sequences, and returns once this node has it. It keeps trying while the group
// has no majority. After an error the message is delivered everywhere or nowhere,
// and in any case not after a message that this node sends later.
func (g *Group) Multicast(ctx context.Context, message []byte) error {
	if len(message) > MaxMessageSize {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(message), MaxMessageSize)
	}
	return g.loop.request(ctx, command{Kind: cmdMessage, payload: bytes.Clone(message)})
}

type request struct {
	ctx     context.Context
	command command
	retryAt time.Time
	done    chan struct{}
}

// requests are proposed again and again until they are applied, because raft may
// drop a proposal without saying so.
type requests struct {
	open    []*request // oldest first
	lastSeq uint64
}

func (q *requests) add(r *request) {
	q.lastSeq++
	r.command.Seq = q.lastSeq
	q.open = append(q.open, r)
}

func (q *requests) retryAll() {
	for _, r := range q.open {
		r.retryAt = time.Time{}
	}
}

func (n *node) proposeRequests() {
	q := &n.requests
	q.open = slices.DeleteFunc(q.open, func(r *request) bool { return r.ctx.Err() != nil })
	if len(q.open) == 0 || n.leader == 0 || n.ownSeat() == nil || len(n.disk.waiting) > maxDiskBacklog {
		return
	}
	now := time.Now()
	for _, r := range q.open {
		if now.Before(r.retryAt) {
			continue
		}
		c := r.command
		c.From, c.Boot, c.Floor = n.id, n.boot, q.open[0].command.Seq
		switch {
		case n.raft.Propose(c.encode()) != nil:
			r.retryAt = now.Add(tickInterval)
		case n.leader == n.id: // in the leader's log it is safe until the leader changes
			r.retryAt = now.Add(time.Hour)
		default:
			r.retryAt = now.Add(time.Second + time.Duration(len(c.payload)>>20)*time.Second)
		}
	}
}

// finishRequests goes by the roster, as a request may be hidden in a snapshot.
func (n *node) finishRequests() {
	n.publish()
	self := n.ownSeat()
	if self == nil {
		return
	}
	n.requests.open = slices.DeleteFunc(n.requests.open, func(r *request) bool {
		finished := slices.Contains(self.Done, r.command.Seq)
		if finished {
			close(r.done)
		}
		return finished
	})
}
