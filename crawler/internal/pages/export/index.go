package export

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lanrat/extsort"
	"golang.org/x/sync/errgroup"

	"crawler/scheduler/weburl"
)

// linesAtOnce is how many lines of the index are sorted in memory.
const linesAtOnce = 50_000

// index writes a CDXJ file: a line for each response and revisit, sorted bytewise.
type index struct {
	stage    *stage
	name     string
	unsorted output
}

func newIndex(stage *stage, name string) (*index, error) {
	unsorted, err := stage.create("unsorted")
	return &index{stage, name, unsorted}, err
}

// add completes a line that the renderer began.
func (x *index) add(start []byte, filename string, offset, length int64) error {
	quoted, _ := json.Marshal(filename) // any string has a JSON form
	_, err := fmt.Fprintf(x.unsorted, `%s,"length":"%d","offset":"%d","filename":%s}`+"\n", start, length, offset, quoted)
	return err
}

func (x *index) finish() error {
	if err := x.unsorted.Flush(); err != nil {
		return err
	}
	if _, err := x.unsorted.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	out, err := x.stage.create(x.name)
	if err != nil {
		return err
	}
	if err := sortLines(out, x.unsorted.file, x.stage.temporary); err != nil {
		return err
	}
	return out.close()
}

func sortLines(out io.StringWriter, in io.Reader, scratch string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	lines := make(chan string, 1024)
	sorter, sorted, failure := extsort.Strings(lines, &extsort.Config{
		ChunkSize: linesAtOnce, NumWorkers: 1, SortedChanBuffSize: 1024, TempFilesDir: scratch,
	})
	if sorter == nil {
		return <-failure
	}
	var reading errgroup.Group
	reading.Go(func() error {
		defer close(lines)
		scanner := bufio.NewScanner(in)
		scanner.Buffer(nil, 8*weburl.MaxLength)
		for scanner.Scan() && ctx.Err() == nil {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
			}
		}
		return scanner.Err()
	})
	sorter.Sort(ctx)
	var written error
	for line := range sorted {
		if written == nil {
			_, written = out.WriteString(line + "\n")
		}
	}
	err := <-failure
	stop()
	return errors.Join(err, written, reading.Wait())
}
