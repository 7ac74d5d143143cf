package gcs

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

func TestJoinErrors(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		a := c.newNode()
		a.adjust = func(o *Options) {
			o.Admit = func(_ context.Context, request []byte) error {
				if len(request) > 0 {
					return errors.New("will not have " + string(request))
				}
				return nil
			}
		}
		c.must(a.create())
		nobody, hole := c.newNode(), c.newNode()
		for _, test := range []struct {
			adjust  func(*Options)
			through []*testNode
			want    error
			text    string
		}{
			{func(o *Options) { o.Token = "other" }, []*testNode{nobody, a}, ErrWrongToken, a.address()},
			{nil, []*testNode{nobody}, ErrNobodyThere, "refused"},
			{nil, []*testNode{hole, hole, hole}, ErrNobodyThere, hole.address()},
			{func(o *Options) { o.Protocol = "2" }, []*testNode{a}, ErrProtocol, `"1" and this node "2"`},
			{func(o *Options) { o.Advertise = hole.address() }, []*testNode{a}, ErrDialBack, hole.address()},
			{func(o *Options) { o.Advertise = a.address() }, []*testNode{a}, ErrDialBack, a.address()},
			{func(o *Options) { o.Name = a.name }, []*testNode{a}, ErrNameTaken, a.name},
			{func(o *Options) { o.Name = "bell\a" }, []*testNode{a}, nil, "printable"},
			{func(o *Options) { o.Request = []byte("this") }, []*testNode{a}, nil, "will not have this"},
		} {
			n := c.newNode()
			n.adjust = test.adjust
			c.isolate(hole)
			start := time.Now()
			err := n.join(c.t.Context(), test.through...)
			if err == nil || test.want != nil && !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.text) {
				c.t.Errorf("got %v, want %v with %q", err, test.want, test.text)
			}
			if files, _ := os.ReadDir(n.dir); len(files) > 0 || time.Since(start) > 3*time.Second {
				c.t.Errorf("%v took %v and left %d files", err, time.Since(start), len(files))
			}
		}
		if v := a.group().View(); v.ID != 1 {
			c.t.Errorf("refused joins led to %+v", v)
		}
	})
}

func TestJoinInterruptedAtAnyMoment(t *testing.T) {
	for _, victim := range []string{"joiner", "contact"} {
		for moment := 5 * time.Millisecond; moment < 40*time.Millisecond; moment += 2 * time.Millisecond {
			inBubble(t, 1, func(c *cluster) {
				c.net.SetDelay(time.Millisecond, time.Millisecond)
				a, b := c.newNode(), c.newNode()
				c.must(a.create())
				ctx, cancel := context.WithTimeout(c.t.Context(), moment)
				defer cancel()
				_ = b.join(ctx, a) // an early end leaves what a kill would
				b.crash()
				if victim == "contact" {
					a.crash()
					c.must(a.resume())
				}
				c.must(b.join(c.t.Context(), a))
				c.within(time.Second, "a group of two", func() bool { return agreed(a, b) })
				if v := a.group().View(); len(v.Absent) > 0 || v.Members[1].Name != b.name {
					c.t.Errorf("after %v: %+v", moment, v)
				}
			})
		}
	}
}

func TestAbandonedJoinLeavesNoTrace(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		a, b := c.form(1)[0], c.newNode()
		ctx, cancel := context.WithCancel(c.t.Context())
		seats := func() int { return len(a.group().loop.facts().seats) }
		go func() {
			defer cancel()
			for seats() < 2 {
				time.Sleep(50 * time.Microsecond)
			}
		}()
		c.wantError(b.join(ctx, a), context.Canceled)
		a.crash()
		c.must(a.resume())
		c.within(10*time.Millisecond, "a lease", a.group().Leased)
		c.within(time.Minute, "the seat's expiry", func() bool { return seats() == 1 })
		_, _, err := Inspect(b.dir, nil)
		c.wantError(err, ErrNoGroup)
	})
}
