package bulk

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
)

const (
	chunkSize = 256 << 10
	sizeBytes = 8
)

// Hash names a file by its content: the SHA-256 of its manifest, in hexadecimal.
type Hash string

func (h Hash) check() error {
	if sum, err := hex.DecodeString(string(h)); err != nil || len(sum) != sha256.Size {
		return fmt.Errorf("%q is not the hash of a file", string(h))
	}
	return nil
}

// HashOf returns the hash under which a store would keep what r holds.
func HashOf(r io.Reader) (Hash, error) {
	m, err := measure(r)
	return m.hash(), err
}

// manifest is a file's size followed by the SHA-256 of each of its chunks.
type manifest []byte

func measure(r io.Reader) (manifest, error) {
	m := make(manifest, sizeBytes)
	buffer := make([]byte, 32<<10)
	for size := int64(0); ; {
		sum := sha256.New()
		n, err := io.CopyBuffer(sum, io.LimitReader(r, chunkSize), buffer)
		if err != nil {
			return nil, err
		}
		size += n
		if n > 0 {
			m = sum.Sum(m)
		}
		if n < chunkSize {
			binary.BigEndian.PutUint64(m, uint64(size))
			return m, nil
		}
	}
}

func (m manifest) hash() Hash {
	sum := sha256.Sum256(m)
	return Hash(hex.EncodeToString(sum[:]))
}

func (m manifest) chunks() int { return (len(m) - sizeBytes) / sha256.Size }

// extent returns where a chunk lies in the file.
func (m manifest) extent(chunk int) (offset, length int64) {
	offset = int64(chunk) * chunkSize
	return offset, min(chunkSize, int64(binary.BigEndian.Uint64(m))-offset)
}

func (m manifest) matches(chunk int, data []byte) bool {
	sum := sha256.Sum256(data)
	return bytes.HasPrefix(m[sizeBytes+chunk*sha256.Size:], sum[:])
}
