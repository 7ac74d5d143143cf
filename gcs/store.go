package gcs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"crawler/gcs/internal/durable"
)

// FileName is the file that a group keeps in its node's folder.
const FileName = "group.db"

const (
	lockTimeout = 300 * time.Millisecond
	// reserveSize is how much unused but allocated space the file keeps at its
	// end, so that the group goes on working on a full disk.
	reserveSize = 4 << 20
)

// store is an open group.db. One goroutine uses it at a time.
type store struct {
	db        *bolt.DB
	file      *os.File
	allocated int64 // the file has no holes below this offset
}

// readFolder returns what a stopped node's folder holds.
func readFolder(dir string) (p papers, im image, err error) {
	path := filepath.Join(dir, FileName)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return p, im, fmt.Errorf("%s: %w", dir, ErrNoGroup)
	case err != nil:
		return p, im, err
	case info.Size() == 0:
		return p, im, fileError(path, errors.New("it is empty"))
	}
	err = guarded(func() error {
		db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error {
			info, err = os.Stat(path)
			if err == nil && tx.Size() > info.Size() {
				return errors.New("it is cut short")
			}
			p, im, err = readRecords(tx)
			return err
		})
	})
	return p, im, fileError(path, err)
}

// openStore opens the folder's file for writing, creating it if need be. It
// makes sure that the papers are still those which readFolder returned.
func openStore(dir string, seen papers, noSync bool) (*store, error) {
	path := filepath.Join(dir, FileName)
	if err := createFile(path); err != nil {
		return nil, fmt.Errorf("creating %s: %w", path, err)
	}
	s := &store{}
	options := &bolt.Options{Timeout: lockTimeout, NoSync: noSync, NoGrowSync: noSync}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (file *os.File, err error) {
		s.file, err = os.OpenFile(name, flag, mode)
		return s.file, err
	}
	err := guarded(func() (err error) {
		s.db, err = bolt.Open(path, 0o600, options)
		if err != nil {
			return err
		}
		s.db.AllocSize = 64 << 10 // topUpReserve does the growing
		return s.db.View(func(tx *bolt.Tx) error {
			if now, _ := readPapers(tx); now.Node != seen.Node || now.Boot != seen.Boot {
				return bolterrors.ErrTimeout // another node was quicker
			}
			return nil
		})
	})
	if err != nil {
		s.close()
		return nil, fileError(path, err)
	}
	if info, err := s.file.Stat(); err == nil && seen.Node != 0 {
		s.allocated = info.Size()
	}
	return s, nil
}

// createFile makes an empty database appear all at once, so that a file which
// is too short is always damage and never the trace of a crash.
func createFile(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + ".new"
	_ = os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, &bolt.Options{Timeout: lockTimeout})
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	return durable.Rename(draft, path)
}

// write commits the changes in one transaction.
func (s *store) write(changes ...change) error {
	err := guarded(func() error {
		return s.db.Update(func(tx *bolt.Tx) error {
			for _, c := range changes {
				if err := c.writeTo(tx); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return fmt.Errorf("writing %s: %w", s.db.Path(), err)
	}
	if !s.db.NoSync {
		s.topUpReserve()
	}
	return nil
}

// topUpReserve writes zeros past the last page, where bbolt would leave a hole.
// If there is no room for them, the next write tries again.
func (s *store) topUpReserve() {
	_ = s.db.View(func(tx *bolt.Tx) error {
		if used := tx.Size(); s.allocated < used+reserveSize*3/4 {
			from := max(s.allocated, used)
			n, _ := s.file.WriteAt(make([]byte, used+reserveSize-from), from)
			s.allocated = from + int64(n)
		}
		return nil
	})
}

func (s *store) close() {
	if s.db != nil {
		_ = s.db.Close() // every write has been committed or reported
	} else if s.file != nil {
		_ = s.file.Close()
	}
}

// guarded turns bbolt's reactions to a damaged file, which are panics and
// memory faults, into errors.
func guarded(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New("its pages are inconsistent")
		}
	}()
	return use()
}

func fileError(path string, err error) error {
	var system *fs.PathError
	switch {
	case err == nil || errors.As(err, &system) || errors.Is(err, ErrProtocol):
		return err
	case errors.Is(err, ErrNoGroup):
		return fmt.Errorf("%s: %w", filepath.Dir(path), err)
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s: %w", filepath.Dir(path), ErrInUse)
	}
	return fmt.Errorf("%s: %w (%w); join the group again from an empty folder", path, ErrDamaged, err)
}
