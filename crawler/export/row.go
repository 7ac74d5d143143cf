package export

import (
	"encoding/binary"
	"errors"
)

var errRow = errors.New("a node sent a malformed row: check that all nodes run the same version")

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
