// Package bulk gives all members of a group the same large files, without
// putting them through the group's log.
//
// A file is known by a hash of its content. The hash vouches for a list of chunk
// sums, so every chunk is checked before it is written or passed on, and a file
// under its final name is always whole.
package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"crawler/gcs"
	"crawler/storage/boltfile"
)

const (
	sumsSuffix  = ".sums"
	draftPrefix = "draft-"
)

// Store is one node's folder of files.
type Store struct {
	dir   string
	group *gcs.Group
	log   *slog.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu        sync.Mutex
	downloads map[Hash]*download
}

// Open serves the files in a folder, which it creates if need be, to the group.
func Open(dir string, g *gcs.Group, log *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), draftPrefix) {
			_ = os.Remove(filepath.Join(dir, e.Name())) // left by a crash, and harmless
		}
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	s := &Store{dir: dir, group: g, log: log, downloads: map[Hash]*download{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	listener := g.Listen(service)
	context.AfterFunc(s.ctx, func() { listener.Close() })
	s.workers.Go(func() {
		s.accept(listener)
		s.stop() // the group may have closed first
	})
	return s, nil
}

// Close ends all transfers.
func (s *Store) Close() error {
	s.stop()
	s.workers.Wait()
	return nil
}

// stop takes the lock so that no download starts after it.
func (s *Store) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
}

// Path returns where a store in the folder keeps a file, whether or not it has it.
func Path(dir string, h Hash) string {
	if h.check() != nil {
		h = "invalid" // a name that no file has
	}
	return filepath.Join(dir, string(h))
}

func (s *Store) has(h Hash) bool {
	_, err := os.Stat(Path(s.dir, h))
	return err == nil
}

// Put stores a file on this node's disk.
func (s *Store) Put(r io.Reader) (Hash, error) {
	draft, err := os.CreateTemp(s.dir, draftPrefix)
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	m, err := measure(io.TeeReader(r, draft))
	if err != nil {
		return "", err
	}
	return m.hash(), s.keep(draft, m)
}

// keep closes a finished draft and gives it its name, durably.
func (s *Store) keep(draft *os.File, m manifest) error {
	path := Path(s.dir, m.hash())
	// The sums need no sync: they are made again if they do not match.
	if err := errors.Join(os.WriteFile(path+sumsSuffix, m, 0o600), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return boltfile.SyncFolder(s.dir)
}

// manifest returns the sums of a file that this node has.
func (s *Store) manifest(h Hash) (manifest, error) {
	path := Path(s.dir, h)
	if sums, err := os.ReadFile(path + sumsSuffix); err == nil && manifest(sums).hash() == h {
		return sums, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := measure(file)
	if err == nil && m.hash() != h {
		err = s.damaged(h)
	}
	return m, err
}

// damaged drops a file that fails its sums, so that Get fetches a good copy.
func (s *Store) damaged(h Hash) error {
	err := fmt.Errorf("%s is damaged", Path(s.dir, h))
	s.log.Warn("dropping a damaged file", "path", Path(s.dir, h))
	return errors.Join(err, s.Remove(h))
}

// Get returns the path of a file. If this node lacks it, Get fetches it from any
// member first, and keeps trying until the context ends.
func (s *Store) Get(ctx context.Context, h Hash) (path string, err error) {
	if err := s.obtain(ctx, h, nil); err != nil {
		return "", err
	}
	return Path(s.dir, h), nil
}

// Remove deletes this node's copy of a file, if it has one.
func (s *Store) Remove(h Hash) error {
	for _, path := range []string{Path(s.dir, h), Path(s.dir, h) + sumsSuffix} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
