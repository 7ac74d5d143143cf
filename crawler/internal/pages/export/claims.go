package export

import (
	"crypto/sha256"

	bolt "go.etcd.io/bbolt"
)

// claims is the set of paths in use, on disk. It is scratch: nothing is synced.
type claims struct {
	db    *bolt.DB
	tx    *bolt.Tx
	paths *bolt.Bucket
	added int
}

// claimsAtOnce bounds the memory of a transaction.
const claimsAtOnce = 2000

func (c *claims) open(path string) (err error) {
	c.db, err = bolt.Open(path, 0o600, &bolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true})
	if err != nil {
		return err
	}
	return c.begin()
}

func (c *claims) begin() (err error) {
	c.tx, err = c.db.Begin(true)
	if err == nil {
		c.paths, err = c.tx.CreateBucketIfNotExists([]byte("paths"))
	}
	return err
}

func claimKey(path string) []byte {
	sum := sha256.Sum256([]byte(foldPath(path)))
	return sum[:12]
}

// claim returns who holds a path. If nobody does, it returns "" and claimant now holds it.
func (c *claims) claim(path, claimant string) (holder string, err error) {
	if holder := c.paths.Get(claimKey(path)); holder != nil {
		return string(holder), nil
	}
	return "", c.put(path, claimant)
}

func (c *claims) put(path, holder string) error {
	c.added++
	if c.added%claimsAtOnce == 0 {
		if err := c.tx.Commit(); err != nil {
			return err
		}
		if err := c.begin(); err != nil {
			return err
		}
	}
	return c.paths.Put(claimKey(path), []byte(holder))
}

func (c *claims) Close() error {
	if c.db == nil {
		return nil
	}
	if c.tx != nil {
		_ = c.tx.Rollback() // it may have ended
	}
	return c.db.Close()
}
