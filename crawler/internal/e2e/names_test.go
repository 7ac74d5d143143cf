package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"crawler/crawler/api"
	"crawler/dns/dnstest"
	"crawler/gcs/memnet"
)

// withNameServer runs a story in real time, since name servers are reached by real sockets.
func withNameServer(t *testing.T, zone dnstest.Zone, story func(*crawl)) {
	t.Parallel()
	server := dnstest.Serve(t, zone)
	c := &crawl{web: newWeb(t), group: memnet.New(1), workers: 16}
	c.serve("*.test", fan(3, leaf).site)
	c.set("dns-server=" + server)
	story(c)
}

func (c *crawl) until(holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("it never came to be: %+v", c.status())
		}
	}
}

func TestHalfAnswersAndOutagesOfDNS(t *testing.T) {
	var down, half atomic.Bool
	down.Store(true)
	half.Store(true)
	withNameServer(t, func(name string, kind dnsmessage.Type) (dnsmessage.RCode, []string) {
		six := map[string][]string{"empty.test.": {}, "private.test.": {"fd00::1"}, "unusable.test.": {"2001:db8::1"}}[name]
		if down.Load() || six != nil && half.Load() && kind == dnsmessage.TypeA {
			return dnsmessage.RCodeServerFailure, nil
		}
		return dnsmessage.RCodeSuccess, append(six, "192.0.2.7")
	}, func(c *crawl) {
		c.fail("2001:db8::1", refuses)
		c.add(site)
		c.until(func() bool {
			return slices.ContainsFunc(c.status().Notes, func(note string) bool { return strings.Contains(note, "waits for DNS") })
		})
		down.Store(false)
		c.wait()
		hosts := []string{"empty.test", "private.test", "unusable.test"}
		for _, host := range hosts {
			c.add("http://" + host)
		}
		c.until(func() bool {
			failing := rows[api.Host](c, api.ScanRequest{Kind: api.Hosts})
			return len(slices.DeleteFunc(failing, func(h api.Host) bool { return h.Failures == 0 })) == len(hosts)
		})
		half.Store(false)
		c.wait()
		c.expect(c.status().Pages == 16 && len(c.status().Notes) == 0, "the status is %+v with %q", c.status().Counts, c.status().Notes)
	})
}

func TestNamesThatAreNeverAnsweredStarveNoOthers(t *testing.T) {
	withNameServer(t, func(name string, _ dnsmessage.Type) (dnsmessage.RCode, []string) {
		if strings.HasPrefix(name, "silent") {
			return dnstest.NoAnswer, nil
		}
		return dnsmessage.RCodeSuccess, []string{"192.0.2.7"}
	}, func(c *crawl) {
		// Fourteen times as many as there are workers come to wait at once.
		var seeds []string
		for i := range 14 * c.workers {
			seeds = append(seeds, fmt.Sprintf("http://silent%d.test", i))
		}
		c.set("timeout=2s")
		c.add(seeds...)
		c.until(func() bool { return c.status().Members[0].Open >= len(seeds) })
		c.add(site)
		c.until(func() bool { return c.status().Pages == 4 })
	})
}

func TestPerIPHoldsAtTheAddressThatWinsARace(t *testing.T) {
	withNameServer(t, func(name string, _ dnsmessage.Type) (dnsmessage.RCode, []string) {
		return dnsmessage.RCodeSuccess, []string{"192.0.2." + name[:1], "192.0.2.99"}
	}, func(c *crawl) {
		c.set("per-ip=1")
		c.serve("*.test", after(20*time.Millisecond, fan(3, leaf).site))
		var seeds []string
		for _, n := range []string{"3", "4", "5"} {
			c.fail("192.0.2."+n, silent)
			seeds = append(seeds, "http://"+n+".test")
		}
		took := c.run(seeds...)
		c.expect(c.status().Pages == 12 && mostOpen(c.log("")) == 1 && took < 25*time.Second, "%d pages in %v, %d at once", c.status().Pages, took, mostOpen(c.log("")))
	})
}
