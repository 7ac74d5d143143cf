package fetch

import (
	"io"
	"net/http"
)

// answer is a response whose head has been read, in either protocol.
type answer struct {
	status   int
	protocol string
	header   http.Header
	head     []byte // as it may be stored
	length   int64  // of the body; -1 if the server did not say
	body     answerBody
}

type answerBody interface {
	io.Reader
	// end frees what the body holds, and reports whether its connection can take another request.
	end() (reusable bool)
}
