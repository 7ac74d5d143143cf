package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"crawler/crawler/config"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/peer"
	"crawler/gcs/transport"
)

// Client is the Controls of a group, reached through one of its members.
type Client struct {
	peer  *peer.Client
	route *route
}

var _ Controls = (*Client)(nil)

// NewClient returns a client that uses the first of the addresses that answers, and
// from then on only nodes of that one's group. A nil network is TCP.
func NewClient(network transport.Network, token string, addresses ...string) *Client {
	r := &route{network: network, token: token, versions: config.GroupVersions, addresses: addresses}
	return &Client{peer.NewClient(r.dial), r}
}

// AnyRelease lets a client that has not been used yet reach nodes of all earlier releases, which must be
// stopped before they are upgraded. Only Addresses, Status and Stop are sure to be understood.
func (c *Client) AnyRelease() { c.route.versions.Min = 0 }

// Close closes the client's connections.
func (c *Client) Close() { c.peer.Close() }

// Spread lets the client turn to any member that is up, should its own go away.
func (c *Client) Spread(ctx context.Context) error {
	addresses, err := c.Addresses(ctx, None{})
	c.route.add(addresses)
	return err
}

func call[Out any](ctx context.Context, c *Client, name string, in any) (out Out, err error) {
	err = c.peer.Call(ctx, 0, "/api/"+name, in, &out)
	return out, plain(err)
}

// command is call for what changes the crawl.
func command[Out any](ctx context.Context, c *Client, name string, in any) (Out, error) {
	out, err := call[Out](ctx, c, name, in)
	return out, unconfirmed(err)
}

// unconfirmed keeps a user from taking a lost answer for a refusal.
func unconfirmed(err error) error {
	if errors.Is(err, ErrCutShort) || errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, transport.ErrNobodyThere) {
		return fmt.Errorf("%w; the command may still take effect: see `crawler status`", err)
	}
	return err
}

// plain words the error of a connection that broke.
func plain(err error) error {
	var broken *net.OpError
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &broken) && broken.Op != "dial" {
		return ErrCutShort
	}
	return err
}

func (c *Client) upload(ctx context.Context, name string, header http.Header, file io.Reader) (summary ListSummary, err error) {
	answer, err := c.peer.Post(ctx, 0, "/api/"+name, header, io.NopCloser(file))
	if err != nil {
		return summary, unconfirmed(plain(err))
	}
	defer answer.Close()
	err = json.NewDecoder(answer).Decode(&summary)
	return summary, err
}

// Scan has a member gather the rows. If that member goes away, the scan goes
// on from where it was with whichever node the client reaches next.
func (c *Client) Scan(ctx context.Context, request ScanRequest, emit Emit) error {
	const retryGap, patience = 100 * time.Millisecond, 3 * time.Second
	request = request.Clone()
	for heard := time.Now(); ; {
		var failure error
		err := c.peer.Rows(ctx, 0, "/api/scan", request, func(row peer.Row) error {
			request.Pass(Row(row))
			failure = emit(Row(row))
			heard = time.Now()
			return failure
		})
		var refusal *peer.Refusal
		if errors.Is(err, ErrCutShort) && request.Kind == Follow {
			heard = time.Now()
		}
		if request.Slots().Empty() && failure == nil {
			return nil
		}
		if err == nil || failure != nil || errors.As(err, &refusal) || time.Since(heard) > patience || !sleep.For(ctx, retryGap) {
			return err
		}
	}
}

// Status implements Controls, as do the methods that follow.
func (c *Client) Status(ctx context.Context, r StatusRequest) (Status, error) {
	return call[Status](ctx, c, "status", r)
}

func (c *Client) Addresses(ctx context.Context, r None) ([]string, error) {
	return call[[]string](ctx, c, "addresses", r)
}

func (c *Client) Add(ctx context.Context, seeds io.Reader) (ListSummary, error) {
	return c.AddWith(ctx, seeds, config.Credentials{})
}

// The request headers in which seeds bring their credentials, as the body is the seed file.
const (
	HeaderForSeeds = "Seed-Header"
	LoginForSeeds  = "Seed-Basic-Auth"
)

func (c *Client) AddWith(ctx context.Context, seeds io.Reader, credentials config.Credentials) (ListSummary, error) {
	if err := credentials.Check(); err != nil { // the transport's own error would quote the secret
		return ListSummary{}, err
	}
	return c.upload(ctx, "seeds", http.Header{HeaderForSeeds: credentials.Headers, LoginForSeeds: {credentials.BasicAuth}}, seeds)
}

func (c *Client) Block(ctx context.Context, blocklist io.Reader) (ListSummary, error) {
	return c.upload(ctx, "blocklist", nil, blocklist)
}

func (c *Client) Unseed(ctx context.Context, r UnseedRequest) (Unseeded, error) {
	return command[Unseeded](ctx, c, "unseed", r)
}

func (c *Client) Set(ctx context.Context, r SetRequest) (None, error) {
	return command[None](ctx, c, "set", r)
}

func (c *Client) Pause(ctx context.Context, r None) (None, error) {
	return command[None](ctx, c, "pause", r)
}

func (c *Client) Resume(ctx context.Context, r None) (None, error) {
	return command[None](ctx, c, "resume", r)
}

func (c *Client) Wait(ctx context.Context, r None) (None, error) {
	return call[None](ctx, c, "wait", r)
}

func (c *Client) Recover(ctx context.Context, r None) (None, error) {
	return command[None](ctx, c, "recover", r)
}

func (c *Client) Recrawl(ctx context.Context, r SweepRequest) (None, error) {
	return command[None](ctx, c, "recrawl", r)
}

func (c *Client) Delete(ctx context.Context, r SweepRequest) (Swept, error) {
	return command[Swept](ctx, c, "delete", r)
}

func (c *Client) Leave(ctx context.Context, r MemberRequest) (None, error) {
	return command[None](ctx, c, "leave", r)
}

func (c *Client) Stop(ctx context.Context, r MemberRequest) (None, error) {
	return command[None](ctx, c, "stop", r)
}

func (c *Client) Remove(ctx context.Context, r MemberRequest) (None, error) {
	return command[None](ctx, c, "remove", r)
}
