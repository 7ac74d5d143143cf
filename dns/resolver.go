// Package dns resolves host names through a cache of bounded size.
//
// One name is looked up by one caller at a time, and the others share the
// answer. A host's addresses always come in the same order, whatever order the
// name server gave, so that all nodes take the same one for its first.
package dns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	cacheSize     = 1 << 16 // names
	lookupTimeout = 20 * time.Second

	// The system's resolver does not tell a record's own lifetime.
	keepFound   = 5 * time.Minute
	keepMissing = 30 * time.Second
	keepFailed  = 500 * time.Millisecond // so that each retry asks anew
)

// Options configures a Resolver.
type Options struct {
	Server string // HOST[:PORT] to ask; "" for the system's name servers
}

// Resolver is a caching resolver, safe for concurrent use.
type Resolver struct {
	server string
	ask    func(ctx context.Context, network, host string) ([]netip.Addr, error)

	watch watch

	mu      sync.Mutex
	cache   *simplelru.LRU[string, answer]
	pending map[string]chan struct{} // closed when that name's look-up ends
}

type answer struct {
	addresses []netip.Addr
	err       error
	expires   time.Time
}

// New returns a Resolver. The hosts file counts with any server.
func New(o Options) *Resolver {
	cache, _ := simplelru.NewLRU[string, answer](cacheSize, nil) // fails only for a size below 1
	r := &Resolver{server: o.Server, cache: cache, pending: map[string]chan struct{}{}}
	if _, _, err := net.SplitHostPort(o.Server); err != nil && o.Server != "" {
		r.server = net.JoinHostPort(strings.Trim(o.Server, "[]"), "53")
	}
	system := &net.Resolver{PreferGo: o.Server != "", Dial: r.dial}
	r.ask = func(ctx context.Context, network, host string) ([]netip.Addr, error) {
		addresses, err := system.LookupNetIP(ctx, network, host)
		if isMissing(err) && edgeHyphen.MatchString(host) { // and so not in the hosts file
			return r.askHyphenated(ctx, network, host)
		}
		return addresses, err
	}
	r.watch.ask = func(ctx context.Context, name string) error {
		_, err := system.LookupTXT(ctx, name)
		return err
	}
	return r
}

// dial connects to a name server. Package net would keep the socket of an abandoned look-up until it times out.
func (r *Resolver) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, cmp.Or(r.server, address))
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() }) // it may be closed by then
	}
	return conn, err
}

// Literal returns the addresses of a host that needs no look-up: an IP address,
// in brackets or not, or localhost or a name under it (RFC 6761). For any other
// host it returns nil.
func Literal(host string) []netip.Addr {
	if name := strings.TrimSuffix(host, "."); name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return []netip.Addr{address.Unmap()}
	}
	return nil
}

// Lookup returns at least one address of host, in ascending order with IPv4
// first. The caller must not change the slice. The error is that of ctx, or wraps
// a *net.DNSError, or syscall.EMFILE if this process is out of descriptors. If only
// the IPv6 half of the answer could be had, that comes with the error of the other.
func (r *Resolver) Lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if addresses := Literal(host); addresses != nil {
		return addresses, nil
	}
	for ctx.Err() == nil {
		r.mu.Lock()
		if known, ok := r.cache.Get(host); ok && time.Now().Before(known.expires) {
			r.mu.Unlock()
			return known.addresses, known.err
		}
		done, underWay := r.pending[host]
		if !underWay {
			r.pending[host] = make(chan struct{})
		}
		r.mu.Unlock()
		if !underWay {
			return r.lead(ctx, host)
		}
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// lead does the look-up that others wait for. If it leaves nothing in the
// cache, one of them takes over.
func (r *Resolver) lead(ctx context.Context, host string) ([]netip.Addr, error) {
	host = strings.Clone(host) // it may be part of a long URL
	addresses, keep, err := r.resolve(ctx, host)
	r.mu.Lock()
	defer r.mu.Unlock()
	if keep > 0 {
		r.cache.Add(host, answer{addresses, err, time.Now().Add(keep)})
	}
	close(r.pending[host])
	delete(r.pending, host)
	return addresses, err
}

// resolve asks the name server, and says how long the outcome may be kept.
func (r *Resolver) resolve(ctx context.Context, host string) (_ []netip.Addr, keep time.Duration, _ error) {
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	began := time.Now()
	addresses, err := r.askWhole(limited, host)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	addresses = slices.Compact(addresses)
	if err == nil {
		r.watch.answered(host)
		return addresses, keepFound, nil
	}
	if ctx.Err() != nil {
		return nil, 0, ctx.Err()
	}
	// Package net keeps only the text of a socket error. The text of EMFILE is
	// also the start of that of ENFILE.
	if strings.Contains(err.Error(), syscall.EMFILE.Error()) {
		return nil, 0, fmt.Errorf("lookup %s: %w", host, syscall.EMFILE)
	}
	failure := net.DNSError{Name: host, Err: err.Error()}
	if reported, ok := errors.AsType[*net.DNSError](err); ok {
		failure = *reported
	}
	if r.server != "" {
		failure.Server = r.server // package net names the one it meant to dial
	}
	switch {
	case failure.IsNotFound:
		r.watch.answered("")
		return nil, keepMissing, &failure
	case len(addresses) > 0:
		return addresses, keepFailed + 3*time.Since(began), &failure // a host is not to spend its time on look-ups
	}
	down := r.watch.isDown(ctx, began)
	switch {
	case ctx.Err() != nil:
		return nil, 0, ctx.Err()
	case down:
		return nil, keepFailed, fmt.Errorf("%w: %w", ErrDown, &failure)
	}
	return nil, keepFailed, &failure
}

// askWhole does not take half an answer for the whole. Package net hides the failure of
// one family behind the addresses of the other, or even behind its lack of any. So
// unless there is an IPv4 address, the families that gave none are asked for singly.
func (r *Resolver) askWhole(ctx context.Context, host string) ([]netip.Addr, error) {
	addresses, err := r.ask(ctx, "ip", host)
	if err != nil && !isMissing(err) || slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap().Is4() }) {
		return addresses, err
	}
	if strings.Contains(host, ".") && !strings.HasSuffix(host, ".") {
		host += "." // or a search domain's address might be mixed in
	}
	for _, family := range []string{"ip4", "ip6"} {
		more, familyErr := r.ask(ctx, family, host)
		if familyErr != nil && !isMissing(familyErr) {
			return addresses, familyErr
		}
		addresses = append(addresses, more...)
		if len(addresses) > 0 {
			return addresses, nil
		}
	}
	return nil, err
}

// isMissing reports whether err is an answer: that there is no such name, or no such record.
func isMissing(err error) bool {
	failure, ok := errors.AsType[*net.DNSError](err)
	_, otherFamily := errors.AsType[*net.AddrError](err) // in the hosts file
	return ok && failure.IsNotFound || otherFamily
}
