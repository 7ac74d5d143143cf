package coding

import "github.com/klauspost/compress/zstd"

// packer is made at start-up for the same reason as decoders.
var packer = newPacker()

func newPacker() *zstd.Encoder {
	encoder := must(zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(states),
		zstd.WithWindowSize(1<<20),
		zstd.WithEncoderCRC(false))) // stored records have their own checksum
	encoder.EncodeAll([]byte{0}, nil) // it makes its channel on first use
	return encoder
}

// Pack appends plain, compressed, to dst[:0]. Decode undoes it as "zstd".
func Pack(dst, plain []byte) []byte {
	return packer.EncodeAll(plain, dst[:0])
}
