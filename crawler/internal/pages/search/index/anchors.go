package index

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"os"
	"slices"
	"time"

	"github.com/lanrat/extsort"
	"golang.org/x/sync/errgroup"

	"crawler/crawler/internal/pages/search/segment"
	"crawler/crawler/internal/pages/search/words"
	"crawler/scheduler/weburl"
)

const (
	anchorsSuffix = ".anchors"
	maxTexts      = 32      // of the links to one page; the most used are kept
	anchorsAtOnce = 8 << 20 // bytes of memory for one file
	linksAtOnce   = 1 << 17 // are sorted in memory
)

// Stamp says what an index's anchors were made from.
type Stamp struct {
	Links    uint64 // the group's Stats.Links
	OwnLinks uint64 // the same for the index's own pages
	Pages    int    // the count of those
	// Sweep is the last of the group's sweeps that had ended. A later one may have deleted a page whose words they hold.
	Sweep uint64
	Took  time.Duration // to make them
}

// anchors is what the whole group's links say about this index's pages. The links to a page change
// with every page that is stored, so they are kept apart from it, and are made anew from time to time.
type anchors struct {
	stamp   Stamp
	files   []*file
	targets []target // the documents of all files, in the order of their keys
}

type target struct {
	key     Key
	inlinks int
}

func (a *anchors) add(f *file, err error) error {
	if err != nil {
		return err
	}
	a.files = append(a.files, f)
	for doc := range f.Len() {
		data, err := f.Record(doc, math.MaxInt)
		if err != nil {
			return err
		}
		inlinks, _ := binary.Uvarint(data[keyBytes:])
		a.targets = append(a.targets, target{readKey(data), int(inlinks)})
	}
	return nil
}

func (a *anchors) release() {
	for _, f := range a.files {
		f.release()
	}
}

// Stamp says what the view's anchors were made from.
func (v *View) Stamp() Stamp { return v.anchors.stamp }

// Totals returns the count of the view's pages, and their Stats.Links.
func (v *View) Totals() (pages int, links uint64) { return v.linked().count, v.linked().links }

// Slots is those of which the index has pages.
func (x *Index) Slots() (slots weburl.SlotSet) {
	for _, key := range x.keys() {
		slots.Add(key.Slot())
	}
	return slots
}

// linked joins a view's pages and anchors.
type linked struct {
	count   int
	links   uint64
	pages   []int32 // by target: its page's number, or -1
	inlinks []int32 // by page
}

func (v *View) link() linked {
	l := linked{pages: slices.Repeat([]int32{-1}, len(v.anchors.targets)), inlinks: make([]int32, v.len())}
	for number, page := range v.live {
		l.count, l.links = l.count+1, l.links+uint64(page.links)
		i, found := slices.BinarySearchFunc(v.anchors.targets, page.key, func(t target, key Key) int { return cmp.Compare(t.key, key) })
		if found {
			l.pages[i], l.inlinks[number] = int32(number), int32(v.anchors.targets[i].inlinks)
		}
	}
	return l
}

// SetAnchors replaces the anchors by those of the links that gather emits, in any order. One call may be under way at a time.
func (x *Index) SetAnchors(ctx context.Context, stamp Stamp, gather func(context.Context, func([]LinkCount) error) error) error {
	began := time.Now()
	w := anchorWriter{x: x}
	defer w.made.release()
	err := x.sortLinks(ctx, gather, w.take)
	if err == nil {
		err = errors.Join(w.endTarget(), w.endFile())
	}
	x.writing.Lock()
	defer x.writing.Unlock()
	defer x.sweep(anchorsSuffix)
	if err != nil {
		return err
	}
	w.made.stamp = stamp
	w.made.stamp.Took = time.Since(began)
	return x.publish(x.view.parts, &anchors{w.made.stamp, w.made.files, w.made.targets}, x.cursors)
}

// Restamp says that the anchors would be the same if they were made anew.
func (x *Index) Restamp(stamp Stamp) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	return x.publish(x.view.parts, &anchors{stamp, x.view.anchors.files, x.view.anchors.targets}, x.cursors)
}

// DropAnchors deletes the anchors.
func (x *Index) DropAnchors() error {
	x.writing.Lock()
	defer x.writing.Unlock()
	defer x.sweep(anchorsSuffix)
	return x.publish(x.view.parts, &anchors{}, x.cursors)
}

