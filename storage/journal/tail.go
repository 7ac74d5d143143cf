package journal

import (
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// A block's memory starts at leastRoom, and doubles up to blockSize whenever one fills up before its commit.
	leastRoom = 64 << 10
	// Written blocks stay in memory, as backups are about to be sent their records.
	// A new block takes the memory of the oldest once there are keptBlocks, and together they take keptSize at most.
	keptBlocks, keptSize = 2, 3 * blockSize
)

// tail is the journal's newest blocks, in memory.
//
// The invariant: a block's records never move. So mu is held only to find room for a record
// or to find a record, and the bytes are copied in and out without it.
type tail struct {
	mu      sync.Mutex
	next    Number
	blocks  []*heldBlock // oldest first
	written int          // how many of them are on disk
	filling *heldBlock   // the last, if it takes more records
	room    int
}

type heldBlock struct {
	block
	copying sync.WaitGroup // records that have their room, and are not in it yet
	readers atomic.Int32   // its memory is not used again while there are any
}

// reserve numbers a record, and returns the room for it. The caller fills that, and then calls b.copying.Done.
func (t *tail) reserve(tag uint16, size int) (b *heldBlock, n Number, room []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.filling == nil || t.filling.size()+size+entrySize > cap(t.filling.records) {
		t.startBlock(size + entrySize + countSize)
	}
	b, n = t.filling, t.next
	start := len(b.records)
	b.records = b.records[:start+size]
	b.add(tag)
	b.copying.Add(1)
	t.next++
	return b, n, b.records[start:]
}

// startBlock ends the block that is filling, and starts one of at least the given size. It lets go of t.mu to get new memory.
func (t *tail) startBlock(least int) {
	if t.filling != nil {
		t.filling, t.room = nil, min(2*t.room, blockSize)
	}
	size := max(t.room, least)
	var b *heldBlock
	if t.written >= keptBlocks {
		b = t.blocks[0]
		t.drop(1)
	}
	if b == nil || cap(b.records) < size || b.readers.Load() > 0 {
		t.mu.Unlock()
		b = &heldBlock{block: block{records: make([]byte, 0, size)}}
		t.mu.Lock()
	}
	if t.filling == nil { // else another append was quicker
		b.reset(t.next)
		t.blocks, t.filling = append(t.blocks, b), b
	}
}

// unwritten ends the block that is filling, and returns all that are not on disk, once their records are in them.
func (t *tail) unwritten() (blocks []*block) {
	t.mu.Lock()
	t.filling = nil
	held := slices.Clone(t.blocks[t.written:])
	t.mu.Unlock()
	for _, b := range held {
		b.copying.Wait()
		blocks = append(blocks, &b.block)
	}
	return blocks
}

// wrote notes that the next n blocks are on disk.
func (t *tail) wrote(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += n
	size := 0
	for i, b := range slices.Backward(t.blocks[:t.written]) {
		size += cap(b.records)
		if size > keptSize {
			t.drop(i + 1)
			return
		}
	}
}

func (t *tail) forgetWritten() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(t.written)
}

func (t *tail) drop(n int) { t.blocks, t.written = slices.Delete(t.blocks, 0, n), t.written-n }

// read appends record n to dst, if it is in memory.
func (t *tail) read(dst []byte, n Number) (_ []byte, found bool) {
	t.mu.Lock()
	i := slices.IndexFunc(t.blocks, func(b *heldBlock) bool { return n >= b.first && n < b.end() })
	if i < 0 {
		t.mu.Unlock()
		return dst, false
	}
	b := t.blocks[i]
	_, record := b.at(int(n - b.first))
	b.readers.Add(1)
	defer b.readers.Add(-1)
	t.mu.Unlock()
	return append(dst, record...), true
}
