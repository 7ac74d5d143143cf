package grep

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
)

// windows says how much of a large body is searched at once.
type windows struct {
	text, markup int
	overlap      int // of the windows of a line that is longer than one
}

var usualWindows = windows{text: 4 << 20, markup: 64 << 20, overlap: 64 << 10}

// SearchStream is Search for a body that need not fit in memory, and of which size bytes are
// expected. With an error it also returns what it had found.
func (m *Matcher) SearchStream(contentType string, body io.Reader, size int) (count int, lines []api.Line, err error) {
	in := bufio.NewReader(body)
	start, _ := in.Peek(in.Size()) // an error comes again
	markup, mediaType := !m.options.Raw && extract.IsHTML(contentType, start), links.MediaType(contentType)
	body = in
	if !m.options.Raw {
		if !markup && !isText(mediaType) {
			return 0, nil, nil
		}
		body = links.TextReader(in, contentType)
	}
	room := m.windows.text
	if markup {
		room = max(room, min(size+size/8, m.windows.markup)) // UTF-8 may be longer
	}
	window, before := make([]byte, 0, room), 0
	counted := false // the line that the window starts within has matched already
	for err == nil {
		var n int
		for len(window) < room && err == nil {
			n, err = body.Read(window[len(window):room])
			window = window[:len(window)+n]
		}
		end, next := len(window), len(window)
		if err == nil {
			end, next = m.windows.cut(window, markup)
		}
		text := window[:end]
		if markup {
			text = append(bytes.TrimRight(m.reader.Of(text, mediaType == "application/xhtml+xml"), "\n"), '\n')
		}
		if counted {
			text = text[indexFrom(text, 0, '\n'):]
			if len(text) > 0 {
				text, before, counted = text[1:], before+1, false
			}
		}
		found, shown := m.searchText(text)
		for _, line := range shown[:min(len(shown), maxLines-len(lines))] {
			lines = append(lines, api.Line{Number: before + line.Number, Text: line.Text})
		}
		count, counted = count+found, counted || found > 0 && next < end
		before += bytes.Count(text, []byte("\n"))
		window = window[:copy(window, window[next:])]
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return count, lines, err
}

// cut returns where to end a full window, and where to begin the next.
func (w windows) cut(window []byte, markup bool) (end, next int) {
	if markup {
		if i := bytes.LastIndexByte(window, '<'); i > 0 {
			return i, i
		}
		return len(window), len(window)
	}
	if i := bytes.LastIndexByte(window, '\n'); i >= 0 {
		return i + 1, i + 1
	}
	return len(window), len(window) - w.overlap
}
