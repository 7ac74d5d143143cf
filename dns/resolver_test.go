package dns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// scripted returns a resolver whose look-ups take a second, and their count.
func scripted(err error) (*Resolver, *atomic.Int32) {
	r, asked := New(Options{}), new(atomic.Int32)
	r.ask = func(ctx context.Context, _, _ string) ([]netip.Addr, error) {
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

func TestOwnServer(t *testing.T) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var server sync.WaitGroup
	defer server.Wait()
	defer socket.Close()
	server.Go(func() {
		for packet := make([]byte, 1500); ; {
			var m dnsmessage.Message
			n, from, err := socket.ReadFrom(packet)
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			m.Response, m.RecursionAvailable = true, true
			if q := m.Questions[0]; q.Name.String() != "known.test." {
				m.RCode = dnsmessage.RCodeNameError
			} else if q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
					Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 7}},
				}}
			}
			reply, _ := m.Pack()
			_, _ = socket.WriteTo(reply, from)
		}
	})
	r := New(Options{Server: socket.LocalAddr().String()})
	if got, err := r.Lookup(t.Context(), "known.test"); fmt.Sprint(got) != "[127.0.0.7]" {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = r.Lookup(t.Context(), "unknown.test")
	if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound || failure.Server != r.server {
		t.Errorf("got %v", err)
	}
}
