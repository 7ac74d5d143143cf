package visit

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/links"
	"crawler/storage"
)

const (
	// largeAtOnce bounds the decoders' windows, and leaves the cores to small pages.
	largeAtOnce = 4
	// sampleSize is enough of a body to tell what it is, and whether it packs.
	sampleSize = 256 << 10
	// honestRatio is how much a real file may grow in decoding, once that takes it past --max-body.
	honestRatio = 20
)

// largeReads is what the readers of large bodies share. They read in a stream, and take none of
// the pool's readers, so that no small page waits for them.
type largeReads struct {
	turns chan struct{}
	// Links are found in memory. That is done for one body at a time, so that it does not multiply with the cores.
	linkTurn chan struct{}
	buffers  sync.Pool
}

func newLargeReads() *largeReads {
	return &largeReads{turns: make(chan struct{}, largeAtOnce), linkTurn: make(chan struct{}, 1)}
}

func take(ctx context.Context, turn chan<- struct{}) error {
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// largeBody is a body that is read from its start as often as it is needed.
type largeBody struct {
	*largeReads
	ctx      context.Context
	open     func() io.Reader // gives the bytes that are still coded
	encoding string
	buffer   *[]byte // while it has the turn to read links
}

// begin waits for a turn. The body must be released.
func (l *largeReads) begin(ctx context.Context, encoding string, open func() io.Reader) (*largeBody, error) {
	if err := take(ctx, l.turns); err != nil {
		return nil, err
	}
	return &largeBody{largeReads: l, ctx: ctx, open: open, encoding: encoding}, nil
}

func (b *largeBody) release() {
	if b.buffer != nil {
		b.buffers.Put(b.buffer)
		<-b.linkTurn
	}
	<-b.turns
}

func (b *largeBody) decoded(limit int) io.Reader {
	return interruptible{b.ctx, coding.NewReader(b.open(), b.encoding, limit)}
}

// interruptible keeps a large body from holding up a stop or a handover.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(p)
}

// measure decodes the whole body, unless it unpacks to more than a real file of the size sent would.
func (b *largeBody) measure(s *setup, sent int64) (c content, err error) {
	decoded, hash := b.decoded(int(max(s.MaxDecoded, s.MaxBody, honestRatio*sent))), xxh3.New()
	var start bytes.Buffer
	_, err = io.CopyN(io.MultiWriter(hash, &start), decoded, sampleSize)
	var rest int64
	if err == nil {
		rest, err = io.Copy(hash, decoded)
	}
	c = content{start: start.Bytes(), size: start.Len() + int(rest), digest: hash.Sum128().Bytes(), large: b}
	switch {
	case errors.Is(err, coding.ErrTooLarge):
		c.size = min(c.size, int(s.MaxDecoded)) // which is all that readers will unpack
		fallthrough
	case errors.Is(err, coding.ErrUndecodable):
		c.damage = err
	case err != nil && !errors.Is(err, io.EOF):
		return c, err
	}
	return c, nil
}

// forLinks returns up to n decoded bytes, in the memory that large bodies take turns with. It is valid until release.
func (b *largeBody) forLinks(n int) ([]byte, error) {
	if err := take(b.ctx, b.linkTurn); err != nil {
		return nil, err
	}
	b.buffer, _ = b.buffers.Get().(*[]byte)
	if b.buffer == nil || cap(*b.buffer) < n {
		b.buffer = new(make([]byte, n))
	}
	n, err := io.ReadFull(b.decoded(max(n, keptBuffer)), (*b.buffer)[:n])
	if errors.Is(err, coding.ErrUndecodable) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return (*b.buffer)[:n], err
}

// mayHaveLinks reports whether a body that starts so is worth reading further for links.
func (s *setup) mayHaveLinks(page *storage.Page, start []byte) bool {
	switch {
	case page.Status/100 != 2:
		return false
	case page.Kind == storage.KindSitemap:
		return true
	case links.MediaType(page.ContentType) == "":
		return strings.HasPrefix(http.DetectContentType(start), "text/")
	}
	return links.Readable(page.ContentType, s.Assets.Wanted())
}

// packs reports whether a plain body is worth compressing. Most large ones are media, which are not.
func packs(plain *io.SectionReader) bool {
	const samples = 4
	sample, size := make([]byte, sampleSize), 0
	var packed []byte
	for i := range int64(samples) {
		n, _ := plain.ReadAt(sample, plain.Size()/samples*i) // an error comes again when it is stored
		packed = coding.Pack(packed, sample[:n])
		size += len(packed)
	}
	return size < samples*sampleSize*97/100
}
