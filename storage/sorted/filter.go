package sorted

import (
	"encoding/binary"
	"hash/crc32"
	"sync/atomic"
)

const (
	keysPerFilter = 16 << 10
	bitsPerKey    = 12 // about one absent key in a hundred gets through
)

// filter is a Bloom filter that keeps each key's bits in one word: one memory access.
type filter struct {
	last    []byte
	bits    []byte      // and their checksum
	checked atomic.Bool // checksums are verified on first use, so that opening reads little
}

func bitsOf(bits []byte, hash uint64) (word []byte, mask uint64) {
	for i := range 5 {
		mask |= 1 << (hash >> (6 * i) & 63)
	}
	return bits[(hash>>32)*uint64(len(bits)/8)>>32*8:], mask
}

func filterBits(hashes []uint64) []byte {
	bits := make([]byte, (len(hashes)*bitsPerKey/64+1)*8)
	for _, hash := range hashes {
		word, mask := bitsOf(bits, hash)
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask)
	}
	return bits
}

func (f *filter) mayHold(hash uint64) bool {
	if !f.checked.Load() {
		verified(f.bits)
		f.checked.Store(true)
	}
	word, mask := bitsOf(f.bits[:len(f.bits)-crc32.Size], hash)
	return binary.LittleEndian.Uint64(word)&mask == mask
}
