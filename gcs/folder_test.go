package gcs

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func TestFolderStates(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		n := c.newNode()
		_, _, err := Inspect(n.dir, nil)
		c.wantError(err, ErrNoGroup)
		c.wantError(n.resume(), ErrNoGroup)
		c.must(n.create())
		_, _, err = Inspect(n.dir, nil)
		c.wantError(err, ErrInUse)
		twin := c.newNode()
		twin.dir = n.dir
		c.wantError(twin.resume(), ErrInUse)

		c.must(n.group().Stop(c.t.Context()))
		id, view, err := Inspect(n.dir, nil)
		if err != nil || id.Node != n.id() || id.Group != n.group().ID() || id.Name != n.name || view.Absent[0].State != Stopped {
			c.t.Errorf("got %+v, %+v, %v", id, view, err)
		}
		if n.create() == nil || n.join(c.t.Context(), c.otherGroup("10.0.1.1")) == nil {
			c.t.Error("a member's folder went to another group")
		}
		n.adjust = func(o *Options) { o.Protocol = "2" }
		c.wantError(n.resume(), ErrProtocol)
	})
}

func TestDamagedFileIsAnError(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		n := c.form(1)[0]
		for i := range 20 {
			c.must(n.group().Multicast(c.t.Context(), fmt.Appendf(nil, "%-2000d", i)))
		}
		n.crash()
		path := filepath.Join(n.dir, FileName)
		whole, err := os.ReadFile(path)
		c.must(err)

		c.must(os.Remove(path))
		db, err := bolt.Open(path, 0o600, nil)
		c.must(err)
		c.must(db.Update(func(tx *bolt.Tx) error { _, err := tx.CreateBucket([]byte("other")); return err }))
		c.must(db.Close())
		foreign, err := os.ReadFile(path)
		c.must(err)

		flipped := bytes.ReplaceAll(whole, []byte("7     "), []byte("8     "))
		for _, content := range [][]byte{nil, whole[:100], whole[:8192], whole[:20000], bytes.Repeat([]byte("text"), 9000), foreign, flipped} {
			c.must(os.WriteFile(path, content, 0o600))
			_, _, err := Inspect(n.dir, nil)
			c.wantError(err, ErrDamaged)
			c.wantError(n.resume(), ErrDamaged)
			c.wantError(n.create(), ErrDamaged)
			if now, _ := os.ReadFile(path); !bytes.Equal(now, content) {
				c.t.Error("the damaged file was written to")
			}
		}

		// Scribbling may hit an unused page and do no harm.
		random := rand.NewChaCha8([32]byte{1})
		for page := 2; (page+1)*4096 <= len(whole); page++ {
			content := bytes.Clone(whole)
			_, _ = random.Read(content[page*4096+page%2*16:][:200])
			c.must(os.WriteFile(path, content, 0o600))
			if _, _, err := Inspect(n.dir, nil); err != nil && !errors.Is(err, ErrDamaged) {
				c.t.Errorf("page %d: %v", page, err)
			}
		}
	})
}

func TestOldCopyOfAFolderHalts(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		path := filepath.Join(nodes[1].dir, FileName)
		backup, err := os.ReadFile(path)
		c.must(err)
		c.must(nodes[1].group().Multicast(c.t.Context(), []byte("after the backup")))
		c.awaitView(nodes...) // the acknowledgement has arrived
		nodes[1].crash()
		c.must(os.WriteFile(path, backup, 0o600))
		c.must(nodes[1].resume())
		c.wantHalt(nodes[1], ErrOldCopy)
	})
}
