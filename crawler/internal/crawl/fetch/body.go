package fetch

import (
	"errors"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// A body over maxInMemory is spooled. So is a smaller one that finds its budget used
	// up: no body waits for memory, since servers drop a reader that stalls.
	maxInMemory = 4 << 20
	// Bodies up to smallBody have a budget of their own, which large ones cannot use up.
	smallBody   = 256 << 10
	budgetBytes = 64 << 20

	minBuffer = 4 << 10
	// firstGuess is the buffer for a body of unknown length.
	firstGuess = 64 << 10
)

var errBodySize = errors.New("the body is larger than the limit")

// spare holds unused buffers by the base-2 logarithm of their size.
var spare [bits.UintSize]sync.Pool

// takeBuffer returns a buffer whose size is the power of two from size up.
func takeBuffer(size int) *[]byte {
	class := bits.Len(uint(size - 1))
	if buffer, kept := spare[class].Get().(*[]byte); kept {
		return buffer
	}
	return new(make([]byte, 1<<class))
}

func putBuffer(buffer *[]byte) { spare[bits.Len(uint(len(*buffer)-1))].Put(buffer) }

// budget bounds the memory of all bodies.
type budget struct {
	each         int64
	small, large atomic.Int64 // in use
}

func (b *budget) used(size int) *atomic.Int64 {
	if size <= smallBody {
		return &b.small
	}
	return &b.large
}

// take returns a buffer of at least size, or nil if there is no room for it.
func (b *budget) take(size int64) *[]byte {
	if size > maxInMemory {
		return nil
	}
	rounded := 1 << bits.Len(uint(max(size, minBuffer)-1))
	if b.used(rounded).Add(int64(rounded)) > b.each {
		b.used(rounded).Add(-int64(rounded))
		return nil
	}
	return takeBuffer(rounded)
}

func (b *budget) put(buffer *[]byte) {
	if buffer != nil {
		b.used(len(*buffer)).Add(-int64(len(*buffer)))
		putBuffer(buffer)
	}
}

// readBody adds body to what r has, up to limit bytes in all. The whole is to have
// length bytes, or -1 if that is not known. What came before an error is kept.
func (r *Response) readBody(body io.Reader, length, limit int64) error {
	// Without a length, one byte more tells a body that fits from one that does not.
	most, expected := limit+1, int64(0)
	if length >= 0 {
		most, expected = min(length, limit), min(length, limit)
	}
	err := r.fill(body, most, most, expected)
	switch {
	case r.Size > limit || r.Size == limit && length > limit:
		r.Size, r.Body = limit, r.Body[:min(int64(len(r.Body)), limit)]
		return errBodySize
	case r.Size == length, length < 0 && errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// fill reads until r has at least least bytes, and at most most. It makes room for expected at once.
func (r *Response) fill(body io.Reader, least, most, expected int64) error {
	for r.Size < least {
		if r.file == nil && len(r.Body) == cap(r.Body) {
			size := expected
			if size == 0 {
				size = min(max(firstGuess, 2*r.Size), most)
			}
			if err := r.grow(size, expected); err != nil {
				return err
			}
		}
		var n int
		var err error
		if r.file != nil {
			n, err = r.file.readFrom(body, most-r.Size)
		} else {
			n, err = body.Read(r.Body[r.Size:min(int64(cap(r.Body)), most)])
			r.Body = r.Body[:len(r.Body)+n]
		}
		r.Size += int64(n)
		if err != nil {
			return err
		}
	}
	return nil
}

// grow moves the body to a buffer of size, or else to a file.
func (r *Response) grow(size, expected int64) (err error) {
	old, content := r.buffer, r.Body
	defer r.budget.put(old)
	r.buffer, r.Body = r.budget.take(size), nil
	if r.buffer != nil {
		r.Body = append((*r.buffer)[:0], content...)
		return nil
	}
	r.file, err = r.spool.create(content, expected)
	return err
}
