package export

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/internal/content/coding"
)

// archive writes WARC files and their index, or one WARC stream with no index.
type archive struct {
	stage           *stage
	options         SinkOptions
	stem, extension string
	names           []string
	index           *index // nil for standard output
	records         recordWriter
	out             output
	size            int64 // of the current file
	hasPages        bool  // in the current file
	plain           []byte
}

const (
	zippedExtension = ".warc.gz"
	plainWARC       = ".warc"
	indexExtension  = ".cdxj"
)

func newArchive(stage *stage, o SinkOptions) (a *archive, err error) {
	a = &archive{stage: stage, options: o}
	if o.Path == "" {
		a.out = standardOutput(o.Stdout)
		return a, a.introduce("")
	}
	if !strings.HasSuffix(o.Path, ".gz") && !strings.HasSuffix(o.Path, plainWARC) && !exists(o.Path) {
		o.Path += string(os.PathSeparator)
	}
	name, err := stage.startFile(o.Path, "pages"+zippedExtension)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return nil, fmt.Errorf("the name %q has a control character, which a WARC header cannot hold: choose another with -o", name)
	}
	a.stem = strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), plainWARC)
	a.extension = name[len(a.stem):]
	if err := a.checkSiblings(); err != nil {
		return nil, err
	}
	return a, a.start()
}

// start begins the index and the first file.
func (a *archive) start() (err error) {
	a.index, err = newIndex(a.stage, a.stem+indexExtension)
	if err != nil {
		return err
	}
	return a.startFile()
}

// checkSiblings fails now, rather than after the export, if a later file's name is taken.
func (a *archive) checkSiblings() error {
	sibling := regexp.MustCompile(`^-\d{5,}` + regexp.QuoteMeta(a.extension) + `$`)
	entries, _ := os.ReadDir(a.stage.folder) // publishing checks again
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), a.stem); ok && sibling.MatchString(rest) {
			return a.stage.vacant(entry.Name())
		}
	}
	return a.stage.vacant(a.stem + indexExtension)
}

func (a *archive) startFile() (err error) {
	name := a.stem + a.extension
	if len(a.names) > 0 {
		name = fmt.Sprintf("%s-%05d%s", a.stem, len(a.names), a.extension)
	}
	a.out, err = a.stage.create(name)
	if err != nil {
		return err
	}
	a.names, a.size, a.hasPages = append(a.names, name), 0, false
	return a.introduce(name)
}

// introduce writes the warcinfo record.
func (a *archive) introduce(filename string) error {
	info := record{kind: gowarc.Warcinfo, id: newRecordID(), date: time.Now().UTC().Format(time.RFC3339), contentType: gowarc.ApplicationWarcFields}
	info.add(gowarc.WarcFilename, filename)
	software := strings.Join(strings.Fields(cmp.Or(a.options.Software, "crawler")), " ")
	info.head = fmt.Appendf(nil, "software: %s\r\nformat: WARC File Format 1.1\r\n"+
		"conformsTo: https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/\r\n", software)
	member, err := a.records.member(info.start(0, hashOf(info.head)), nil)
	if err != nil {
		return err
	}
	return a.writeRecord(member)
}

// write keeps a row within one file, so that each revisit is with its original.
func (a *archive) write(parts []part, _ string) (err error) {
	if len(parts)%partsOfExchange != 0 {
		return errRow
	}
	size := a.size
	for _, p := range parts {
		size += int64(p.length() + p.length()/1000) // what cannot be compressed grows a little
	}
	if limit := a.options.RotateAt; a.index != nil && a.hasPages && limit > 0 && size > limit {
		if err := a.out.close(); err != nil {
			return err
		}
		if err := a.startFile(); err != nil {
			return err
		}
	}
	a.hasPages = true
	for exchange := range slices.Chunk(parts, partsOfExchange) {
		line, answer, body, request := exchange[0], exchange[1], exchange[2], exchange[3]
		offset := a.size
		if body.splice == nil {
			err = a.writeRecord(answer.bytes)
		} else {
			err = a.writeLarge([]part{answer, body, {bytes: []byte(recordEnd)}})
		}
		if err == nil && a.index != nil {
			err = a.index.add(line.bytes, a.names[len(a.names)-1], offset, a.size-offset)
		}
		if err != nil {
			return err
		}
		if err := a.writeRecord(request.bytes); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) writeRecord(member []byte) (err error) {
	if a.extension == plainWARC {
		a.plain, err = coding.Decode(a.plain, member, "gzip", 1<<31-2)
		if err != nil {
			return err
		}
		member = a.plain
	}
	_, err = a.Write(member)
	return err
}

func (a *archive) writeLarge(record []part) error {
	if a.extension == plainWARC {
		return writeParts(a, record)
	}
	return a.records.compress(a, record)
}

// Write adds to the current file.
func (a *archive) Write(p []byte) (int, error) {
	n, err := a.out.Write(p)
	a.size += int64(n)
	return n, err
}

func (a *archive) finish() ([]string, error) {
	if err := a.out.close(); err != nil || a.index == nil {
		return nil, err
	}
	if err := a.index.finish(); err != nil {
		return nil, err
	}
	return a.stage.publish(append(a.names, a.index.name)...)
}
