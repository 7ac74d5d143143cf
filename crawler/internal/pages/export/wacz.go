package export

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"crawler/crawler/internal/content/extract"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	waczExtension = ".wacz"
	// linesInBlock is how many lines of the index a reader must fetch to look one URL up.
	linesInBlock = 1000
)

// listedPage is a line of a package's list of pages.
type listedPage struct {
	ID    string     `json:"id"`
	URL   weburl.URL `json:"url"`
	Time  time.Time  `json:"ts"`
	Title string     `json:"title,omitempty"`
	Seed  bool       `json:"seed,omitempty"`
}

// wacz appends the row of a WARC after a part with the page's line in the list of pages, which is empty for what is no page.
func (r *Renderer) wacz(dst []byte, p *storage.Page) (row []byte, truncated string, err error) {
	var line []byte
	if p.Kind == storage.KindPage && p.Status/100 == 2 && extract.MayBeHTML(p.ContentType) {
		document, err := r.read(p)
		if err != nil {
			return nil, "", err
		}
		if document.IsHTML() {
			// Only strings, and a time that has been stored.
			line, _ = json.Marshal(listedPage{fmt.Sprintf("%x", hashKey("", string(p.URL))), p.URL, captured(p), document.Metadata().Title, p.Depth == 0})
		}
	}
	row = appendPart(dst, line)
	if p.URL.HasRoute() {
		return row, "", nil
	}
	return r.warc(row, p)
}

// wacz writes a package of WACZ 1.1.1: a WARC file, its index and a list of pages, in a ZIP file.
type wacz struct {
	stage    *stage
	name     string
	software string
	archive  *archive
	pages    output
	first    listedPage // the page to start with
}

func newWACZ(stage *stage, o SinkOptions) (w *wacz, err error) {
	w = &wacz{stage: stage, software: cmp.Or(o.Software, "crawler")}
	if !strings.HasSuffix(o.Path, waczExtension) && !isFolder(o.Path) {
		return nil, fmt.Errorf("replay tools know a WACZ file by its name: give -o %s%s", o.Path, waczExtension)
	}
	w.name, err = stage.startFile(o.Path, "pages"+waczExtension)
	if err != nil {
		return nil, err
	}
	o.RotateAt = 0
	w.archive = &archive{stage: stage, options: o, stem: "data", extension: zippedExtension}
	err = w.archive.start()
	if err != nil {
		return nil, err
	}
	w.pages, err = stage.create("pages.jsonl")
	if err != nil {
		return nil, err
	}
	_, err = w.pages.WriteString(`{"format":"json-pages-1.0","id":"pages","title":"All Pages"}` + "\n")
	return w, err
}

func (w *wacz) write(parts []part, truncated string) error {
	if line := parts[0].bytes; len(line) > 0 {
		if !w.first.Seed && json.Unmarshal(line, &w.first) != nil {
			return errRow
		}
		_, err := fmt.Fprintf(w.pages, "%s\n", line)
		if err != nil {
			return err
		}
	}
	return w.archive.write(parts[1:], truncated)
}

// compressIndex writes the index as blocks that can be unpacked alone, and a small index of those.
func (w *wacz) compressIndex() error {
	lines, err := os.Open(w.stage.path(w.archive.index.name))
	if err != nil {
		return err
	}
	defer lines.Close()
	blocks, err := w.stage.create("index.cdx.gz")
	if err != nil {
		return err
	}
	starts, err := w.stage.create("index.idx")
	if err != nil {
		return err
	}
	// Closing them reports an error in writing.
	fmt.Fprintln(starts, `!meta 0 {"format":"cdxj-gzip-1.0","filename":"index.cdx.gz"}`)
	scanner, offset := bufio.NewScanner(lines), 0
	scanner.Buffer(nil, 8*weburl.MaxLength)
	for {
		var block, zipped bytes.Buffer
		for n := 0; n < linesInBlock && scanner.Scan(); n++ {
			fmt.Fprintf(&block, "%s\n", scanner.Bytes())
		}
		if block.Len() == 0 {
			return cmp.Or(scanner.Err(), blocks.close(), starts.close())
		}
		_ = w.archive.records.compress(&zipped, []part{{bytes: block.Bytes()}}) // to memory
		key, _, _ := bytes.Cut(block.Bytes(), []byte(" {"))
		fmt.Fprintf(starts, `%s {"offset":%d,"length":%d,"digest":"sha256:%x"}`+"\n", key, offset, zipped.Len(), sha256.Sum256(zipped.Bytes()))
		offset += zipped.Len()
		_, _ = blocks.Write(zipped.Bytes())
	}
}

// resource is an entry of a package's manifest.
type resource struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Hash  string `json:"hash"`
	Bytes int64  `json:"bytes"`
}

// store adds a file with no compression, so that a reader can fetch any range of it. Its size is
// in its header, for those that read the package as a stream.
func store(to *zip.Writer, name string, content io.ReadSeeker) (resource, error) {
	hash, sum := sha256.New(), crc32.NewIEEE()
	size, err := io.Copy(io.MultiWriter(hash, sum), content)
	if err != nil {
		return resource{}, err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Store, ReaderVersion: 20, CRC32: sum.Sum32(), CompressedSize64: uint64(size), UncompressedSize64: uint64(size)}
	header.SetModTime(time.Now()) //nolint:staticcheck // CreateRaw ignores Modified
	header.SetMode(0o644)
	entry, err := to.CreateRaw(header)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return resource{path.Base(name), name, fmt.Sprintf("sha256:%x", hash.Sum(nil)), size}, err
}

func (w *wacz) pack(to *zip.Writer) error {
	var resources []resource
	for _, name := range []string{"archive/data" + zippedExtension, "indexes/index.cdx.gz", "indexes/index.idx", "pages/pages.jsonl"} {
		file, err := os.Open(w.stage.path(path.Base(name)))
		if err != nil {
			return err
		}
		stored, err := store(to, name, file)
		_ = file.Close() // it was only read
		if err != nil {
			return err
		}
		resources = append(resources, stored)
	}
	fields := map[string]any{
		"profile": "data-package", "wacz_version": "1.1.1", "title": strings.TrimSuffix(filepath.Base(w.name), waczExtension),
		"created": time.Now().UTC().Format(time.RFC3339), "software": w.software, "resources": resources,
	}
	if w.first.Seed {
		fields["mainPageUrl"], fields["mainPageDate"] = w.first.URL, w.first.Time
	}
	manifest, _ := json.MarshalIndent(fields, "", "  ") // only strings, numbers and a time that came as JSON
	stored, err := store(to, "datapackage.json", bytes.NewReader(manifest))
	if err == nil {
		_, err = store(to, "datapackage-digest.json", strings.NewReader(fmt.Sprintf(`{"path":%q,"hash":%q}`, stored.Path, stored.Hash)))
	}
	return cmp.Or(err, to.Close())
}

func (w *wacz) finish() ([]string, error) {
	err := cmp.Or(w.archive.out.close(), w.pages.close(), w.archive.index.finish())
	if err == nil {
		err = w.compressIndex()
	}
	if err != nil {
		return nil, err
	}
	out, err := w.stage.create(w.name)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(w.pack(zip.NewWriter(out)), out.close())
	if err != nil {
		return nil, err
	}
	return w.stage.publish(w.name)
}
