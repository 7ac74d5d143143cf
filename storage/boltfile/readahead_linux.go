package boltfile

import (
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// allowReadAhead undoes bbolt's advice that a file is read at random. Under that
// advice a merge or an export of a file that is not cached waits for the disk
// every 4 KiB. The kernel stops reading ahead by itself where that does not pay.
func allowReadAhead(db *bolt.DB, size int64) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, db.Info().Data, uintptr(size), unix.MADV_NORMAL) // it is only advice
}
