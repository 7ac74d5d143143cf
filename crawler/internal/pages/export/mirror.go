package export

import (
	"bufio"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// maxRewritten is the largest page or style sheet whose links are rewritten, which takes it into memory.
	maxRewritten = 64 << 20
	maxRedirects = 20
	maxEntrances = 1000
)

// mirrored is what a mirror must know of a response, besides its body.
type mirrored struct {
	URL      weburl.URL
	Location weburl.URL `json:",omitempty"` // of a redirect, which has no file
	// ContentType is set for a page or a style sheet, whose links are to be rewritten.
	ContentType string `json:",omitempty"`
	Rendered    bool   `json:",omitempty"`
	Seed        bool   `json:",omitempty"`
}

// mirror appends a row of one part that is a mirrored, followed by the row of its file if it has one.
func (r *Renderer) mirror(dst []byte, stored *storage.Page) (row []byte, truncated string, err error) {
	p := stored.Shown()
	m := mirrored{URL: p.URL, Rendered: stored.Rendered(), Seed: p.Depth == 0}
	withHead := func() []byte {
		head, _ := json.Marshal(m) // only strings
		return appendPart(dst, head)
	}
	if location := p.FirstHeader("Location"); p.Status/100 == 3 && location != "" {
		m.Location, _ = p.URL.Resolve(location)
	}
	if m.Location != "" {
		return withHead(), "", nil
	}
	if p.Status/100 != 2 {
		return dst, "", nil
	}
	body, err := r.published(p)
	extension := mirrorExtension(p, body)
	if body.encoding == "" && (extract.IsHTML(p.ContentType, body.start) || extension == ".css") {
		m.ContentType = p.ContentType
		if m.ContentType == "" {
			m.ContentType = "text/html"
		}
	}
	return body.appendTo(appendPart(withHead(), extension)), body.truncated, err
}

// mirror is a tree whose pages lead to one another. It writes all files as they are, since a link may
// name one that is yet to come, and rewrites the pages and style sheets at the end.
type mirror struct {
	*tree
	// places has for each URL "/" and the path of its file, or the URL that it redirects to.
	places    diskMap
	pending   output
	documents *gob.Encoder // to pending
	entrances map[weburl.URL]bool
}

// document is a file whose links are to be rewritten.
type document struct {
	Response mirrored
	Path     string
}

func newMirror(stage *stage, o SinkOptions, changes *Changes) (m *mirror, err error) {
	m = &mirror{entrances: map[weburl.URL]bool{}}
	m.tree, err = newTree(stage, o, changes)
	if err != nil {
		return nil, err
	}
	m.places, err = openDiskMap(filepath.Join(stage.temporary, "places"))
	if err != nil {
		return nil, err
	}
	stage.open = append(stage.open, m.places.index)
	m.pending, err = stage.create("documents")
	m.documents = gob.NewEncoder(m.pending)
	return m, err
}

func (m *mirror) write(parts []part, truncated string) error {
	var response mirrored
	if json.Unmarshal(parts[0].bytes, &response) != nil || response.Location == "" && len(parts) != 3 {
		return errRow
	}
	if response.Location != "" {
		return m.places.put(hashKey("", string(response.URL)), []byte(response.Location))
	}
	// A browser would not show a page whose name ends in .truncated.
	isRewritten := response.ContentType != "" && parts[2].length() <= maxRewritten
	name, err := m.writeFile(response.URL, string(parts[1].bytes), parts[2], truncated != "" && response.ContentType == "")
	if err == nil && isRewritten {
		err = m.documents.Encode(document{response, name})
	}
	if err != nil {
		return err
	}
	if response.Seed && len(m.entrances) < maxEntrances {
		m.entrances[response.URL] = true
	}
	return m.places.put(hashKey("", string(response.URL)), []byte("/"+name))
}

var trackingParams = weburl.NewParams(weburl.DefaultParams)

// fileOf returns the path of the file that a URL leads to, or "".
func (m *mirror) fileOf(u weburl.URL) string {
	for range maxRedirects {
		place := m.places.get(hashKey("", string(u)))
		if place == nil {
			place = m.places.get(hashKey("", string(trackingParams.Strip(u))))
		}
		if place == nil {
			return ""
		}
		if place[0] == '/' {
			return string(place[1:])
		}
		u = weburl.URL(place)
	}
	return ""
}

// reference returns the relative URL by which a file in a folder names another.
func reference(folder, file string) string {
	relative, err := filepath.Rel(filepath.FromSlash(folder), filepath.FromSlash(file))
	if err != nil || file == "" {
		return ""
	}
	segments := strings.Split(filepath.ToSlash(relative), "/")
	for i := range segments {
		segments[i] = url.PathEscape(segments[i])
	}
	return strings.Join(segments, "/")
}

func (m *mirror) rewrite(d document) error {
	body, err := m.root.ReadFile(d.Path)
	if err != nil {
		return err
	}
	file, err := m.root.Create(d.Path)
	if err != nil {
		return err
	}
	page := links.Document{URL: d.Response.URL.Document(), ContentType: d.Response.ContentType, Body: body}
	err = links.Rewrite(file, page, d.Response.Rendered, func(u weburl.URL) string { return reference(path.Dir(d.Path), m.fileOf(u)) })
	return errors.Join(err, file.Close())
}

// writeEntrance writes the page to open first, with a link to each seed.
func (m *mirror) writeEntrance() error {
	page := "<!DOCTYPE html>\n<meta charset=utf-8>\n<title>Mirror</title>\n<h1>Mirror</h1>\n<ul>\n"
	for _, u := range slices.Sorted(maps.Keys(m.entrances)) {
		page += fmt.Sprintf("<li><a href=\"%s\">%s</a>\n", html.EscapeString(reference(".", m.fileOf(u))), html.EscapeString(string(u)))
	}
	_, err := m.create("index", htmlExtension, "", part{bytes: []byte(page + "</ul>\n")})
	return err
}

func (m *mirror) finish() ([]string, error) {
	err := m.pending.Flush()
	documents := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(m.pending.file, 0, 1<<62)))
	for err == nil {
		var d document
		err = documents.Decode(&d)
		if err == nil {
			err = m.rewrite(d)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(m.entrances) > 0 {
		err = m.writeEntrance()
		if err != nil {
			return nil, err
		}
	}
	return m.tree.finish()
}
