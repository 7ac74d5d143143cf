package export

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A writer puts the rows of one format on a stage.
type writer interface {
	write(row []byte) error
	// finish completes the files and publishes them.
	finish() ([]string, error)
}

var (
	errEnded = errors.New("the export has ended")
	errRow   = errors.New("a node sent a malformed row: check that all nodes run the same version")
)

// sink remembers the first failure, so that output with a hole in it is never committed.
type sink struct {
	stage  stage
	writer writer
	err    error
}

func (s *sink) Write(row []byte) error {
	if s.err == nil && len(row) > 0 {
		if err := s.writer.write(row); err != nil {
			s.err = fmt.Errorf("writing the export: %w", err)
		}
	}
	return s.err
}

func (s *sink) Commit() ([]string, error) {
	defer s.Abort()
	if s.err != nil {
		return nil, s.err
	}
	files, err := s.writer.finish()
	if err != nil {
		return nil, fmt.Errorf("completing the export: %w", err)
	}
	return files, nil
}

func (s *sink) Abort() {
	s.err = errEnded
	s.stage.discard()
}

// appendPart appends a part of a row, after its length.
func appendPart[Text string | []byte](row []byte, part Text) []byte {
	return append(binary.AppendUvarint(row, uint64(len(part))), part...)
}

// cutParts fills parts from the start of row and returns the rest.
func cutParts(row []byte, parts ...*[]byte) ([]byte, error) {
	for _, part := range parts {
		length, n := binary.Uvarint(row)
		if n <= 0 || length > uint64(len(row)-n) {
			return nil, errRow
		}
		*part, row = row[n:n+int(length)], row[n+int(length):]
	}
	return row, nil
}
