package export

import (
	"errors"
	"fmt"
	"io"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

// A writer puts the rows of one format on a stage.
type writer interface {
	write(parts []part, truncated string) error
	// finish completes the files and publishes them.
	finish() ([]string, error)
}

var errEnded = errors.New("the export has ended")

// SinkOptions say where to write.
type SinkOptions struct {
	api.ExportOptions
	// Path is a file, or a folder if it is one or ends in a separator. For markdown and files it is
	// always a folder, new or empty. The other formats take "" to mean Stdout.
	Path   string
	Stdout io.Writer
	// Update lets a tree's folder have files already. Those that an earlier update wrote are replaced or removed as need be.
	Update bool
	// RotateAt is the size that a WARC file does not pass, unless one URL's records do. Zero means
	// one file.
	RotateAt int64
	// Open gets the large bodies, which rows leave out.
	Open Opener
	// Again, if set, is called for a row whose large body is gone. It may write that URL's present row.
	Again func(weburl.URL) error
}

// Check reports what is wrong with the options themselves, without looking at the disk.
func (o SinkOptions) Check() error {
	_, err := NewRenderer(o.ExportOptions)
	if err != nil {
		return err
	}
	if o.Path == "" && o.Format == WACZ {
		return errors.New("a WACZ file cannot be streamed: name one with -o, such as crawl.wacz")
	}
	if o.Path == "" && isTree(o.Format) {
		return fmt.Errorf("the format %s is a tree of files: name a folder for it with -o", o.Format)
	}
	if o.Update && !isTree(o.Format) {
		return fmt.Errorf("--update is for a tree of files, and the format %s is none", o.Format)
	}
	return nil
}

// Sink writes rows. It remembers the first failure, so that output with a hole in it is never
// committed. It is not safe for concurrent use.
type Sink struct {
	// Written counts rows, and Truncated those among them whose page is not whole.
	Written, Truncated int64
	// Duplicates counts the pages that are left out as repeats, and Unreadable the PDFs that gave no text or only some.
	Duplicates, Unreadable int64
	// Changes is nil unless the sink updates a folder. Commit fills it in.
	Changes *Changes

	open   Opener
	again  func(weburl.URL) error
	seen   *seen // nil unless pages are to be unique
	ending bool  // no page is put off any more
	stage  stage
	writer writer
	err    error
}

// NewSink starts an export.
func NewSink(o SinkOptions) (*Sink, error) {
	err := o.Check()
	if err != nil {
		return nil, err
	}
	s := &Sink{open: o.Open, again: o.Again}
	if o.Update {
		s.Changes = new(Changes)
	}
	switch o.Format {
	case Markdown, Files:
		s.writer, err = newTree(&s.stage, o, s.Changes)
	case Mirror:
		s.writer, err = newMirror(&s.stage, o, s.Changes)
	case WACZ:
		s.writer, err = newWACZ(&s.stage, o)
	case WARC:
		s.writer, err = newArchive(&s.stage, o)
	default:
		s.writer, err = newStream(&s.stage, o)
	}
	if err == nil && o.Unique != "" {
		s.seen, err = newSeen()
	}
	if err != nil {
		s.stage.discard()
		return nil, err
	}
	return s, nil
}

// Write takes one row, and does not keep it. An empty row is ignored. Any error but ErrGone ends the export.
func (s *Sink) Write(row []byte) error {
	if s.err != nil {
		return s.err
	}
	err := s.take(row)
	gone, isGone := errors.AsType[*GoneError](err)
	switch {
	case isGone && s.again != nil:
		s.err = s.again(gone.URL)
	case isGone:
		return err
	case err != nil:
		s.err = fmt.Errorf("writing the export: %w", err)
	}
	return s.err
}

// take writes a row, leaves it out, or puts it off.
func (s *Sink) take(row []byte) error {
	parts, n, err := splitRow(row)
	switch id := n.Identity; {
	case err != nil:
		return err
	case id == nil || s.seen == nil:
		return s.write(parts, n)
	case s.seen.has(id):
		s.Duplicates++
		return s.seen.add(id, true)
	case id.Lesser && !s.ending:
		return s.seen.putOff(id, row)
	}
	err = s.write(parts, n)
	if err != nil {
		return err
	}
	return s.seen.add(n.Identity, false)
}

func (s *Sink) write(parts []part, n note) error {
	return withBodies(parts, s.open, func() error {
		if n.Unreadable {
			s.Unreadable++
		}
		if len(parts) == 0 {
			return nil
		}
		s.Written++
		if n.Truncated != "" {
			s.Truncated++
		}
		return s.writer.write(parts, n.Truncated)
	})
}

// Commit gives the output its final names and returns them: for a tree, only the folder.
// If it fails, or a Write has, it removes the output.
func (s *Sink) Commit() ([]string, error) {
	defer s.Abort()
	if s.err == nil && s.seen != nil {
		s.ending = true
		s.err = s.seen.eachWaiting(s.Write)
	}
	if s.err != nil {
		return nil, s.err
	}
	files, err := s.writer.finish()
	if err != nil {
		return nil, fmt.Errorf("completing the export: %w", err)
	}
	return files, nil
}

// Abort removes the output. After Commit it does nothing.
func (s *Sink) Abort() {
	s.err = errEnded
	s.stage.discard()
	if s.seen != nil {
		s.seen.close()
		s.seen = nil
	}
}
