package cli

import (
	"io"
	"os"
)

// openInput opens a file that the user named, or for "-" standard input.
func openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(name)
}

func inputName(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}
