package fetch

import (
	"context"
	"math/bits"
	"sync"
)

const (
	// A body may take allowance by itself. Larger ones share sharedBodyBytes.
	allowance       = 256 << 10
	sharedBodyBytes = 128 << 20

	// Buffers are pooled in powers of two between these sizes.
	minPooled = 4 << 10
	maxPooled = 1 << 20
)

// spare holds unused buffers by the base-2 logarithm of their size.
var spare [bits.UintSize]sync.Pool

// buffer is the memory of one body.
type buffer struct {
	bytes  []byte
	pooled *[]byte // bytes as the pool holds it; nil for a large buffer
	budget *budget
	drawn  int // from the budget
}

// grow makes the buffer at least size long and keeps its content. It may wait for
// the budget; that is not the server's fault, so the wire's clock stops meanwhile.
func (b *buffer) grow(ctx context.Context, size int, wire *wire) error {
	class := bits.Len(uint(max(size, minPooled) - 1))
	if size <= maxPooled {
		size = 1 << class
	}
	if size > allowance {
		resume := wire.pause()
		err := b.budget.draw(ctx, b, size-b.drawn)
		resume()
		if err != nil {
			return err
		}
	}
	larger, _ := spare[class].Get().(*[]byte)
	if larger == nil {
		larger = new(make([]byte, size))
	}
	copy(*larger, b.bytes)
	b.recycle()
	b.bytes = *larger
	if size <= maxPooled {
		b.pooled = larger
	}
	return nil
}

func (b *buffer) recycle() {
	if b.pooled != nil {
		spare[bits.Len(uint(len(b.bytes)-1))].Put(b.pooled)
	}
	b.bytes, b.pooled = nil, nil
}

func (b *buffer) release() {
	b.recycle()
	if b.drawn > 0 {
		b.budget.repay(b)
	}
}

// budget bounds the memory of large bodies. Bodies that each hold a part and wait
// for more would wait for ever, so one at a time may overdraw: it can always
// finish. The total is thus at most the budget plus one body.
type budget struct {
	mu        sync.Mutex
	free      int
	overdrawn *buffer
	repaid    chan struct{} // closed and replaced by each repayment
}

func newBudget(size int) *budget {
	return &budget{free: size, repaid: make(chan struct{})}
}

func (g *budget) draw(ctx context.Context, b *buffer, amount int) error {
	for {
		g.mu.Lock()
		if amount > g.free && g.overdrawn == nil {
			g.overdrawn = b
			g.free += b.drawn // from here on it is counted apart
		}
		granted := g.overdrawn == b
		if !granted && amount <= g.free {
			g.free -= amount
			granted = true
		}
		repaid := g.repaid
		g.mu.Unlock()
		if granted {
			b.drawn += amount
			return nil
		}
		select {
		case <-repaid:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g *budget) repay(b *buffer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.overdrawn == b {
		g.overdrawn = nil
	} else {
		g.free += b.drawn
	}
	b.drawn = 0
	close(g.repaid)
	g.repaid = make(chan struct{})
}
