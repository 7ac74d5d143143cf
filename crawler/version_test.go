package crawler_test

import (
	"errors"
	"testing"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/gcs"
)

// The settings that came with version 2 let nodes stand in for a release before it, and for one that knows both.
func TestNodesAreUpgradedOneByOne(t *testing.T) {
	skipIfShort(t)
	older, newer := gcs.Versions{Min: 1, Max: 1}, gcs.Versions{Min: 1, Max: 2}
	scenario(t, nil, func(c *cluster) {
		c.versions = older
		c.form(3)
		set := func() error {
			_, err := c.members[0].Set(c.t.Context(), api.SetRequest{Changes: config.Changes{"nofollow": {"off"}}})
			return err
		}
		c.versions = newer
		for i, behind := range []string{"n1, n2, n3", "n2, n3", "n3"} {
			c.wantError(set(), "--nofollow needs a group of version 2, and this one is at 1: first upgrade "+behind)
			if i > 0 {
				c.awaitNote("the group stays at version 1 until these members are upgraded: " + behind)
			}
			c.stop(c.members[i])
			c.resume(c.members[i])
			<-c.members[i].Ready()
			c.settle()
		}
		c.must(set())
		if s := c.status(); s.GroupVersion != 2 || s.Members[0].GroupVersion != 2 || s.Settings["nofollow"] != "off" {
			c.t.Errorf("the group is at version %d, with --nofollow %s", s.GroupVersion, s.Settings["nofollow"])
		}

		c.versions = older
		if err := c.start(c.newMember()); !errors.Is(err, gcs.ErrVersion) {
			c.t.Errorf("a joiner that is too old got %v", err)
		}
		c.finish(0)
	})
}
