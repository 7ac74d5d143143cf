package peer

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// flushGap is the longest that a row waits for others to share its packet.
const flushGap = 20 * time.Millisecond

// Buffer gathers small writes, and passes them on within flushGap. It is safe for concurrent use.
type Buffer struct {
	mu     sync.Mutex
	out    *bufio.Writer
	then   func() error
	timer  *time.Timer
	closed bool
}

// NewBuffer returns a buffer for w, which calls then, if given, after each timed flush.
func NewBuffer(w io.Writer, then func() error) *Buffer {
	return &Buffer{out: bufio.NewWriterSize(w, 64<<10), then: then}
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil {
		b.timer = time.AfterFunc(flushGap, func() { _ = b.Flush() })
	}
	return b.out.Write(p)
}

// Flush passes on what has been written.
func (b *Buffer) Flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.flush()
}

func (b *Buffer) flush() error {
	written := b.timer != nil
	if written {
		b.timer.Stop()
	}
	b.timer = nil
	if b.closed {
		return nil
	}
	// Flushing an HTTP answer with nothing in it would send the status 200 ahead of an error.
	if err := b.out.Flush(); err != nil || b.then == nil || !written {
		return err
	}
	return b.then()
}

// Close flushes for the last time.
func (b *Buffer) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() { b.closed = true }()
	return b.flush()
}
