// Package folder is a node's data folder as other processes see it: who has it,
// where its node listens, and the group's token.
//
// The invariant: at most one node has a folder. It holds it by a file lock, which ends
// with its process, so a crash leaves nothing to clear away.
package folder

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"crawler/gcs"
	"crawler/gcs/bulk"
)

// DefaultName is the first of the folders that are used and searched when none is given.
const DefaultName = "crawl-data"

// A node holds the lock of the first while it has the folder, and of the second while it answers.
const lockFile, servingFile = "lock", "serving"

// Folder is the path of a node's data.
type Folder string

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }

// Store is the folder of the node's store.
func (f Folder) Store() string { return f.file("store") }

// Derived is the folder of an index that is derived from the store, and goes with it.
func (f Folder) Derived(name string) string { return filepath.Join(f.Store(), "derived", name) }

// DerivedSize is the size of the files of all derived indexes.
func (f Folder) DerivedSize() (size int64) {
	_ = filepath.Walk(f.Derived(""), func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil // files come and go
	})
	return size
}

// Lists is the folder of the group's seed lists and blocklist.
func (f Folder) Lists() string { return f.file("lists") }

// Spool is the folder of large downloads that are under way.
func (f Folder) Spool() string { return f.file("spool") }

// Locate returns the file of a list in a stopped node's folder.
func (f Folder) Locate(_ context.Context, list bulk.Hash) (string, error) {
	return bulk.Path(f.Lists(), list), nil
}

// Numbered is the nth default folder, from 1.
func Numbered(n int) Folder {
	if n == 1 {
		return DefaultName
	}
	return Folder(DefaultName + "-" + strconv.Itoa(n))
}

// Local lists the default folders of the working directory that a node has used.
func Local() (folders []Folder) {
	paths, _ := filepath.Glob(DefaultName + "*") // the pattern is sound
	slices.SortStableFunc(paths, func(a, b string) int { return len(a) - len(b) })
	for _, path := range paths {
		if Folder(path).Used() {
			folders = append(folders, Folder(path))
		}
	}
	return folders
}

// Used reports whether a node has been started in the folder.
func (f Folder) Used() bool {
	_, lock := os.Stat(f.file(lockFile))
	_, group := os.Stat(f.file(gcs.FileName))
	return lock == nil || group == nil
}

// Running reports whether a node has the folder now.
func (f Folder) Running() bool { return f.locked(lockFile) }

// Serving reports whether that node has started, so that the address in its note is the present one.
func (f Folder) Serving() bool { return f.locked(servingFile) }

func (f Folder) locked(name string) bool {
	lock := flock.New(f.file(name), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}
