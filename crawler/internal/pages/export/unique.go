package export

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/content/extract"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// The meanings of Options.Unique.
const (
	ByContent = "content" // pages are one if they have the same canonical address, main text or body
	ByBody    = "body"
)

// identity is the hashes by which a page is known to repeat another.
type identity struct {
	URL, Content []byte
	// Canonical is set only if it is another address.
	Canonical []byte `json:",omitempty"`
	// Lesser says that an equal page, if there is one, should be written instead.
	Lesser bool `json:",omitempty"`
}

func hashKey(kind, text string) []byte {
	sum := xxh3.HashString128(text).Bytes()
	return append([]byte(kind), sum[:]...)
}

// identify returns nil for a page that is never left out, such as a redirect.
func (r *Renderer) identify(p *storage.Page) (*identity, error) {
	if r.options.Unique == "" || !p.ComparesByBody() {
		return nil, nil
	}
	id := &identity{URL: hashKey("u", string(p.URL)), Content: append([]byte("b"), p.Shown().Digest[:]...)}
	if r.options.Unique == ByBody {
		return id, nil
	}
	canonical, err := r.Reader.Canonical(r.ctx, p, r.item.Open)
	if err != nil {
		return nil, err
	}
	if canonical != "" && canonical != p.URL && !isMistaken(canonical, p.URL) {
		id.Canonical = hashKey("u", string(canonical))
	}
	id.Lesser = id.Canonical != nil || p.NoIndex || canonical == "" && p.URL.Query() != ""
	if extract.MayBeHTML(p.ContentType) {
		document, err := r.read(p)
		if err != nil {
			return nil, err
		}
		if document.IsHTML() && !document.Cut && document.Text() != "" {
			id.Content = hashKey("t", document.Text())
		}
	}
	return id, nil
}

// isMistaken reports whether an inner page names a home page as its canonical. Some templates do so
// on every page, and believing them would leave one page of the site.
func isMistaken(canonical, page weburl.URL) bool {
	name := strings.ToLower(path.Base(page.Path()))
	isHome := slices.Contains([]string{"/", "index", "default", "home"}, strings.TrimSuffix(name, path.Ext(name)))
	return canonical.Target() == "/" && !isHome
}

// seen remembers the pages of an export. A lesser page waits in a file until all others have come,
// so that /beans is written and /beans?from=menu is not, whichever arrives first.
type seen struct {
	folder string
	// known has a value for the content and the addresses of each page that is written, and of its
	// repeats. For the address of a page that waits, it has that page's canonical.
	known   diskMap
	file    *os.File
	buffer  *bufio.Writer
	waiting *gob.Encoder
}

var written = []byte{1}

func newSeen() (s *seen, err error) {
	s = new(seen)
	s.folder, err = os.MkdirTemp("", "crawler-unique-")
	if err == nil {
		s.file, err = os.Create(filepath.Join(s.folder, "waiting"))
	}
	if err == nil {
		s.known, err = openDiskMap(filepath.Join(s.folder, "known"))
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("--unique needs a temporary folder (%w): set TMPDIR to one with room", err)
	}
	s.buffer = bufio.NewWriter(s.file)
	s.waiting = gob.NewEncoder(s.buffer)
	return s, nil
}

// addresses returns a page's address, its canonical, that page's canonical and so on.
func (s *seen) addresses(id *identity) [][]byte {
	const longest = 8
	chain := [][]byte{id.URL}
	for next := id.Canonical; len(next) > len(written) && len(chain) < longest; next = slices.Clone(s.known.get(next)) {
		chain = append(chain, next)
	}
	return chain
}

// has reports whether a page repeats one that is written.
func (s *seen) has(id *identity) bool {
	return slices.ContainsFunc(append(s.addresses(id), id.Content), func(key []byte) bool { return bytes.Equal(s.known.get(key), written) })
}

// add notes that a page is written, or a repeat of it.
func (s *seen) add(id *identity, isRepeat bool) (err error) {
	keys := append(s.addresses(id), id.Content)
	if isRepeat { // its text is not written, and its canonical may be a page that is yet to come
		keys = keys[:1]
	}
	for _, key := range keys {
		err = cmp.Or(err, s.known.put(key, written))
	}
	return err
}

func (s *seen) putOff(id *identity, row []byte) error {
	err := s.waiting.Encode(row)
	if err == nil && id.Canonical != nil {
		err = s.known.put(id.URL, id.Canonical)
	}
	return err
}

// eachWaiting gives take the rows that were put off.
func (s *seen) eachWaiting(take func(row []byte) error) error {
	err := s.buffer.Flush()
	rows := gob.NewDecoder(io.NewSectionReader(s.file, 0, 1<<62))
	for err == nil {
		var row []byte
		err = rows.Decode(&row)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(row)
		}
	}
	return err
}

func (s *seen) close() {
	if s.known.index != nil {
		_ = s.known.index.Close()
	}
	_ = s.file.Close()
	_ = os.RemoveAll(s.folder)
}
