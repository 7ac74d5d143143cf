package export

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/coding"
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
	if a.index, err = newIndex(stage, a.stem+indexExtension); err != nil {
		return nil, err
	}
	return a, a.startFile()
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
	if a.out, err = a.stage.create(name); err != nil {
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
	info.body = fmt.Appendf(nil, "software: %s\r\nformat: WARC File Format 1.1\r\n"+
		"conformsTo: https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/\r\n", software)
	member, err := a.records.member(&info)
	if err != nil {
		return err
	}
	return a.writeRecord(member)
}

// write keeps a row within one file, so that each revisit is with its original.
func (a *archive) write(row []byte) (err error) {
	if limit := a.options.RotateAt; a.index != nil && a.hasPages && limit > 0 && a.size+int64(len(row)) > limit {
		if err := a.out.close(); err != nil {
			return err
		}
		if err := a.startFile(); err != nil {
			return err
		}
	}
	for a.hasPages = true; len(row) > 0; {
		var line, answer, request []byte
		if row, err = cutParts(row, &line, &answer, &request); err != nil {
			return err
		}
		offset := a.size
		if err = a.writeRecord(answer); err == nil && a.index != nil {
			err = a.index.add(line, a.names[len(a.names)-1], offset, a.size-offset)
		}
		if err != nil {
			return err
		}
		if err := a.writeRecord(request); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) writeRecord(member []byte) (err error) {
	if a.extension == plainWARC {
		if a.plain, err = coding.Decode(a.plain, member, "gzip", 1<<31-2); err != nil {
			return err
		}
		member = a.plain
	}
	n, err := a.out.Write(member)
	a.size += int64(n)
	return err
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
