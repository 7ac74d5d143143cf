package grep

import (
	"encoding/binary"
	"math/bits"
)

// A sampler passes over text that holds none of many needles. It knows the runs of a few bytes
// near each needle's start, and tests a run of the text only so often that one of them is met.
// An automaton must take each byte, and cannot begin one before it has finished the last.
type sampler struct {
	stride int    // between samples
	mask   uint64 // keeps the bytes of a run
	shift  uint   // leaves an index into known
	known  []uint64
}

// newSampler returns nil if a needle is so short that most lines would pass.
func newSampler(texts []string) *sampler {
	const bitsPerRun, maxStride = 128, 8
	shortest := len(texts[0])
	for _, text := range texts {
		shortest = min(shortest, len(text))
	}
	if shortest < 3 {
		return nil
	}
	// Longer runs pass fewer lines, and shorter ones allow a longer stride.
	run := min(shortest, max(4, shortest-1), 8)
	s := &sampler{stride: min(shortest-run+1, maxStride), mask: ^uint64(0) >> (64 - 8*run)}
	width := bits.Len(uint(len(texts) * s.stride * bitsPerRun))
	s.shift, s.known = uint(64-width), make([]uint64, 1<<width/64)
	for _, text := range texts {
		for i := range s.stride {
			var word [8]byte
			copy(word[:], text[i:])
			bit := s.bitOf(word[:])
			s.known[bit/64] |= 1 << (bit % 64)
		}
	}
	return s
}

func (s *sampler) bitOf(b []byte) uint64 {
	return (binary.LittleEndian.Uint64(b) & s.mask) * golden >> (s.shift % 64)
}

// skip returns an index from start on, before which no needle begins. A nil sampler skips nothing.
func (s *sampler) skip(text []byte, start int) int {
	if s == nil {
		return start
	}
	i := start + s.stride - 1
	for ; i+8 <= len(text); i += s.stride {
		if bit := s.bitOf(text[i:]); s.known[bit/64]&(1<<(bit%64)) != 0 {
			break
		}
	}
	return i - (s.stride - 1)
}
