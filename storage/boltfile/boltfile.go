// Package boltfile opens and creates bbolt files, for the store and for the group.
// A file appears under its name only once it is whole, and gives an error rather
// than a panic when it is damaged. The store's files also name their kind and format.
package boltfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Format is the version of the storage format that this build writes. It also reads files of format 1.
const Format = "2"

// Unfinished ends the name of a file that is still being written.
const Unfinished = ".new"

var (
	// ErrInUse means that another process has the file open for writing.
	ErrInUse = errors.New("in use by another process")
	// ErrDamaged means that the file is cut short, altered, or not ours.
	ErrDamaged = errors.New("damaged or not written by crawler")
	// ErrUnknown means that the data is sound, but in a form that this build does not know.
	ErrUnknown = errors.New("written by a newer crawler: upgrade this one")

	aboutBucket, kindKey, formatKey = []byte("about"), []byte("kind"), []byte("format")
)

// Options describe a file.
type Options struct {
	Kind     string // empty for a file that names neither its kind nor its format
	ReadOnly bool
	NoSync   bool
	PageSize int
	MapSize  int // address space to map at once, so that growth needs no remapping
}

func (o Options) bolt() *bolt.Options {
	return &bolt.Options{Timeout: 200 * time.Millisecond, ReadOnly: o.ReadOnly, NoSync: o.NoSync, NoGrowSync: o.NoSync,
		PageSize: o.PageSize, InitialMmapSize: o.mapSizeOn(runtime.GOOS), NoStatistics: true}
}

func (o Options) mapSizeOn(system string) int {
	if system == "windows" { // a file there is as large as its mapping
		return 0
	}
	return o.MapSize
}

// Guard runs read, and turns a panic or memory fault from a damaged file into an error.
func Guard(path string, read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s is %w (%v)", path, ErrDamaged, cause)
		}
	}()
	return read()
}

// Open opens a file made by Create.
func Open(path string, o Options) (db *bolt.DB, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 { // bbolt would take it for a new file
		return nil, fmt.Errorf("%s is %w (it is empty)", path, ErrDamaged)
	}
	err = Guard(path, func() error {
		db, err = bolt.Open(path, 0o600, o.bolt())
		var system *fs.PathError
		switch {
		case errors.Is(err, bolterrors.ErrTimeout):
			return fmt.Errorf("%s is %w", path, ErrInUse)
		case errors.As(err, &system):
			return err
		case err != nil:
			return fmt.Errorf("%s is %w (%w)", path, ErrDamaged, err)
		}
		return db.View(func(tx *bolt.Tx) error { return check(tx, path, info.Size(), o.Kind) })
	})
	if err != nil {
		if db != nil {
			_ = db.Close()
		}
		return nil, err
	}
	db.AllocSize = 4 << 20
	if o.ReadOnly {
		allowReadAhead(db, info.Size())
	}
	return db, nil
}

func check(tx *bolt.Tx, path string, size int64, kind string) error {
	if size < tx.Size() {
		return fmt.Errorf("%s is %w (it is cut short)", path, ErrDamaged)
	}
	if kind == "" {
		return nil
	}
	about := tx.Bucket(aboutBucket)
	if about == nil || string(about.Get(kindKey)) != kind {
		return fmt.Errorf("%s is %w (it is no %s file)", path, ErrDamaged, kind)
	}
	if format := FormatOf(tx); format != Format && format != "1" {
		return fmt.Errorf("%s has storage format %q, not %s, and so was %w", path, format, Format, ErrUnknown)
	}
	return nil
}

// FormatOf is the format of an open file.
func FormatOf(tx *bolt.Tx) string { return string(tx.Bucket(aboutBucket).Get(formatKey)) }

// RaiseFormat makes a file one of the present format, which older builds refuse.
func RaiseFormat(tx *bolt.Tx) error { return tx.Bucket(aboutBucket).Put(formatKey, []byte(Format)) }

// Create makes a file with the content that fill, which may be nil, gives it. It replaces any file at path.
func Create(path string, o Options, fill func(*bolt.DB) error) error {
	unfinished := path + Unfinished
	_ = os.Remove(unfinished)
	defer os.Remove(unfinished)
	options := o.bolt()
	options.NoSync, options.NoGrowSync = true, true // one sync at the end will do
	db, err := bolt.Open(unfinished, 0o600, options)
	if err != nil {
		return err
	}
	if o.Kind != "" {
		err = db.Update(func(tx *bolt.Tx) error {
			about, err := tx.CreateBucket(aboutBucket)
			if err != nil {
				return err
			}
			return errors.Join(about.Put(kindKey, []byte(o.Kind)), RaiseFormat(tx))
		})
	}
	if err == nil && fill != nil {
		err = fill(db)
	}
	if err == nil && !o.NoSync {
		err = db.Sync()
	}
	if err := errors.Join(err, Close(db)); err != nil {
		return err
	}
	if err := os.Rename(unfinished, path); err != nil || o.NoSync {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// Close closes a writable file and gives back the room that bbolt set aside for growth.
func Close(db *bolt.DB) error {
	var size int64
	path := db.Path()
	err := db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil })
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Truncate(path, size)
}

// SyncFolder makes the names in a folder last.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" { // a folder cannot be synced there
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
