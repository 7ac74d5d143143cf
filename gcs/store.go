package gcs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

// FileName is the file that a group keeps in its node's folder.
const FileName = "group.db"

// reserveSize is how much unused but allocated space the file keeps at its
// end, so that the group goes on working on a full disk.
const reserveSize = 4 << 20

// store is an open group.db. One goroutine uses it at a time.
type store struct {
	db        *bolt.DB
	allocated int64 // the file has no holes below this offset
}

// readFolder returns what a stopped node's folder holds.
func readFolder(dir string) (id identity, im image, err error) {
	path := filepath.Join(dir, FileName)
	db, err := boltfile.Open(path, boltfile.Options{ReadOnly: true})
	if err == nil {
		defer db.Close()
		err = view(db, func(tx *bolt.Tx) error { id, im, err = readRecords(tx); return err })
	}
	return id, im, fileError(path, err)
}

// openStore opens the folder's file for writing, creating it if need be. It makes
// sure that no other node has run on the folder since readFolder returned an identity.
func openStore(dir string, seen identity, noSync bool) (*store, error) {
	path, o := filepath.Join(dir, FileName), boltfile.Options{NoSync: noSync}
	s := &store{}
	if info, err := os.Stat(path); err == nil && seen.Node != 0 {
		s.allocated = info.Size()
	} else if errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(os.MkdirAll(dir, 0o700), boltfile.Create(path, o, nil)); err != nil {
			return nil, fmt.Errorf("creating %s: %w", path, err)
		}
	}
	var err error
	s.db, err = boltfile.Open(path, o)
	if err != nil {
		return nil, fileError(path, err)
	}
	s.db.AllocSize = 64 << 10 // topUpReserve does the growing
	err = view(s.db, func(tx *bolt.Tx) error {
		if now, _ := readIdentity(tx); now.Node != seen.Node || now.Boot != seen.Boot {
			return boltfile.ErrInUse
		}
		return nil
	})
	if err != nil {
		s.db.Close()
		return nil, fileError(path, err)
	}
	return s, nil
}

func view(db *bolt.DB, read func(*bolt.Tx) error) error {
	return boltfile.Guard(db.Path(), func() error { return db.View(read) })
}

// write commits the changes in one transaction.
func (s *store) write(changes ...change) error {
	err := boltfile.Guard(s.db.Path(), func() error {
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
		_ = s.db.View(s.topUpReserve) // if there is no room, the next write tries again
	}
	return nil
}

// topUpReserve writes zeros past the last page, where bbolt would leave a hole.
func (s *store) topUpReserve(tx *bolt.Tx) error {
	used := tx.Size()
	if s.allocated >= used+reserveSize*3/4 {
		return nil
	}
	file, err := os.OpenFile(s.db.Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	from := max(s.allocated, used)
	n, err := file.WriteAt(make([]byte, used+reserveSize-from), from)
	s.allocated = from + int64(n)
	return err
}

func fileError(path string, err error) error {
	const advice = "join the group again from an empty folder"
	switch {
	case errors.Is(err, ErrNoGroup), errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", filepath.Dir(path), ErrNoGroup)
	case err == nil, errors.As(err, new(*fs.PathError)), errors.Is(err, ErrProtocol):
		return err
	case errors.Is(err, boltfile.ErrInUse):
		return fmt.Errorf("%s: %w", filepath.Dir(path), ErrInUse)
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("%w; %s", err, advice)
	}
	return fmt.Errorf("%s is %w (%w); %s", path, ErrDamaged, err, advice)
}
