package index

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/bits-and-blooms/bitset"

	"crawler/crawler/internal/pages/search/segment"
	"crawler/scheduler/weburl"
)

// part is a segment of pages. A View's parts never change.
type part struct {
	*file
	pages []summary
	byKey []int32
	dead  *bitset.BitSet // the pages that were replaced or removed
	erase bool           // some of those were removed
}

func loadPart(f *file, err error) (part, error) {
	if err != nil {
		return part{}, err
	}
	p := part{file: f, pages: make([]summary, f.Len()), byKey: make([]int32, f.Len()), dead: bitset.New(0)}
	for doc := range p.pages {
		r, err := readRecord(f.Segment, doc, false)
		if err != nil {
			f.release()
			return part{}, err
		}
		p.pages[doc], p.byKey[doc] = r.summary, int32(doc)
	}
	slices.SortFunc(p.byKey, func(a, b int32) int { return cmp.Compare(p.pages[a].key, p.pages[b].key) })
	return p, nil
}

// from yields the pages in the order of their keys, starting at a key.
func (p *part) from(key Key) iter.Seq[int] {
	return func(yield func(int) bool) {
		i := sort.Search(len(p.byKey), func(i int) bool { return p.pages[p.byKey[i]].key >= key })
		for i < len(p.byKey) && yield(int(p.byKey[i])) {
			i++
		}
	}
}

// versions returns the pages with a URL, dead or not.
func (p *part) versions(u weburl.URL) (docs []int, err error) {
	key := KeyOf(u)
	for doc := range p.from(key) {
		if p.pages[doc].key != key {
			break
		}
		r, err := readRecord(p.Segment, doc, false)
		if err != nil {
			return nil, err
		}
		if r.url == u {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// apply marks as dead the versions that the changes have done away with. If isAdded, the part holds their new ones.
func (p *part) apply(changes map[weburl.URL]change, isAdded bool) error {
	p.dead = p.dead.Clone()
	for u, c := range changes {
		docs, err := p.versions(u)
		if err != nil {
			return err
		}
		for _, doc := range docs {
			if !isAdded || doc != c.doc {
				p.dead.Set(uint(doc))
				p.erase = p.erase || c.erased
			}
		}
	}
	return nil
}

// View is the index as of one moment. Its pages are numbered through all parts, in order.
type View struct {
	parts   []part
	starts  []int // the number of each part's first page, and then the count of all
	anchors *anchors
	files   []*file
	linked  func() linked

	lastScoped atomic.Pointer[scoped]
}

func newView(parts []part, a *anchors) *View {
	v := &View{parts: parts, starts: []int{0}, anchors: a, files: slices.Clone(a.files)}
	for i, p := range parts {
		v.starts, v.files = append(v.starts, v.starts[i]+p.Len()), append(v.files, p.file)
	}
	v.linked = sync.OnceValue(v.link)
	v.use()
	return v
}

// View returns the index as of its last change. The caller must release it.
func (x *Index) View() *View {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.view.use()
	return x.view
}

func (v *View) use() {
	for _, f := range v.files {
		f.users.Add(1)
	}
}

// Release ends a use of the view.
func (v *View) Release() {
	for _, f := range v.files {
		f.release()
	}
}

func (v *View) len() int { return v.starts[len(v.parts)] }

// live yields the pages that are not dead, with their numbers.
func (v *View) live(yield func(int, *summary) bool) {
	for i, p := range v.parts {
		for doc := range p.pages {
			if !p.dead.Test(uint(doc)) && !yield(v.starts[i]+doc, &p.pages[doc]) {
				return
			}
		}
	}
}

func (v *View) locate(number int) (_ *segment.Segment, doc int) {
	i := sort.SearchInts(v.starts, number+1) - 1
	return v.parts[i].Segment, number - v.starts[i]
}

// Text returns the text of a page, if the index keeps it.
func (v *View) Text(u weburl.URL) (text string, kept bool, err error) {
	for _, p := range v.parts {
		docs, err := p.versions(u)
		if err != nil {
			return "", false, err
		}
		for _, doc := range docs {
			if p.dead.Test(uint(doc)) {
				continue
			}
			r, err := readRecord(p.Segment, doc, true)
			plain, unpackErr := unpack(r.packedText)
			return string(plain), len(plain) > 0, cmp.Or(err, unpackErr)
		}
	}
	return "", false, nil
}
