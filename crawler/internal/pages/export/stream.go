package export

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// output is a buffered file on a stage, or standard output.
type output struct {
	*bufio.Writer
	file *os.File // nil for standard output
}

const bufferSize = 256 << 10

func standardOutput(w io.Writer) output { return output{Writer: bufio.NewWriterSize(w, bufferSize)} }

func (s *stage) create(name string) (output, error) {
	file, err := os.OpenFile(s.path(name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return output{}, err
	}
	s.open = append(s.open, file)
	return output{bufio.NewWriterSize(file, bufferSize), file}, nil
}

func (o output) close() error {
	if err := o.Flush(); err != nil || o.file == nil {
		return err
	}
	return errors.Join(o.file.Sync(), o.file.Close())
}

// stream writes rows one after another, compressed if the file's name says so.
type stream struct {
	stage  *stage
	out    output
	zipped *gzip.Writer
	names  []string
}

func newStream(stage *stage, o SinkOptions) (*stream, error) {
	if o.Path == "" {
		return &stream{stage: stage, out: standardOutput(o.Stdout)}, nil
	}
	name, err := stage.startFile(o.Path, "pages."+o.Format)
	if err != nil {
		return nil, err
	}
	s := &stream{stage: stage, names: []string{name}}
	s.out, err = stage.create(name)
	if strings.HasSuffix(name, ".gz") {
		s.zipped = gzip.NewWriter(s.out)
	}
	return s, err
}

func (s *stream) write(parts []part, _ string) error {
	if s.zipped != nil {
		return writeParts(s.zipped, parts)
	}
	return writeParts(s.out, parts)
}

func (s *stream) finish() ([]string, error) {
	if s.zipped != nil {
		if err := s.zipped.Close(); err != nil {
			return nil, err
		}
	}
	if err := s.out.close(); err != nil {
		return nil, err
	}
	return s.stage.publish(s.names...)
}