// sortLinks passes on in order those of the gathered links that lead to a page of the index. What does not fit in memory is sorted on disk.
func (x *Index) sortLinks(ctx context.Context, gather func(context.Context, func([]LinkCount) error) error, take func(LinkCount) error) error {
	scratch, err := os.MkdirTemp(x.dir, "sorting")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	held := x.keys()
	work, ctx := errgroup.WithContext(ctx)
	unsorted := make(chan LinkCount, 1024)
	sorter, sorted, failure := extsort.Generic(unsorted, decodeLinkCount, encodeLinkCount, func(a, b LinkCount) int { return compareLinks(a.Link, b.Link) },
		&extsort.Config{ChunkSize: linksAtOnce, NumWorkers: 1, SortedChanBuffSize: 1024, TempFilesDir: scratch})
	work.Go(func() error {
		defer close(unsorted)
		return gather(ctx, func(batch []LinkCount) error {
			for _, link := range batch {
				if _, isHeld := slices.BinarySearch(held, link.To); isHeld {
					select {
					case unsorted <- link:
					case <-ctx.Done():
					}
				}
			}
			return ctx.Err()
		})
	})
	work.Go(func() error {
		sorter.Sort(ctx)
		for link := range sorted {
			if err := take(link); err != nil {
				return err
			}
		}
		return <-failure
	})
	return work.Wait()
}

func (x *Index) keys() (sorted []Key) {
	v := x.View()
	defer v.Release()
	for _, page := range v.live {
		sorted = append(sorted, page.key)
	}
	slices.Sort(sorted)
	return sorted
}

func encodeLinkCount(l LinkCount) ([]byte, error) {
	return append(binary.AppendUvarint(appendKey(make([]byte, 0, 16+len(l.Text)), l.To), uint64(l.Pages)), l.Text...), nil
}

func decodeLinkCount(b []byte) (LinkCount, error) {
	pages, n := binary.Uvarint(b[keyBytes:])
	return LinkCount{Link{readKey(b), string(b[keyBytes+n:])}, int(pages)}, nil
}

// anchorWriter makes a document of the links to each page. It takes them in order.
type anchorWriter struct {
	x        *Index
	made     anchors
	builder  segment.Builder
	splitter words.Splitter
	links    []LinkCount // to the present target; the first is the one with no text
}

func (w *anchorWriter) take(link LinkCount) (err error) {
	last := len(w.links) - 1
	switch {
	case last >= 0 && w.links[last].Link == link.Link:
		w.links[last].Pages += link.Pages
		return nil
	case last >= 0 && w.links[last].To != link.To:
		err = w.endTarget()
	case last > 8*maxTexts:
		w.keepMostUsed()
	}
	w.links = append(w.links, link)
	return err
}

func (w *anchorWriter) keepMostUsed() {
	slices.SortFunc(w.links[1:], func(a, b LinkCount) int {
		return cmp.Or(cmp.Compare(b.Pages, a.Pages), cmp.Compare(len(a.Text), len(b.Text)), compareLinks(a.Link, b.Link))
	})
	w.links = w.links[:min(len(w.links), 1+maxTexts)]
}

func (w *anchorWriter) endTarget() error {
	if len(w.links) == 0 {
		return nil
	}
	w.keepMostUsed()
	position := 0
	for _, link := range w.links[1:] {
		name := nameOf(link.Text)
		// A text stands once more each time that its count doubles, so a menu on every page does not drown the rest.
		for range bits.Len(uint(link.Pages)) {
			if name != "" {
				w.builder.Add(nameField, name, position)
			}
			position = addText(&w.builder, &w.splitter, anchorField, link.Text, position) + 1
		}
	}
	w.builder.End(binary.AppendUvarint(appendKey(nil, w.links[0].To), uint64(w.links[0].Pages)))
	w.links = w.links[:0]
	if w.builder.Size() < anchorsAtOnce {
		return nil
	}
	return w.endFile()
}

func (w *anchorWriter) endFile() error {
	if w.builder.Len() == 0 {
		return nil
	}
	err := w.made.add(w.x.newFile(rand.Text()+anchorsSuffix, w.builder.Write))
	w.builder = segment.Builder{}
	return err
}
