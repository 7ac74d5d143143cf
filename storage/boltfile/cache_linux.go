package boltfile

import (
	"os"
	"unsafe"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// These are only advice to the kernel, so their errors are of no account.

// allowReadAhead undoes bbolt's advice that a file is read at random. Under that
// advice a merge or an export of a file that is not cached waits for the disk
// every 4 KiB. The kernel stops reading ahead by itself where that does not pay.
func allowReadAhead(db *bolt.DB, size int64) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, db.Info().Data, uintptr(size), unix.MADV_NORMAL)
}

// Uncache lets the kernel reuse the memory that caches the first bytes of a file.
func Uncache(path string, size int) {
	if file, err := os.Open(path); err == nil {
		_ = unix.Fadvise(int(file.Fd()), 0, int64(size), unix.FADV_DONTNEED)
		_ = file.Close()
	}
}

// Unmap takes a large value that has been read out of the process's resident memory, which would
// otherwise grow to the size of all that is exported or copied. The value stays readable.
func Unmap(tx *bolt.Tx, value []byte) {
	const large = 256 << 10
	if len(value) < large {
		return
	}
	// On any memory but the file's, this advice would erase it.
	start, file := uintptr(unsafe.Pointer(&value[0])), tx.DB().Info().Data
	if end := start + uintptr(len(value)); start >= file && end <= file+uintptr(tx.Size()) {
		start -= start % uintptr(os.Getpagesize())
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
	}
}
