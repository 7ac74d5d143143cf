package storage

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
	"crawler/storage/codec"
)

// writeOldHistory is what the folder in testdata/format1.zip was given by the last release of format 1:
// pages, failures, deliveries and a deletion, a checkpoint, and then more that is in the journal alone.
func (s *testStore) writeOldHistory() {
	s.crawl(1, 0, 30)
	s.Log(siteSlot).Append(1, &Change{Entries: []Entry{
		{Link: Link{URL: site + "gone"}, State: Failed, Cause: "timeout"},
		{Link: Link{URL: site + "private", Flags: AsSeed}, State: Skipped, Cause: "robots"}}})
	s.Log(siteSlot).Append(2, &Change{Delivered: []LinkBatchID{{7, 1, 0}, {7, 2, 0}}, Progress: &Progress{1, 2, 3}})
	s.Log(siteSlot).Append(2, &Change{Erased: []Version{{pageURL(4), 5}}, Entries: []Entry{{Link: Link{URL: pageURL(4)}, State: Skipped, Cause: "deleted"}}})
	must(s.t, s.Checkpoint())
	s.crawl(3, 30, 35)
	s.Log(siteSlot).Append(3, &Change{Entries: []Entry{{Link: Link{URL: site + "gone"}, State: Failed, Cause: "dns"}}})
	must(s.t, s.Sync())
}

// oldFolder returns a folder of format 1, and a store that was given the same history today.
func oldFolder(t *testing.T) (dir string, same *testStore) {
	archive, err := zip.OpenReader("testdata/format1.zip")
	must(t, err)
	dir, same = t.TempDir(), newStore(t)
	must(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
	same.writeOldHistory()
	return dir, same
}

// filesIn returns the content of every file in a folder.
func filesIn(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	}))
	return files
}

func TestAFolderOfFormat1OpensWhole(t *testing.T) {
	dir, same := oldFolder(t)
	s := &testStore{t: t}
	s.open(dir)
	defer func() { _ = s.Close() }()
	s.wantSameAs(same)
	s.restart()
	if s.Summary(siteSlot).Bytes != same.Summary(siteSlot).Bytes {
		t.Errorf("its pages take %d bytes, want %d", s.Summary(siteSlot).Bytes, same.Summary(siteSlot).Bytes)
	}
	must(t, s.flusher.files.manifest.db.View(func(tx *bolt.Tx) error {
		if format := boltfile.FormatOf(tx); format != "2" {
			t.Errorf("the manifest has format %s, which the old program would open", format)
		}
		return nil
	}))
	must(t, s.compact())
	if s.holds(bodyOf(pageURL(4))) {
		t.Error("a page that format 1 had deleted is still on disk")
	}
	for _, store := range []*testStore{s, same} {
		store.delete(4, pageURL(7))
		store.snapshot(4)
		store.delete(4, pageURL(8))
		must(t, store.Checkpoint())
	}
	if s.holds(bodyOf(pageURL(7))) || s.holds(bodyOf(pageURL(8))) {
		t.Error("an old page is on disk after its deletion")
	}
	joiner := newStore(t)
	joiner.catchUp(s)
	s.rebuild()
	s.wantSameAs(same)
	joiner.wantSameAs(same)
}

func TestAFolderOfFormat1IsReadWithNoChange(t *testing.T) {
	dir, same := oldFolder(t)
	before := filesIn(t, dir)
	opened, err := Open(dir, Options{ReadOnly: true})
	must(t, err)
	(&testStore{Store: opened, t: t}).wantSameAs(same)
	must(t, opened.Close())
	if !maps.Equal(filesIn(t, dir), before) {
		t.Error("reading has changed the folder")
	}
}

// fromTheFuture returns sound records that this build cannot understand.
func fromTheFuture(seq Seq) map[string][]byte {
	withMain := func(c *Change, edit func(main []byte) []byte) []byte {
		r, _ := parseRecord(appendRecord(nil, siteSlot, 1, seq, c))
		main := edit(bytes.Clone(r.raw[frameSize : len(r.raw)-len(r.bulk)]))
		raw := append(append(bytes.Clone(r.raw[:frameSize]), main...), r.bulk...)
		describePart(raw, 0, len(main), checksum(main))
		return raw
	}
	return map[string][]byte{
		"section": withMain(&Change{}, func(main []byte) []byte { return append(main, 99, 1, 2) }),
		"flag":    appendRecord(nil, siteSlot, 1, seq, &Change{Entries: []Entry{{Link: Link{URL: site, Flags: flagsEnd}}}}),
		"kind":    appendRecord(nil, siteSlot, 1, seq, &Change{Page: &Page{PageInfo: PageInfo{URL: site, Kind: kindCount}}}),
		"table":   appendRecord(nil, siteSlot, 1, seq, &Change{rows: &rowRange{rows: []row{{"zkey", "value"}}}}),
		"fact": withMain(&Change{Page: &Page{PageInfo: PageInfo{URL: site, Truncated: "before the marks"}}}, func(main []byte) []byte {
			return bytes.Replace(main, []byte("marks\x00"), []byte{'m', 'a', 'r', 'k', 's', marksEnd}, 1)
		}),
	}
}

func TestWhatANewerCrawlerWroteHaltsTheStore(t *testing.T) {
	for name, raw := range fromTheFuture(4) {
		s := newStore(t)
		s.crawl(1, 0, 3)
		s.copies.journal.Append(uint16(siteSlot), raw)
		must(t, s.Sync())
		if _, err := s.Log(siteSlot).Parse(raw); !errors.Is(err, ErrUnknown) || !errors.Is(s.Broken(), ErrUnknown) {
			t.Errorf("%s: receiving it gives %v, and the store says %v", name, err, s.Broken())
		}
		must(t, s.Close())
		before := filesIn(t, filepath.Join(s.dir, "journal"))
		if _, err := Open(s.dir, Options{}); err == nil || !strings.Contains(err.Error(), "upgrade") || errors.Is(err, ErrDamaged) {
			t.Errorf("%s: opening gives %v", name, err)
		}
		if !maps.Equal(filesIn(t, filepath.Join(s.dir, "journal")), before) {
			t.Errorf("%s: the journal has changed", name)
		}
	}
}

func TestANewerFactInTheIndexHaltsTheStore(t *testing.T) {
	s := newStore(t)
	s.crawl(1, 0, 1)
	var value codec.Writer
	(&PageInfo{}).encode(&value)
	s.copies.with(siteSlot, func(c *slotCopy) { c.index.Put(key{}.version(KindPage, Version{site, 9}), append(value.B, 1)) })
	for range s.Versions(site) {
	}
	if !errors.Is(s.Broken(), ErrUnknown) {
		t.Errorf("the store says %v", s.Broken())
	}
}
