package testweb

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"sync"
)

// render assembles a page. The caller releases it.
func (w *Web) render(at place, zipped bool) *body {
	b := newBody(zipped)
	b.addText(fmt.Appendf(nil, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>Site %d page %d</title></head>\n"+
		"<body><h1>s%[1]dp%[2]d edition%d</h1><ul>\n", at.host, at.page, w.graph.edition(at)))
	b.addBlock(w.graph.menu)
	b.addText([]byte("</ul><main>\n"))
	links := append(make([]byte, 0, 4096), "</main><ul>\n"...)
	w.graph.walk(at, b.addBlock, func(l link) {
		if l.absolute {
			l.prefix = w.origins[l.host]
		}
		links = appendAnchor(links, l.prefix, path(l.page), l.suffix)
	})
	links = appendAnchor(links, privateFolder(at.host), "draft-", strconv.Itoa(at.page%5), ".html")
	b.addText(append(links, "</ul></body></html>\n"...))
	b.finish()
	return b
}

func appendAnchor(out []byte, href ...string) []byte {
	out = append(out, `<li><a class="link" href="`...)
	for _, part := range href {
		out = append(out, part...)
	}
	return append(out, "\">Read more</a></li>\n"...)
}

// block is markup that is deflated once, on first use, so that a gzip answer
// costs the server only copies.
type block struct {
	plain    []byte
	deflated func() []byte
}

func newBlock(plain []byte) block {
	return block{plain, sync.OnceValue(func() []byte {
		// Neither a valid level nor a write to memory can fail.
		var out bytes.Buffer
		z, _ := flate.NewWriter(&out, flate.DefaultCompression)
		_, _ = z.Write(plain)
		_ = z.Flush()
		return out.Bytes()
	})}
}

// body is one answer under construction, plain or gzip.
type body struct {
	out       []byte
	zipped    bool
	crc, size uint32
}

const (
	gzipHeader      = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	finalEmptyBlock = "\x01\x00\x00\xff\xff"
)

var bodies = sync.Pool{New: func() any { return new(body) }}

func newBody(zipped bool) *body {
	b := bodies.Get().(*body)
	*b = body{out: b.out[:0], zipped: zipped}
	if zipped {
		b.out = append(b.out, gzipHeader...)
	}
	return b
}

func (b *body) release() { bodies.Put(b) }

func (b *body) addBlock(k block) {
	if !b.zipped {
		b.out = append(b.out, k.plain...)
		return
	}
	b.sum(k.plain)
	b.out = append(b.out, k.deflated()...)
}

// addText adds under 64 KiB of markup, as a stored deflate block when zipped.
func (b *body) addText(plain []byte) {
	if b.zipped {
		b.sum(plain)
		n := uint16(len(plain))
		b.out = append(b.out, 0, byte(n), byte(n>>8), ^byte(n), ^byte(n>>8))
	}
	b.out = append(b.out, plain...)
}

func (b *body) sum(plain []byte) {
	b.crc = crc32.Update(b.crc, crc32.IEEETable, plain)
	b.size += uint32(len(plain))
}

func (b *body) finish() {
	if b.zipped {
		b.out = append(b.out, finalEmptyBlock...)
		b.out = binary.LittleEndian.AppendUint32(b.out, b.crc)
		b.out = binary.LittleEndian.AppendUint32(b.out, b.size)
	}
}
