package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

const (
	// searchTime is how long a joiner looks for a node that may be starting too.
	searchTime = 2 * time.Second
	// admissionTime bounds each of the two steps of a join. A joiner that stays
	// silent for so long loses its place.
	admissionTime = 15 * time.Second
)

type joinRequest struct {
	Name      string
	ExactName bool
	Version   string
	Request   []byte
	Returning bool // the folder holds an earlier attempt under the same ID
}

// joinReply is followed by an image, unless it is a refusal.
type joinReply struct{ Refusal *refusal }

// Join enters the group of the first of the peers that answers. It returns once
// this node is in the view and the application has the group's state. If it is
// interrupted, it can be called again for the same folder.
func Join(ctx context.Context, o Options, peers []string, app Application) (*Group, error) {
	return open(o, peers, func(g *Group, f folder) error {
		if err := g.enter(ctx, f, peers, app); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, admissionTime)
		defer cancel()
		err := g.await(limited, func(n *node) bool { s := n.ownSeat(); return s != nil && s.State != joining })
		switch {
		case errors.Is(err, ErrRemoved) && o.Name != "":
			return nameTaken(o.Name) // by a node that joined at the same moment
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			return fmt.Errorf("the group did not take this node in (%s); try again", g.Trouble())
		}
		return err
	})
}

// enter obtains a seat and starts the node.
func (g *Group) enter(ctx context.Context, f folder, peers []string, app Application) error {
	// The group may count on what an earlier attempt has acknowledged, so its
	// ID and its log are kept or dropped together.
	if f.papers.Node != 0 && f.papers.Ended == nil {
		_, _, err := g.seek(ctx, peers, f.papers.Group, f.papers.Node)
		if err == nil {
			return g.resume(f, app)
		}
		if !errors.Is(err, ErrRemoved) || !f.unfinished() {
			return err
		}
	}
	id := randomID()
	im, group, err := g.seek(ctx, peers, "", id)
	if err != nil {
		return err
	}
	g.papers = papers{Group: group, Node: id, Boot: nextBoot(0)}
	return g.start(f.papers, imageAt(im.snapshot), true, app)
}

// seek asks the peers in turn until one gives an answer that is final. The
// earlier group is that of an attempt which the folder holds, if any.
func (g *Group) seek(ctx context.Context, peers []string, earlierGroup string, id NodeID) (im image, group string, err error) {
	if len(peers) == 0 {
		return im, "", errors.New("joining needs the address of a member")
	}
	g.facts.Store(&facts{self: Member{ID: id}})
	request := joinRequest{
		Name: cmp.Or(g.options.Name, hostName()), ExactName: g.options.Name != "",
		Version: g.options.Version, Request: g.options.Request, Returning: earlierGroup != "",
	}
	for deadline := time.Now().Add(searchTime); ; {
		var best error
		for _, address := range peers {
			im, group, err = g.askForSeat(ctx, address, request)
			if errors.Is(err, ErrRemoved) && group != earlierGroup {
				err = fmt.Errorf("%s belongs to another group than %s: %w", g.options.Dir, address, ErrRemoved)
			}
			var refused *refusal
			if err == nil || errors.As(err, &refused) && !errors.Is(err, ErrNoQuorum) && !errors.Is(err, ErrClosed) ||
				errors.Is(err, ErrRemoved) {
				return im, group, err
			}
			if best == nil || errors.Is(best, ErrNobodyThere) && !errors.Is(err, ErrNobodyThere) {
				best = err
			}
		}
		if errors.Is(best, ErrWrongToken) || time.Now().After(deadline) {
			return im, "", best
		}
		if !sleep(ctx, 2*tickInterval) {
			return im, "", ctx.Err()
		}
	}
}

func (g *Group) askForSeat(ctx context.Context, address string, request joinRequest) (image, string, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	conn, peer, err := g.dialAddress(ctx, address, 0, serviceJoin)
	if err != nil {
		return image{}, "", err
	}
	defer hold(ctx, conn)()
	g.book.note(peer.Node, address, true)
	var reply joinReply
	var im image
	if err = writeJSON(conn, request); err == nil {
		err = readJSON(conn, &reply)
	}
	if reply.Refusal != nil {
		return im, peer.Group, reply.Refusal
	}
	if err == nil {
		im, err = readImage(conn)
	}
	if err != nil {
		err = fmt.Errorf("%s broke off the join (%w); try again", address, cmp.Or(ctx.Err(), rootCause(err)))
	}
	return im, peer.Group, err
}

func (g *Group) serveJoin(conn io.ReadWriter, joiner greeting) error {
	var request joinRequest
	if err := readJSON(conn, &request); err != nil {
		return err
	}
	im, refused := g.admit(joiner, request)
	if err := writeJSON(conn, joinReply{refuse(refused)}); err != nil || refused != nil {
		return errors.Join(err, refused)
	}
	return writeImage(conn, im)
}

// admit checks a joiner, seats it, and returns a state in which it is seated.
func (g *Group) admit(joiner greeting, request joinRequest) (image, error) {
	ctx, cancel := context.WithTimeout(g.ctx, admissionTime)
	defer cancel()
	if g.options.Admit != nil {
		if err := g.options.Admit(request.Request); err != nil {
			return image{}, errors.New(err.Error())
		}
	}
	conn, _, err := g.dialAddress(ctx, joiner.Address, joiner.Node, serviceEcho)
	if err != nil {
		return image{}, fmt.Errorf("%w at %s; open that port or advertise an address that the members can reach", ErrDialBack, joiner.Address)
	}
	conn.NetConn().Close()
	if err := g.awaitQuorum(ctx); err != nil {
		return image{}, err
	}
	c := command{Kind: cmdAdmit, ExactName: request.ExactName, Member: Member{ID: joiner.Node}}
	if !request.Returning {
		c.Member = Member{ID: joiner.Node, Name: request.Name, Address: joiner.Address, Version: request.Version}
	}
	if err := g.request(ctx, c); err != nil {
		return image{}, cmp.Or(context.Cause(g.ctx), g.noQuorum())
	}
	var im image
	var refused error
	err = g.do(ctx, func(n *node) {
		switch {
		case n.find(joiner.Node) != nil:
			im = imageAt(n.snapshot())
		case request.Returning || !request.ExactName && slices.Contains(n.Removed, joiner.Node):
			refused = ErrRemoved
		default:
			refused = nameTaken(request.Name)
		}
	})
	if err != nil {
		return image{}, err
	}
	return im, refused
}
