package visit

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestSilentRequestsAreBoundedAndMakeWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers, room, hosts = 8, 32, 300
		c := newCrew(workers, room)
		var requests sync.WaitGroup
		var open atomic.Int32
		began := time.Now()
		for i := range hosts {
			c.hire(t.Context())
			synctest.Wait()
			if open.Add(1) > workers+room {
				t.Fatalf("%d are open", open.Load())
			}
			requests.Go(func() {
				ctx, cut := context.WithCancelCause(t.Context())
				s, slow := &shift{silence: longSilence, cut: cut, stepped: func() {}}, i%50 == 0
				c.listen(s, slow)
				select {
				case <-time.After(30 * time.Second):
				case <-ctx.Done():
					if slow || time.Since(s.began) < leastWait || !errors.Is(context.Cause(ctx), errCrowdedOut) {
						t.Errorf("request %d was cut short after %v", i, time.Since(s.began))
					}
				}
				open.Add(-1)
				c.heard(s)
				c.end(s)
			})
		}
		if took := time.Since(began); took > 15*time.Second {
			t.Errorf("the last began after %v", took)
		}
		requests.Wait()
		if c.busy != 0 {
			t.Errorf("%d workers stay busy", c.busy)
		}
	})
}
