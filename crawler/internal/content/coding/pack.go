package coding

import (
	"io"

	"github.com/klauspost/compress/zstd"
)

// packer is made at start-up for the same reason as the idle codecs.
var packer = func() *zstd.Encoder {
	encoder := newPacker(nil, cores)
	encoder.EncodeAll([]byte{0}, nil) // it makes its channel on first use
	return encoder
}()

func newPacker(w io.Writer, concurrency int) *zstd.Encoder {
	return must(zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(concurrency),
		zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))) // stored records have their own checksum
}

// Pack appends plain, compressed, to dst[:0]. Decode undoes it as "zstd".
func Pack(dst, plain []byte) []byte {
	return packer.EncodeAll(plain, dst[:0])
}

// PackTo is Pack for a body that need not fit in memory.
func PackTo(w io.Writer, plain io.Reader) error {
	encoder := newPacker(w, 1)
	if _, err := io.Copy(encoder, plain); err != nil {
		return err
	}
	return encoder.Close()
}
