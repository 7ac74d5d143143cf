package fetch

import (
	"io"
	"net/http"
	"strings"

	"crawler/crawler/internal/content/links"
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

// contentType picks among several Content-Type lines as browsers do: the last that names a
// type wins, unless it only repeats an earlier one without its charset.
func (a *answer) contentType() (picked string) {
	for i, line := range a.header["Content-Type"] {
		if i == 0 {
			picked = line
			continue
		}
		named := links.MediaType(line)
		if named != "" && named != "*/*" && (named != links.MediaType(picked) || strings.Contains(line, "=")) {
			picked = line
		}
	}
	return picked
}

type answerBody interface {
	io.Reader
	// end frees what the body holds, and reports whether its connection can take another request.
	end() (reusable bool)
}
