package dns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"crawler/dns/dnstest"
)

// scripted returns a resolver whose look-ups take a second, and their count.
func scripted(err error) (*Resolver, *atomic.Int32) {
	r, asked := New(Options{}), new(atomic.Int32)
	r.watch.ask = func(context.Context, string) error { return nil }
	r.ask = func(ctx context.Context, network, _ string) ([]netip.Addr, error) {
		if network != "ip" {
			return nil, err
		}
		asked.Add(1)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
		if err != nil {
			return nil, err
		}
		return []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("::ffff:192.0.2.9"), netip.MustParseAddr("192.0.2.1")}, nil
	}
	return r, asked
}

func TestConcurrentLookupsAreShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, asked := scripted(nil)
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				if got, err := r.Lookup(t.Context(), "a.test"); fmt.Sprint(got) != "[192.0.2.1 192.0.2.9 2001:db8::1]" {
					t.Errorf("got %v, %v", got, err)
				}
			})
		}
		callers.Wait()
		if asked.Load() != 1 {
			t.Errorf("asked %d times", asked.Load())
		}
	})
}

func TestAWaiterTakesOverFromACancelledLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := scripted(nil)
		short, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() {
			if _, err := r.Lookup(short, "a.test"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the leader got %v", err)
			}
		}()
		synctest.Wait()
		if _, err := r.Lookup(t.Context(), "a.test"); err != nil {
			t.Errorf("the waiter got %v", err)
		}
	})
}

func TestHowLongOutcomesAreKept(t *testing.T) {
	for keep, failure := range map[time.Duration]error{
		keepFound:   nil,
		keepMissing: &net.DNSError{IsNotFound: true},
		keepFailed:  &net.DNSError{IsTimeout: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, asked := scripted(failure)
			for i, step := range []struct {
				wait  time.Duration
				asked int32
			}{{0, 1}, {keep - 1, 1}, {1, 2}} {
				time.Sleep(step.wait)
				if _, err := r.Lookup(t.Context(), "a.test"); (err == nil) != (failure == nil) || asked.Load() != step.asked {
					t.Errorf("%v, step %d: %v after asking %d times", keep, i, err, asked.Load())
				}
			}
		})
	}
}

func TestLackOfDescriptorsIsToldApartAndForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := scripted(&net.DNSError{Err: "dial udp: socket: " + syscall.EMFILE.Error()})
		if _, err := r.Lookup(t.Context(), "a.test"); !errors.Is(err, syscall.EMFILE) || r.cache.Len() != 0 {
			t.Errorf("got %v with %d cached", err, r.cache.Len())
		}
	})
}

func TestCacheIsBoundedAndLiteralsAreFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, asked := scripted(nil)
		r.cache.Resize(2)
		for _, host := range []string{"a.test", "b.test", "c.test", "192.0.2.1", "[::1]", "localhost", "app.localhost."} {
			if got, err := r.Lookup(t.Context(), host); len(got) == 0 {
				t.Errorf("%s: %v", host, err)
			}
		}
		if asked.Load() != 3 || r.cache.Len() != 2 || len(r.pending) != 0 {
			t.Errorf("asked %d, cached %d, pending %d", asked.Load(), r.cache.Len(), len(r.pending))
		}
	})
}

func TestServerGetsTheDefaultPort(t *testing.T) {
	for server, want := range map[string]string{"192.0.2.1": "192.0.2.1:53", "::1": "[::1]:53", "[::1]": "[::1]:53", "[::1]:54": "[::1]:54"} {
		if got := New(Options{Server: server}).server; got != want {
			t.Errorf("%s: got %s", server, got)
		}
	}
}

// zone answers a question with a code and at most one address.
type zone func(name string, kind dnsmessage.Type) (dnsmessage.RCode, string)

