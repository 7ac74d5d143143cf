package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"crawler/gcs"
)

// ErrInUse means that a running node has the folder.
var ErrInUse = errors.New("is in use by a running node")

// Claim is a node's hold on its folder.
type Claim struct {
	Folder
	Lock    io.Closer
	serving *flock.Flock
}

// Serve tells commands that the node answers.
func (c *Claim) Serve() error { return c.serving.Lock() }

// Claim makes the folder if need be, and takes it.
func (f Folder) Claim() (*Claim, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	// A command that looks whether the node is running holds the lock for a moment.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	lock := flock.New(f.file(lockFile))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the folder %s %w: give this node a folder of its own with --data, or steer that one with commands such as `crawler add`", f, ErrInUse)
	} else if err != nil {
		return nil, err
	}
	return f.ClaimWith(lock)
}

// ClaimWith is Claim for a caller that may have the Lock of an earlier claim.
func (f Folder) ClaimWith(lock io.Closer) (*Claim, error) {
	if lock == nil {
		return f.Claim()
	}
	return &Claim{f, lock, flock.New(f.file(servingFile))}, nil
}

// Release lets go of the folder. One in which no node has come to be is removed.
func (c *Claim) Release() {
	if entries, _ := os.ReadDir(string(c.Folder)); len(entries) == 1 {
		_ = os.Remove(c.file(lockFile))
		_ = os.Remove(string(c.Folder))
	}
	_ = c.serving.Unlock()
	_ = c.Lock.Close()
}

// DropData deletes the copies of a node that has left.
func (c *Claim) DropData() error {
	return errors.Join(os.RemoveAll(c.Store()), os.RemoveAll(c.Lists()))
}

// Reset makes the folder of a node that has left as good as new.
func (c *Claim) Reset() error {
	return errors.Join(c.DropData(), os.RemoveAll(c.file(noteFile)), os.RemoveAll(c.file(gcs.FileName)))
}

// runFile names the last run of the node that used the store.
func (f Folder) runFile() string { return filepath.Join(f.Store(), "run") }

// MarkStore notes that a run uses the store.
func (c *Claim) MarkStore(boot uint64) error { return Replace(c.runFile(), fmt.Append(nil, boot)) }

// StoreMissed reports whether the store was not there in a run, as when it alone was put back from a backup.
func (f Folder) StoreMissed(boot uint64) bool {
	last, err := os.ReadFile(f.runFile())
	return err == nil && string(last) != fmt.Sprint(boot)
}
