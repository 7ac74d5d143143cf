package crawler_test

import (
	"slices"
	"testing"

	"crawler/crawler/api"
	"crawler/crawler/config"
)

// fillDisk starts a member again with a --min-free that no disk has.
func (c *cluster) fillDisk(m *member) {
	c.t.Helper()
	c.kill(m)
	o := c.options(m)
	o.MinFree = 1 << 60
	c.must(c.start(m, o))
	c.await("it to be put out", func(s api.Status) bool {
		return slices.ContainsFunc(s.Members, func(other api.Member) bool { return other.Name == m.name && other.State != "up" })
	})
}

func TestAPausedNodeDropsWhatOthersHaveTakenOverAndLeaves(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		c.finish(0)
		full := c.members[2]
		before := full.storeSize()
		c.fillDisk(full)
		c.await("it to give back its disk", func(api.Status) bool { return full.storeSize() < before/10 })
		c.leave(full, full)
		c.finish(0)
	})
}

func TestAPausedNodeHandsOverItsOnlyCopies(t *testing.T) {
	scenario(t, config.Changes{"replicas": {"1"}}, func(c *cluster) {
		c.form(2)
		c.awaitPages(200)
		c.fillDisk(c.members[1])
		c.leave(c.members[0], c.members[1])
		c.finish(aSecondsWork)
	})
}
