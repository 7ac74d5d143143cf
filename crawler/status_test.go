package crawler_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

func TestSlotsAreShortOfCopiesWhileSeatsAreEmpty(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		wantShort := func(when string, want int) {
			c.t.Helper()
			c.await(when, func(s api.Status) bool { return s.Moving == 0 || want > 0 })
			status, own := c.status(), c.running()[0].Controls.(interface{ Own() api.Status }).Own() // the metrics go by Own
			if status.UnderReplicated != want || own.UnderReplicated != want {
				c.t.Errorf("%s, %d and %d slots are short of copies, want %d", when, status.UnderReplicated, own.UnderReplicated, want)
			}
		}
		c.form(1)
		wantShort("on a lone node", 0)
		c.form(1)
		wantShort("in a group of two", 0)
		for _, m := range []*member{c.members[1], c.members[0]} { // without the first, the view stands still
			c.kill(m)
			time.Sleep(time.Minute)
			wantShort("without "+m.name, weburl.Slots)
			s := c.status()
			if !strings.HasPrefix(s.Notes[0], m.name+" ") || !strings.Contains(s.Notes[0], "pages are safe") || (s.Uncounted > 0) != (m == c.members[0]) {
				c.t.Errorf("without %s, %d slots are not counted, and the notes are %q", m.name, s.Uncounted, s.Notes)
			}
			c.resume(m)
			c.settle()
		}

		c.form(1)
		for _, m := range c.members[1:] {
			c.stop(m)
			o := c.options(m)
			o.MinFree = math.MaxInt64 / 2
			c.must(c.start(m, o))
		}
		time.Sleep(time.Minute)
		wantShort("with two of three paused", weburl.Slots)
	})
}
