package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const partial = ".partial"

// stage is a temporary folder, within the one that the output is for, that holds the output until
// it is whole. The zero value, for standard output, holds nothing.
type stage struct {
	folder, temporary string
	made              []string // folders above the stage that are there only for it, innermost first
	open              []io.Closer
}

func (s *stage) start(folder string) (err error) {
	s.folder = filepath.Clean(folder)
	for dir := s.folder; !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		s.made = append(s.made, dir)
	}
	err = os.MkdirAll(s.folder, 0o777)
	if err == nil {
		s.temporary, err = os.MkdirTemp(s.folder, "export-*"+partial)
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s (%w): choose another place with -o", s.folder, err)
	}
	return nil
}

// path returns where an entry is until it is published.
func (s *stage) path(name string) string { return filepath.Join(s.temporary, name+partial) }

// vacant checks that an entry could be published.
func (s *stage) vacant(name string) error {
	if path := filepath.Join(s.folder, name); exists(path) {
		return fmt.Errorf("%s exists already: remove it, or choose another name with -o", path)
	}
	return nil
}

// publish moves all of the entries to their places, or none.
func (s *stage) publish(names ...string) (paths []string, err error) {
	for _, name := range names {
		path := filepath.Join(s.folder, name)
		err = s.vacant(name)
		if err == nil {
			err = os.Rename(s.path(name), path)
		}
		if err != nil {
			for _, path := range paths {
				err = errors.Join(err, os.RemoveAll(path))
			}
			return nil, err
		}
		paths = append(paths, path)
	}
	s.made = nil
	return paths, nil
}

// publishContents moves what an entry holds, a few names at a time.
func (s *stage) publishContents(name string) error {
	for {
		folder, err := os.Open(s.path(name))
		if err != nil {
			return err
		}
		names, err := folder.Readdirnames(1000)
		_ = folder.Close() // it was only read
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, entry := range names {
			if err == nil {
				err = s.vacant(entry)
			}
			if err == nil {
				err = os.Rename(filepath.Join(s.path(name), entry), filepath.Join(s.folder, entry))
			}
		}
		if err != nil {
			s.temporary = "" // the rest stays, and shows that the folder is not whole
			return err
		}
	}
}

// discard removes what has not been published. What it cannot remove is marked as partial.
func (s *stage) discard() {
	for _, file := range slices.Backward(s.open) {
		_ = file.Close()
	}
	if s.temporary != "" {
		_ = os.RemoveAll(s.temporary)
	}
	for _, dir := range s.made {
		_ = os.Remove(dir) // only if it is empty
	}
	*s = stage{}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isFolder reports whether a path that the user gave means a folder.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1]) && errors.Is(err, fs.ErrNotExist)
}

// startFile starts a stage for the file at path, or for one called usual if path is a folder.
func (s *stage) startFile(path, usual string) (name string, err error) {
	folder, name := filepath.Split(path)
	if isFolder(path) {
		folder, name = path, usual
	}
	if err := s.start(cmp.Or(folder, ".")); err != nil {
		return "", err
	}
	return name, s.vacant(name)
}
