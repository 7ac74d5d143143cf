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

func (g *Group) serveJoin(conn io.ReadWriter, joiner greeting) error {
	var request joinRequest
	if err := frame.ReadJSON(conn, &request); err != nil {
		return err
	}
	im, refused := g.admit(joiner, request)
	if err := frame.WriteJSON(conn, joinReply{transport.Refuse(refused)}); err != nil || refused != nil {
		return errors.Join(err, refused)
	}
	return writeImage(conn, im)
}

// admit checks a joiner, seats it, and returns a state in which it is seated.
func (g *Group) admit(joiner greeting, request joinRequest) (image, error) {
	ctx, cancel := context.WithTimeout(g.ctx, admissionTime)
	defer cancel()
	if g.options.Admit != nil {
		if err := g.options.Admit(ctx, request.Request); err != nil {
			return image{}, errors.New(err.Error()) // lest the joiner take it for an error of the group
		}
	}
	conn, _, err := g.dialAddress(ctx, joiner.Address, joiner.Node, serviceEcho)
	if err != nil {
		return image{}, fmt.Errorf("%w at %s; open that port or advertise an address that the members can reach", ErrDialBack, joiner.Address)
	}
	conn.NetConn().Close()
	if request.Unfinished { // it has seen nothing that it could bear witness to
		_ = g.Excuse(ctx, joiner.Node) // if others are awaited too, the next step says so
	}
	if err := g.awaitQuorum(ctx); err != nil {
		return image{}, err
	}
	c := command{Kind: cmdAdmit, ExactName: request.ExactName, Member: Member{ID: joiner.Node}}
	if !request.Returning {
		c.Member = Member{ID: joiner.Node, Name: request.Name, Address: joiner.Address, Version: request.Version, Versions: joiner.Versions}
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
