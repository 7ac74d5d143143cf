// Package folder is a node's data folder as other processes see it: who has it,
// where its node listens, and the group's token.
package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"crawler/crawler/config"
	"crawler/gcs/bulk"
)

// DefaultName is the first of the folders that are used and searched when none is given.
const DefaultName = "crawl-data"

// ErrInUse means that a running node has the folder.
var ErrInUse = errors.New("is in use by a running node")

// Folder is the path of a node's data.
type Folder string

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }

// Store is the folder of the node's store.
func (f Folder) Store() string { return f.file("store") }

// Lists is the folder of the group's seed lists and blocklist.
func (f Folder) Lists() string { return f.file("lists") }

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
	_, lock := os.Stat(f.file("lock"))
	_, group := os.Stat(f.file("group.db"))
	return lock == nil || group == nil
}

// Running reports whether a node has the folder now.
func (f Folder) Running() bool { return f.locked("lock") }

// Serving reports whether that node has started, so that the address in its note is the present one.
func (f Folder) Serving() bool { return f.locked("serving") }

func (f Folder) locked(name string) bool {
	lock := flock.New(f.file(name), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}

// Claim is a node's hold on its folder.
type Claim struct {
	Folder
	lock, serving *flock.Flock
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
	c := &Claim{f, flock.New(f.file("lock")), flock.New(f.file("serving"))}
	if _, err := c.lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the folder %s %w: give this node a folder of its own with --data, or steer that one with commands such as `crawler add`", f, ErrInUse)
	} else if err != nil {
		return nil, err
	}
	return c, nil
}

// Release lets go of the folder. One in which no node has come to be is removed.
func (c *Claim) Release() {
	if entries, _ := os.ReadDir(string(c.Folder)); len(entries) == 1 {
		_ = os.Remove(c.file("lock"))
		_ = os.Remove(string(c.Folder))
	}
	_ = c.serving.Unlock()
	_ = c.lock.Unlock()
}

// DropData deletes the copies of a node that has left.
func (c *Claim) DropData() error {
	return errors.Join(os.RemoveAll(c.Store()), os.RemoveAll(c.Lists()))
}

// Reset makes the folder of a node that has left as good as new.
func (c *Claim) Reset() error {
	return errors.Join(c.DropData(), os.RemoveAll(c.file(noteFile)), os.RemoveAll(c.file("group.db")))
}

const noteFile = "node.json"

// Note is what a node leaves for commands and for its next start.
type Note struct {
	Name      string
	Group     string
	Address   string   // at which commands on this machine reach it
	Dashboard string   `json:",omitempty"`
	Joined    []string `json:",omitempty"` // the addresses that it first joined through
	// Changes and Blocklist are what it was last started with.
	Changes   config.Changes `json:",omitempty"`
	Blocklist bulk.Hash      `json:",omitempty"`
}

// Note reads the folder's note. With none, it is empty.
func (f Folder) Note() (note Note, err error) {
	text, err := os.ReadFile(f.file(noteFile))
	if errors.Is(err, fs.ErrNotExist) {
		return note, nil
	}
	if err == nil {
		if err = json.Unmarshal(text, &note); err != nil {
			err = fmt.Errorf("%s is damaged (%w): delete that file, and the next start writes it anew", f.file(noteFile), err)
		}
	}
	return note, err
}

// SaveNote replaces the folder's note.
func (c *Claim) SaveNote(note Note) error {
	text, err := json.MarshalIndent(note, "", "  ")
	if err != nil {
		return err
	}
	return Replace(c.file(noteFile), text)
}

// Replace writes a private file whole or not at all. One that is right already
// is left alone, so that a node can start on a full disk.
func Replace(path string, content []byte) error {
	if old, _ := os.ReadFile(path); slices.Equal(old, content) {
		return nil
	}
	temporary, err := writeBeside(path, content)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	return os.Rename(temporary, path)
}

func writeBeside(path string, content []byte) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
