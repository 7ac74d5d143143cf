package crawler_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
	"crawler/gcs/bulk"
)

// addUnreadableOn adds seeds whose list one member cannot load until mend is called.
// A folder has the file's name there, so the member seems to have the list.
func (c *cluster) addUnreadableOn(m *member, seeds []string) (mend func()) {
	c.t.Helper()
	text := strings.Join(seeds, "\n") + "\n"
	list, err := bulk.HashOf(strings.NewReader(text))
	c.must(err)
	path := bulk.Path(folder.Folder(m.dir).Lists(), list)
	c.must(os.Mkdir(path, 0o700))
	_, err = c.members[0].Add(c.t.Context(), listOf(seeds...))
	c.must(err)
	return func() { c.must(errors.Join(os.Remove(path), os.WriteFile(path, []byte(text), 0o600))) }
}

func TestNoLinkIsJudgedBeforeTheFirstSeedsAreLoaded(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.seeds = nil
		c.join()
		late := c.join()
		c.await("the slots to settle", func(s api.Status) bool { return s.Members[1].Slots > 0 && s.Moving == 0 })
		mend := c.addUnreadableOn(late, c.web.Seeds())
		c.awaitPages(100)
		mend()
		c.finish(0)
	})
}

func TestNoSlotOpensUnderOlderRules(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.seeds = c.seeds[:1]
		c.form(2)
		first, late := c.members[0], c.members[1]
		mend := c.addUnreadableOn(late, c.web.Seeds()[1:])
		c.awaitPages(100)
		c.stop(first)
		time.Sleep(10 * scenarioGap) // in which it would take up the queues that it was handed
		mend()
		c.finish(0)
	})
}
