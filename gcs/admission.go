package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"crawler/gcs/internal/frame"
	"crawler/gcs/transport"
)

// admission is a member's side of a join.
type admission struct {
	approve func(ctx context.Context, request []byte) error // Options.Admit
	loop    *loop
	dialer  *dialer
	quorum  *quorum
}

func (a admission) serve(conn io.ReadWriter, joiner greeting) error {
	var request joinRequest
	if err := frame.ReadJSON(conn, &request); err != nil {
		return err
	}
	im, refused := a.admit(joiner, request)
	if err := frame.WriteJSON(conn, joinReply{transport.Refuse(refused)}); err != nil || refused != nil {
		return errors.Join(err, refused)
	}
	return writeImage(conn, im)
}

// admit checks a joiner, seats it, and returns a state in which it is seated.
func (a admission) admit(joiner greeting, request joinRequest) (image, error) {
	ctx, cancel := context.WithTimeout(a.loop.ctx, admissionTime)
	defer cancel()
	if a.approve != nil {
		if err := a.approve(ctx, request.Request); err != nil {
			return image{}, errors.New(err.Error()) // unwrapped, so that the joiner cannot take it for an error of the group
		}
	}
	conn, _, err := a.dialer.dialAddress(ctx, joiner.Address, joiner.Node, serviceEcho)
	if err != nil {
		return image{}, fmt.Errorf("%w at %s; open that port or advertise an address that the members can reach", ErrDialBack, joiner.Address)
	}
	conn.NetConn().Close()
	if request.Unfinished { // it was never in a view, so a sole voter need not wait for it
		_ = a.quorum.excuse(ctx, joiner.Node) // if others are awaited too, the next step says so
	}
	if err := a.quorum.await(ctx); err != nil {
		return image{}, err
	}
	c := command{Kind: cmdAdmit, ExactName: request.ExactName, Member: Member{ID: joiner.Node}}
	if !request.Returning {
		c.Member = Member{ID: joiner.Node, Name: request.Name, Address: joiner.Address, Version: request.Version, Versions: joiner.Versions}
	}
	if err := a.loop.request(ctx, c); err != nil {
		return image{}, cmp.Or(context.Cause(a.loop.ctx), a.quorum.missing())
	}
	var im image
	var refused error
	err = a.loop.do(ctx, func(n *node) {
		switch {
		case n.find(joiner.Node) != nil:
			im = imageAt(n.snapshot())
		case joiner.Versions.Check(n.Version) != nil:
			refused = joiner.Versions.Check(n.Version)
		case request.Returning || !request.ExactName:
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