// serve returns a resolver for a name server on loopback, and a way to change what that says.
func serve(t *testing.T, z zone) (*Resolver, func(zone)) {
	var current atomic.Pointer[zone]
	current.Store(&z)
	server := dnstest.Serve(t, func(name string, kind dnsmessage.Type) (dnsmessage.RCode, []string) {
		code, address := (*current.Load())(name, kind)
		return code, strings.Fields(address)
	})
	return New(Options{Server: server}), func(z zone) { current.Store(&z) }
}

func healthy(name string, _ dnsmessage.Type) (dnsmessage.RCode, string) {
	switch {
	case strings.HasSuffix(name, "known.test."):
		return dnsmessage.RCodeSuccess, "127.0.0.7"
	case strings.Contains(name, "dead.test."):
		return dnsmessage.RCodeServerFailure, ""
	}
	return dnsmessage.RCodeNameError, ""
}

func TestOwnServer(t *testing.T) {
	r, _ := serve(t, healthy)
	if got, err := r.Lookup(t.Context(), "known.test"); fmt.Sprint(got) != "[127.0.0.7]" {
		t.Errorf("got %v, %v", got, err)
	}
	_, err := r.Lookup(t.Context(), "missing.test")
	if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound || failure.Server != r.server {
		t.Errorf("got %v", err)
	}
}

func TestHalfAnAnswerIsNotTheWhole(t *testing.T) {
	for _, c := range []struct {
		broken dnsmessage.Type
		code   dnsmessage.RCode
		other  string
	}{
		{dnsmessage.TypeA, dnsmessage.RCodeServerFailure, ""},
		{dnsmessage.TypeA, dnsmessage.RCodeRefused, ""},
		{dnsmessage.TypeAAAA, dnsmessage.RCodeServerFailure, ""},
		{dnsmessage.TypeA, dnsmessage.RCodeServerFailure, "2001:db8::1"},
	} {
		r, _ := serve(t, func(_ string, kind dnsmessage.Type) (dnsmessage.RCode, string) {
			if kind == c.broken {
				return c.code, ""
			}
			return dnsmessage.RCodeSuccess, c.other
		})
		got, err := r.Lookup(t.Context(), "half.test")
		kept, _ := r.cache.Get("half.test")
		if err == nil || isMissing(err) || errors.Is(err, ErrDown) || (len(got) > 0) != (c.other != "") || time.Until(kept.expires) >= keepMissing {
			t.Errorf("%+v: got %v, %v for %v", c, got, err, time.Until(kept.expires))
		}
	}
	r, _ := serve(t, func(string, dnsmessage.Type) (dnsmessage.RCode, string) {
		return dnsmessage.RCodeSuccess, "2001:db8::1"
	})
	if got, err := r.Lookup(t.Context(), "six.test"); len(got) != 1 || err != nil {
		t.Errorf("a host with only IPv6: %v, %v", got, err)
	}
}

func TestAnOutageIsToldFromADeadZone(t *testing.T) {
	failing := func(string, dnsmessage.Type) (dnsmessage.RCode, string) { return dnsmessage.RCodeServerFailure, "" }
	intranet := func(name string, kind dnsmessage.Type) (dnsmessage.RCode, string) {
		if strings.HasSuffix(name, "known.test.") {
			return healthy(name, kind)
		}
		return dnsmessage.RCodeRefused, ""
	}
	r, change := serve(t, healthy)
	for _, step := range []struct {
		zone zone
		name string
		want State
	}{
		{healthy, "a.dead.test", Up},
		{failing, "a.known.test", Absent},
		{healthy, "b.known.test", Up},
		{intranet, "outside.test", Up},
		{failing, "c.known.test", Down},
		{healthy, "b.dead.test", Up},
	} {
		change(step.zone)
		r.watch.probedAt = time.Time{}
		if _, err := r.Lookup(t.Context(), step.name); r.State() != step.want || errors.Is(err, ErrDown) != (step.want != Up) {
			t.Errorf("%s: state %d, %v", step.name, r.State(), err)
		}
	}
}
