package fetch

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
)

func TestFamiliesTakeTurns(t *testing.T) {
	var addresses []netip.Addr
	for _, text := range []string{"192.0.2.1", "192.0.2.2", "192.0.2.3", "2001:db8::1"} {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	for preferred, want := range map[netip.Addr]string{
		{}:           "[192.0.2.1 2001:db8::1 192.0.2.2 192.0.2.3]",
		addresses[2]: "[192.0.2.3 2001:db8::1 192.0.2.1 192.0.2.2]",
	} {
		if got := fmt.Sprint(inDialOrder(addresses, preferred)); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestALateAddressWinsWithFewSockets(t *testing.T) {
	for _, spare := range []int64{0, 100} {
		synctest.Test(t, func(t *testing.T) {
			var addresses []netip.Addr
			for i := range byte(12) {
				addresses = append(addresses, netip.AddrFrom4([4]byte{192, 0, 2, i}))
			}
			var open atomic.Int64
			client := newClient(t, Options{Dial: func(ctx context.Context, address string) (net.Conn, error) {
				if address == "192.0.2.11:80" {
					synctest.Wait()
					if open.Load() >= min(2+spare, maxAttempts) {
						t.Errorf("%d others are open", open.Load())
					}
					ours, _ := net.Pipe()
					return ours, nil
				}
				open.Add(1)
				defer open.Add(-1)
				<-ctx.Done()
				return nil, ctx.Err()
			}})
			client.spareSockets = semaphore.NewWeighted(spare)
			began := time.Now()
			if won := client.race(t.Context(), "", addresses, 80); won.address != addresses[11] || time.Since(began) != 11*attemptDelay || open.Load() > 0 {
				t.Errorf("got %+v after %v", won, time.Since(began))
			}
			if lost := client.race(t.Context(), "", addresses[:11], 80); classify(lost.err, "").Cause != causeTimeout || !client.spareSockets.TryAcquire(spare) {
				t.Errorf("got %v", lost.err)
			}
		})
	}
}
