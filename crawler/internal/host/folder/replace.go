package folder

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// Replace writes a private file whole or not at all. One that is right already
// is left alone, so that a node can start on a full disk.
func Replace(path string, content []byte) error {
	if old, _ := os.ReadFile(path); slices.Equal(old, content) {
		return nil
	}
	temporary, err := writeBeside(path, content)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	return os.Rename(temporary, path)
}

func writeBeside(path string, content []byte) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
