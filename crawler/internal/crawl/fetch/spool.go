package fetch

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// roomCheckEvery is how many bytes are spooled between looks at the disk.
const roomCheckEvery = 1 << 20

var (
	errSpool  = errors.New("a download cannot be kept on this node's disk")
	errNoRoom = errors.New("it would leave less than --min-free")
)

// Spool is where bodies go that are not held in memory. The zero value is the system's temporary folder.
type Spool struct {
	Dir  string       // made when it is needed, and used for nothing else
	Room func() int64 // how many more bytes may be written; nil for any number
}

// Clear removes what a crash has left. No body may be spooled at the time.
func (s Spool) Clear() error { return os.RemoveAll(s.Dir) } // which does nothing for ""

type spoolFile struct {
	*os.File
	spool     Spool
	named     bool // it has to be removed
	unchecked int
}

// create starts a file with content, if there is room for the expected size.
func (s Spool) create(content []byte, expected int64) (*spoolFile, error) {
	err := s.check(2 * expected) // the store will need as much again
	if err == nil && s.Dir != "" {
		err = os.MkdirAll(s.Dir, 0o700)
	}
	if err != nil {
		return nil, spoolError(err)
	}
	file, err := os.CreateTemp(s.Dir, "body")
	if err != nil {
		return nil, spoolError(err)
	}
	// Where an open file can be removed, it does not outlast the process.
	f := &spoolFile{File: file, spool: s, named: os.Remove(file.Name()) != nil}
	return f, f.write(content)
}

func (s Spool) check(size int64) error {
	if s.Room != nil && s.Room() < size {
		return errNoRoom
	}
	return nil
}

// readFrom appends what one read of body gives, up to most bytes.
func (f *spoolFile) readFrom(body io.Reader, most int64) (int, error) {
	buffer := takeBuffer(readSize)
	defer putBuffer(buffer)
	n, err := body.Read((*buffer)[:min(readSize, most)])
	if writeErr := f.write((*buffer)[:n]); writeErr != nil {
		return 0, writeErr
	}
	return n, err
}

func (f *spoolFile) write(data []byte) error {
	_, err := f.Write(data)
	f.unchecked += len(data)
	if err == nil && f.unchecked >= roomCheckEvery {
		f.unchecked, err = 0, f.spool.check(roomCheckEvery)
	}
	if err != nil {
		return spoolError(err)
	}
	return nil
}

func (f *spoolFile) discard() {
	_ = f.Close() // its content is no longer wanted
	if f.named {
		_ = os.Remove(f.Name()) // Clear gets it at the next start
	}
}

func spoolError(err error) error { return fmt.Errorf("%w: %w", errSpool, err) }
