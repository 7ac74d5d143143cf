package fetch

import (
	"io"
	"net/http"
)

// answer is a response whose head has been read, in either protocol.
type answer struct {
	*http.Response
	head   []byte // as it may be stored
	body   io.Reader
	reader *http1Reader // nil for HTTP/2
}

// end frees what the answer holds, and reports whether its connection can take
// another request. Finished says that the body was read to its end.
func (a answer) end(finished bool) (reusable bool) {
	switch {
	case a.Response == nil:
		return false
	case a.reader == nil:
		return a.Body.Close() == nil // this cancels the stream alone
	}
	defer a.reader.release()
	// Bytes past the end of this answer would pass for the start of the next. A
	// server that sends trailers thus loses its connection, but they are rare.
	rest, _ := a.reader.input.Peek(a.reader.input.Buffered())
	switch {
	case a.Close:
		return false
	case a.ContentLength < 0:
		return finished && string(rest) == "\r\n"
	case finished:
		return len(rest) == 0
	}
	// An unwanted body does no harm if it has arrived already.
	return !a.reader.touched && int64(len(rest)) == a.ContentLength
}
