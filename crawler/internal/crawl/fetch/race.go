package fetch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	// attemptDelay is the head start of each address over the next (RFC 8305, 5).
	attemptDelay = 250 * time.Millisecond
	// maxAttempts is how many of a host's addresses are dialled at once, if descriptors can be spared.
	maxAttempts = 8
)

// inDialOrder puts preferred first, if it is among addresses, and lets the families
// take turns (RFC 8305, 4). Addresses is in ascending order.
func inDialOrder(addresses []netip.Addr, preferred netip.Addr) []netip.Addr {
	if len(addresses) < 2 {
		return addresses
	}
	rest, ordered := slices.Clone(addresses), make([]netip.Addr, 0, len(addresses))
	for i := slices.Index(rest, preferred); len(rest) > 0; {
		i = max(i, 0)
		next := rest[i]
		ordered, rest = append(ordered, next), slices.Delete(rest, i, i+1)
		i = slices.IndexFunc(rest, func(a netip.Addr) bool { return a.Is4() != next.Is4() })
	}
	return ordered
}

type attempt struct {
	socket  net.Conn
	address netip.Addr
	err     error
}

// race connects to the first of the addresses that answers. With none it leaves the name to Options.Dial.
func (c *Client) race(ctx context.Context, host string, addresses []netip.Addr, port int) attempt {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	if len(addresses) == 0 {
		socket, err := c.dial(ctx, hostPort(host, port))
		return attempt{socket: socket, err: err}
	}
	try := func(ctx context.Context, address netip.Addr) attempt {
		socket, err := c.dial(ctx, netip.AddrPortFrom(address, uint16(port)).String())
		return attempt{socket, address, err}
	}
	if len(addresses) == 1 {
		return try(ctx, addresses[0])
	}

	ended, open := make(chan attempt, len(addresses)), 0
	var stops []context.CancelFunc
	defer func() {
		for cancel(); open > 0; open-- {
			if loser := <-ended; loser.err == nil {
				_ = loser.socket.Close() // nothing was sent on it
			}
		}
	}()
	var failed attempt
	for borrowed := 0; ; {
		var nextTurn <-chan time.Time
		if len(addresses) > 0 && ctx.Err() == nil {
			// Two sockets are a request's own. With no third to be had, the latest attempt makes way.
			if open >= 2+borrowed && open < maxAttempts && c.spareSockets.TryAcquire(1) {
				borrowed++
				defer c.spareSockets.Release(1)
			} else if open >= 2+borrowed {
				stops[len(stops)-1]()
			}
			own, stop := context.WithCancel(ctx)
			go func(address netip.Addr) {
				defer stop()
				ended <- try(own, address)
			}(addresses[0])
			addresses, stops, open, nextTurn = addresses[1:], append(stops, stop), open+1, time.After(attemptDelay)
		}
		for waits := true; waits; {
			if open == 0 {
				return failed
			}
			select {
			case <-nextTurn:
				waits = false
			case a := <-ended:
				open--
				if a.err == nil {
					return a
				}
				if !errors.Is(a.err, context.Canceled) || ctx.Err() != nil {
					failed, waits = moreTelling(failed, a), false
				}
			}
		}
	}
}

// moreTelling picks one of two failures. "No route" for a family that this machine lacks tells least.
func moreTelling(first, second attempt) attempt {
	if first.err == nil || classify(first.err, causeNetwork).Cause == causeNetwork {
		return second
	}
	return first
}

func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	if c.options.Dial != nil {
		return c.options.Dial(ctx, address)
	}
	// No connection is quiet long enough for TCP keep-alives to earn their system calls.
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address)
}
