package crawler_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/testweb"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// eachStoreFile visits the files of a member's store. One that goes meanwhile is left out.
func (m *member) eachStoreFile(visit func(path string, content []byte)) {
	_ = filepath.WalkDir(filepath.Join(m.dir, "store"), func(path string, _ fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(path); err == nil {
			visit(path, content)
		}
		return nil
	})
}

func (m *member) storeSize() (size int) {
	m.eachStoreFile(func(_ string, content []byte) { size += len(content) })
	return size
}

func (m *member) holds(text []byte) (found bool) {
	m.eachStoreFile(func(_ string, content []byte) { found = found || bytes.Contains(content, text) })
	return found
}

// flipABitOf damages the journal of a stopped member, in the first record that has this text.
func (c *cluster) flipABitOf(m *member, text []byte) {
	c.t.Helper()
	flipped := false
	m.eachStoreFile(func(path string, content []byte) {
		if at := bytes.Index(content, text); at >= 0 && !flipped && filepath.Ext(path) == ".segment" {
			content[at+len(text)-1] ^= 1
			c.must(os.WriteFile(path, content, 0o600))
			flipped = true
		}
	})
	if !flipped {
		c.t.Fatalf("no record has %q", text)
	}
}

// recordThatQueues returns the start of the record of a stopped member in which a URL that is still queued was first named.
func (c *cluster) recordThatQueues(m *member, picks func(storage.Entry) bool) []byte {
	store, err := storage.Open(filepath.Join(m.dir, "store"), storage.Options{ReadOnly: true})
	c.must(err)
	defer store.Close()
	for slot := range weburl.AllSlots().All() {
		for e := range store.Entries(slot, storage.Range{}) {
			for seq := storage.Seq(1); e.State == storage.Queued && picks(e) && seq <= store.Marks(slot).Head; seq++ {
				record, _ := store.Record(slot, seq)
				if page, _ := store.ReadPage(c.t.Context(), slot, seq); page == nil && bytes.Contains(record, []byte(e.URL)) {
					return record[:20]
				}
			}
		}
	}
	c.t.Fatal("no record queues such a URL")
	return nil
}

func (c *cluster) pause(m *member, paused bool) {
	c.t.Helper()
	steer := m.Resume
	if paused {
		steer = m.Pause
	}
	_, err := steer(c.t.Context(), api.None{})
	c.must(err)
}

func (c *cluster) leave(through, m *member) {
	c.t.Helper()
	_, err := through.Leave(c.t.Context(), api.MemberRequest{Name: m.name})
	c.must(err)
	c.must(m.Err())
	m.Node = nil
}

func TestADamagedRecordOfASoleCopyLosesNoURL(t *testing.T) {
	for _, indexed := range []bool{true, false} {
		t.Run(map[bool]string{true: "indexed", false: "replayed"}[indexed], func(t *testing.T) {
			scenario(t, nil, func(c *cluster) {
				first := c.join()
				c.awaitPages(100)
				c.stop(first)
				c.flipABitOf(first, c.recordThatQueues(first, func(e storage.Entry) bool { return e.Referrer != "" && e.Referrer.Slot() != e.URL.Slot() }))
				if !indexed {
					c.must(os.RemoveAll(filepath.Join(first.dir, "store", "index")))
				}
				c.resume(first)
				c.pause(first, true)
				second := c.join()
				c.leave(second, first)
				c.pause(second, false)
				c.finish(0)
			})
		})
	}
}

func TestASeedWhoseRecordIsLostIsQueuedAgain(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		const seed = "http://127.77.200.1:1/" // nothing links to it, and the simulated network has no such host
		only := c.join()
		c.pause(only, true)
		_, err := only.Add(c.t.Context(), listOf(seed))
		c.must(err)
		queued := c.await("the seed", func(s api.Status) bool { return s.Queued > sites }).Queued
		time.Sleep(time.Second)
		queued = max(queued, c.status().Queued)
		c.stop(only)
		c.flipABitOf(only, c.recordThatQueues(only, func(e storage.Entry) bool { return e.URL == seed }))
		c.must(os.RemoveAll(filepath.Join(only.dir, "store", "index")))
		c.resume(only)
		c.await("the seed to be back", func(s api.Status) bool { return s.Queued == queued })
	})
}

func TestEndlessRevisitsTakeNoMoreDisk(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 1, testweb.Options{Hosts: 10, Pages: 30, KiB: 48}, config.Changes{"delay": {"0s"}, "keep-versions": {"1"}})
		first := c.join()
		c.finish(0)
		c.stop(first)
		live := first.storeSize()
		c.resume(first)
		_, err := first.Set(t.Context(), api.SetRequest{Changes: config.Changes{"revisit-after": {"1s"}}})
		c.must(err)
		c.await("revisits", func(s api.Status) bool { return s.Members[0].Fetched > 6000 })
		joiner := c.join()
		c.settle()
		_, err = first.Set(t.Context(), api.SetRequest{Changes: config.Changes{"revisit-after": {"0s"}}})
		c.must(err)
		c.await("the end", func(s api.Status) bool { return s.State == api.Done })
		c.checkPages(joiner)
		c.wantSoundCopies()
		for _, m := range c.running() {
			c.stop(m)
			if m.storeSize() > live*3/2 {
				t.Errorf("%s takes %d bytes, and the first crawl took %d", m.name, m.storeSize(), live)
			}
		}
	})
}

func (c *cluster) wantSoundCopies() {
	c.t.Helper()
	for _, checked := range rows[api.Checked](c, c.running()[0], api.ScanRequest{Kind: api.Check}) {
		for name, audit := range checked.Copies {
			if audit.Damaged > 0 || !checked.Agree() {
				c.t.Errorf("the copy of slot %d on %s is damaged or differs: %+v", checked.Slot, name, checked.Copies)
			}
		}
	}
}

func TestADeletedPageIsInNoFileOfAnyCopy(t *testing.T) {
	scenario(t, config.Changes{"replicas": {"3"}}, func(c *cluster) {
		c.form(3)
		c.finish(0)
		running, stopping, away := c.members[0], c.members[1], c.members[2]
		u := rows[api.Listed](c, running, api.ScanRequest{Kind: api.List})[300].URL
		body := rows[storage.Page](c, running, api.ScanRequest{Kind: api.Get, URLs: []weburl.URL{u}})[0].Body
		c.stop(away)
		if slices.ContainsFunc(c.members, func(m *member) bool { return !m.holds(body) }) {
			t.Fatal("the body is not on every disk to begin with")
		}
		_, err := running.Delete(c.t.Context(), api.SweepRequest{Filter: api.Filter{Prefix: string(u)}})
		c.must(err)
		c.stop(stopping)
		if stopping.holds(body) {
			t.Error("it is still there after a clean stop")
		}
		c.resume(away)
		time.Sleep(time.Minute)
		if running.holds(body) || away.holds(body) {
			t.Errorf("after a minute, it is on the node that ran on (%v) or on the one that was away (%v)", running.holds(body), away.holds(body))
		}
	})
}
