package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"crawler/crawler/internal/content/seeds"
)

const maxReportedLines = 100

// spool is the seeds of a command line, checked and gathered in a temporary file.
type spool struct {
	*os.File
	count int64
}

// gatherSeeds reads the seeds of arguments and files. A bad argument is an error; a bad line is reported and left out.
func gatherSeeds(args, files []string) (*spool, error) {
	file, err := os.CreateTemp("", "crawler-seeds-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where the system allows it, so that a kill leaves nothing behind
	s := &spool{File: file}
	if err := s.fill(args, files); err != nil {
		s.discard()
		return nil, err
	}
	return s, nil
}

func (s *spool) fill(args, files []string) error {
	out := bufio.NewWriter(s.File)
	add := func(seed seeds.Seed) {
		s.count++
		text := string(seed.URL)
		if seed.Bare {
			text = strings.TrimPrefix(text, "https://")
		}
		_, _ = out.WriteString(text + "\n") // Flush reports it
	}
	for _, arg := range args {
		if info, err := os.Stat(arg); err == nil && !info.IsDir() {
			return usage("%s is a file, not a URL: give it as --seeds %[1]s", arg)
		}
		seed, err := seeds.Parse(arg)
		if err != nil {
			return usageError{err}
		}
		add(seed)
	}
	for _, name := range files {
		before := s.count
		if err := readSeedFile(name, add); err != nil {
			return err
		}
		if s.count == before {
			return fmt.Errorf("%s has no seed: it should have a URL or a host name on each line", inputName(name))
		}
	}
	return errors.Join(out.Flush(), s.rewind())
}

func readSeedFile(name string, add func(seeds.Seed)) error {
	file, err := openInput(name)
	if err != nil {
		return err
	}
	defer file.Close()
	bad := 0
	err = seeds.Read(file, add, func(line int, err error) {
		bad++
		if bad <= maxReportedLines {
			say("%s, line %d is left out: %v", inputName(name), line, err)
		}
	})
	if bad > maxReportedLines {
		say("%s: %s more are left out", inputName(name), count(int64(bad-maxReportedLines), "bad line"))
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", inputName(name), err)
	}
	return nil
}

func (s *spool) rewind() error {
	_, err := s.Seek(0, io.SeekStart)
	return err
}

func (s *spool) discard() {
	_ = s.Close()
	_ = os.Remove(s.Name())
}
