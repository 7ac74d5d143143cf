package gcs

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"crawler/gcs/internal/frame"
	"crawler/gcs/transport"
)

const (
	// searchTime is how long a joiner looks for a node that may be starting too.
	searchTime = 2 * time.Second
	// admissionTime bounds each of the two steps of a join. A joiner that stays
	// silent for so long loses its place.
	admissionTime = 15 * time.Second
)

type joinRequest struct {
	Name       string
	ExactName  bool
	Version    string
	Request    []byte
	Returning  bool // the folder holds an earlier attempt under the same ID
	Unfinished bool // which never saw itself in a view
}

// joinReply is followed by an image, unless it is a refusal.
type joinReply struct{ Refusal *transport.Refusal }

// Join enters the group of the first of the peers that answers. It returns once
// this node is in the view and the application has the group's state. If it is
// interrupted, it can be called again for the same folder.
func Join(ctx context.Context, o Options, peers []string, app Application) (*Group, error) {
	return open(o, peers, app, func(s startup) error {
		g := s.group
		if err := s.join(ctx, joiner{&g.options, g.loop, g.dialer, peers}); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, admissionTime)
		defer cancel()
		err := g.loop.await(limited, func(n *node) bool { self := n.ownSeat(); return self != nil && self.State != joining })
		switch {
		case errors.Is(err, ErrRemoved) && o.Name != "":
			return nameTaken(o.Name) // by a node that joined at the same moment
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			return fmt.Errorf("the group did not take this node in (%s); try again", g.Trouble())
		}
		return err
	})
}

// join obtains a seat and starts the node.
func (s startup) join(ctx context.Context, j joiner) error {
	f := s.folder
	// The group may count on what an earlier attempt has acknowledged, so its
	// ID and its log are kept or dropped together.
	if f.isMember() {
		_, group, err := j.seek(ctx, f.identity.Node, joinRequest{Returning: true, Unfinished: f.unfinished()})
		switch {
		case err == nil, errors.Is(err, ErrNoQuorum) && !f.unfinished() && group == f.identity.Group: // it may be waiting for this very node
			return s.resume()
		case !errors.Is(err, ErrRemoved):
			return err
		case !f.unfinished() && group != f.identity.Group:
			return fmt.Errorf("%s belongs to another group; join from an empty folder", j.options.Dir)
		case !f.unfinished():
			return err
		}
	}
	id := randomID()
	im, group, err := j.seek(ctx, id, joinRequest{})
	if err != nil {
		return err
	}
	return s.start(identity{Group: group, Node: id}.forNextRun(nil), imageAt(im.snapshot))
}

// joiner is a new node's side of a join.
type joiner struct {
	options *Options
	loop    *loop
	dialer  *dialer
	peers   []string
}

// seek asks the peers for a seat until one gives an answer that is final.
func (j joiner) seek(ctx context.Context, id NodeID, request joinRequest) (image, string, error) {
	peers := j.peers
	if len(peers) == 0 {
		return image{}, "", errors.New("joining needs the address of a member")
	}
	j.loop.published.Store(&facts{self: Member{ID: id}})
	request.Name, request.ExactName = cmp.Or(j.options.Name, hostName()), j.options.Name != ""
	request.Version, request.Request = j.options.Version, j.options.Request
	var lastErr error // from a peer that answered but could not help
	for deadline := time.Now().Add(searchTime); ; {
		contact := j.firstToAnswer(ctx, peers)
		if contact.err != nil {
			if !errors.Is(contact.err, ErrNobodyThere) || time.Now().After(deadline) || !sleep(ctx, 2*tickInterval) {
				return image{}, "", cmp.Or(lastErr, contact.err)
			}
			continue
		}
		j.dialer.book.note(&contact.peer, contact.address, true)
		im, err := askForSeat(ctx, contact, request)
		final := errors.As(err, new(*transport.Refusal)) && !errors.Is(err, ErrNoQuorum) && !errors.Is(err, ErrClosed)
		peers = slices.DeleteFunc(slices.Clone(peers), func(address string) bool { return address == contact.address })
		if err == nil || final || len(peers) == 0 {
			return im, contact.peer.Group, err
		}
		lastErr = err
	}
}

// call is the outcome of dialling a peer in order to join.
type call struct {
	address string
	conn    *tls.Conn
	peer    greeting
	err     error
}

// firstToAnswer dials all peers at once, so that dead ones cost no time. If none
// lets it in, it returns the most telling failure.
func (j joiner) firstToAnswer(ctx context.Context, peers []string) (best call) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	calls := make(chan call)
	for _, address := range peers {
		go func() {
			conn, peer, err := j.dialer.dialAddress(ctx, address, 0, serviceJoin)
			calls <- call{address, conn, peer, err}
		}()
	}
	for i := range peers {
		switch c := <-calls; {
		case best.conn != nil && c.conn != nil:
			c.conn.NetConn().Close()
		case c.conn != nil:
			best = c
			cancel()
		case i == 0 || errors.Is(best.err, ErrNobodyThere) && !errors.Is(c.err, ErrNobodyThere):
			best = c
		}
	}
	return best
}

func askForSeat(ctx context.Context, contact call, request joinRequest) (im image, err error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	defer hold(ctx, contact.conn)()
	var reply joinReply
	err = frame.WriteJSON(contact.conn, request)
	if err == nil {
		err = frame.ReadJSON(contact.conn, &reply)
	}
	if reply.Refusal != nil {
		return im, reply.Refusal
	}
	if err == nil {
		im, err = readImage(contact.conn)
	}
	if err != nil {
		err = fmt.Errorf("the join through %s broke off (%w); try again", contact.address, cmp.Or(ctx.Err(), err))
	}
	return im, err
}
