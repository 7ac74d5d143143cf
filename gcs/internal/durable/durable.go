// Package durable gives a finished file its name, so that after a crash the
// name leads to all of the file or to nothing.
package durable

import (
	"os"
	"path/filepath"
	"runtime"
)

// Rename returns once the new name of a file, which the caller has synced, is on disk.
func Rename(draft, path string) error {
	// Windows cannot sync a folder.
	if err := os.Rename(draft, path); err != nil || runtime.GOOS == "windows" {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
