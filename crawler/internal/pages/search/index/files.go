package index

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/bits-and-blooms/bitset"
	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/search/segment"
	"crawler/scheduler/weburl"
)

const (
	manifestName = "manifest"
	pagesSuffix  = ".pages"
	// format rises with any change to the files or to how pages become terms. An index of another format is built anew.
	format = 1
)

// manifest names the files that make up the index. It is stored as compressed JSON, after a line with its checksum.
type manifest struct {
	Cursors map[weburl.Slot]feed.Cursor
	Parts   []savedPart
	Anchors []string
	Stamp   Stamp
}

type savedPart struct {
	Name  string
	Dead  *bitset.BitSet
	Erase bool
}

func checksum(data []byte) []byte { return fmt.Appendf(nil, "%d %x\n", format, xxh3.Hash(data)) }

// file is a segment that is closed when its last user releases it.
type file struct {
	*segment.Segment
	name  string
	users atomic.Int32
}

func (f *file) release() {
	if f.users.Add(-1) == 0 {
		_ = f.Close() // read-only
	}
}

// newFile has get write or open a segment in the index's folder. The caller is its first user.
func (x *Index) newFile(name string, get func(path string) (*segment.Segment, error)) (*file, error) {
	s, err := get(filepath.Join(x.dir, name))
	if err != nil {
		return nil, err
	}
	f := &file{Segment: s, name: name}
	f.users.Add(1)
	return f, nil
}

func (x *Index) newPart(write func(path string) (*segment.Segment, error)) (part, error) {
	return loadPart(x.newFile(rand.Text()+pagesSuffix, write))
}

// Open opens the index in a folder, which it makes if need be. If the index there cannot be
// used, it gives an empty one, and unusable says why.
func Open(dir string) (x *Index, unusable, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	x = &Index{dir: dir, changes: map[weburl.URL]change{}, cursors: map[weburl.Slot]feed.Cursor{}, view: newView(nil, &anchors{})}
	unusable = x.load()
	x.sweep("")
	return x, unusable, nil
}

func (x *Index) load() error {
	data, err := os.ReadFile(filepath.Join(x.dir, manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, content, _ := bytes.Cut(data, []byte("\n"))
	m := manifest{Cursors: map[weburl.Slot]feed.Cursor{}}
	plain, _ := unpack(content)
	if err != nil || !bytes.HasPrefix(data, checksum(content)) || json.Unmarshal(plain, &m) != nil {
		return errors.Join(errors.New("its manifest is damaged, or of another release"), err, os.Remove(filepath.Join(x.dir, manifestName)))
	}
	var parts []part
	for _, saved := range m.Parts {
		p, err := loadPart(x.newFile(saved.Name, segment.Open))
		if err != nil {
			return err
		}
		defer p.release()
		p.dead, p.erase = saved.Dead, saved.Erase
		parts = append(parts, p)
	}
	a := &anchors{stamp: m.Stamp}
	defer a.release()
	for _, name := range m.Anchors {
		if err := a.add(x.newFile(name, segment.Open)); err != nil {
			return err
		}
	}
	x.cursors, x.view = m.Cursors, newView(parts, a)
	return nil
}

// publish saves a new state, shows it to searches, and deletes the files that it no longer has.
func (x *Index) publish(parts []part, a *anchors, cursors map[weburl.Slot]feed.Cursor) error {
	m := manifest{Cursors: cursors, Stamp: a.stamp}
	for _, p := range parts {
		m.Parts = append(m.Parts, savedPart{p.name, p.dead, p.erase})
	}
	for _, f := range a.files {
		m.Anchors = append(m.Anchors, f.name)
	}
	content, err := json.Marshal(m)
	if err == nil {
		content = pack(content)
		err = folder.Replace(filepath.Join(x.dir, manifestName), append(checksum(content), content...))
	}
	if err != nil {
		return err
	}
	x.mu.Lock()
	old := x.view
	x.cursors, x.view = cursors, newView(parts, a)
	x.mu.Unlock()
	old.Release()
	x.sweep(pagesSuffix)
	return nil
}

// sweep deletes those of the files with a suffix that are no part of the index. One that cannot be deleted yet is tried again next time.
func (x *Index) sweep(suffix string) {
	found, _ := os.ReadDir(x.dir)
	for _, entry := range found {
		name := entry.Name()
		used := name == manifestName || slices.ContainsFunc(x.view.files, func(f *file) bool { return f.name == name })
		if !used && (suffix == "" || filepath.Ext(name) == suffix) {
			_ = os.RemoveAll(filepath.Join(x.dir, name))
		}
	}
}
