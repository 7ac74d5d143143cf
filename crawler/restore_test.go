package crawler_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/gcs"
)

// backUp copies the folder of a node that is not running.
func (c *cluster) backUp(m *member) (backup string) {
	backup = c.t.TempDir()
	c.must(os.CopyFS(backup, os.DirFS(m.dir)))
	return backup
}

func (c *cluster) putBack(m *member, backup string) {
	c.must(errors.Join(os.RemoveAll(m.dir), os.CopyFS(m.dir, os.DirFS(backup))))
}

func (c *cluster) stopAll() {
	for _, m := range c.running() {
		c.stop(m)
	}
}

// wantRefused waits for a node that runs on an old copy to end, having fetched nothing.
func (c *cluster) wantRefused(m *member) {
	c.t.Helper()
	select {
	case <-m.Done():
	case <-time.After(time.Minute):
		c.t.Fatalf("the old copy of %s is still running", m.name)
	}
	if err := m.Err(); !errors.Is(err, gcs.ErrOldCopy) {
		c.t.Fatalf("the old copy of %s ended with %v", m.name, err)
	}
	m.Node = nil
}

func TestAnOldCopyNeitherCrawlsNorAnswers(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		c.awaitPages(100)
		last := c.members[2]
		c.stopAll()
		backup := c.backUp(last)
		for _, m := range c.members {
			c.resume(m)
		}
		c.awaitPages(300)
		c.stopAll()

		c.putBack(last, backup)
		before := c.web.Report()
		c.resume(last)
		c.awaitNote("waiting for n1, n2")
		c.wantError(last.Scan(c.t.Context(), api.ScanRequest{Kind: api.List}, func(api.Row) error { return nil }), "--partial")
		_, err := last.Pause(c.t.Context(), api.None{})
		c.wantError(err, "may still take effect")
		if after := c.web.Report(); after != before || c.status().State != api.Waiting {
			c.t.Fatalf("the sites saw %+v, and then %+v", before, after)
		}
		c.resume(c.members[0])
		c.wantRefused(last)

		// As it had the only vote, the others need a recovery.
		c.resume(c.members[1])
		c.destroy(last)
		_, err = c.members[0].Recover(c.t.Context(), api.None{})
		c.must(err)
		c.join()
		c.finish(300)
	})
}

func TestAGroupGoesBackToABackupOfAllFolders(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		c.awaitPages(100)
		c.stopAll()
		backups, backedUp := map[*member]string{}, c.web.Report().Fetched
		for _, m := range c.members {
			backups[m] = c.backUp(m)
			c.resume(m)
		}
		c.awaitPages(300)
		c.stopAll()
		since := c.web.Report().Fetched - backedUp
		time.Sleep(scenarioGap)
		for m, backup := range backups {
			c.putBack(m, backup)
			c.resume(m)
		}
		c.finish(since)
	})
}

func TestAnOldStoreOfTheOnlyCopiesLosesNoLink(t *testing.T) {
	skipIfShort(t)
	scenario(t, config.Changes{"replicas": {"1"}}, func(c *cluster) {
		c.form(2)
		m := c.members[1]
		c.awaitPages(100)
		c.stop(m)
		backup := c.backUp(m)
		c.resume(m)
		c.awaitPages(400)
		c.stop(m)
		c.must(errors.Join(os.RemoveAll(m.dir+"/store"), os.CopyFS(m.dir+"/store", os.DirFS(backup+"/store"))))
		time.Sleep(scenarioGap)
		c.resume(m)
		c.finish(300)
	})
}

func TestAStoppedGroupGoesOnWithoutAMemberThatIsRemoved(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		c.awaitPages(100)
		c.stopAll()
		lost := c.members[0]
		c.destroy(lost)
		c.resume(c.members[0])
		c.resume(c.members[1])
		c.awaitNote("waiting for n1 to answer or be removed")
		_, err := c.members[0].Remove(c.t.Context(), api.MemberRequest{Name: lost.name})
		c.must(err)
		c.finish(0)
	})
}
