package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"crawler/crawler/config"
	"crawler/crawler/export"
	"crawler/crawler/query"
	"crawler/storage"
	"crawler/storage/sorted"
)

func exportCommand() *cobra.Command {
	sink := export.SinkOptions{Options: export.Options{Software: "crawler/" + config.Version}, RotateAt: 1_000_000_000}
	request := query.Request{Kind: query.Export, Export: &sink.Options}
	var unique bool
	cmd := reading(&cobra.Command{
		Use: "export", Short: "Write the pages as WARC, JSON lines, Markdown, files or Tianwang records",
		Example: `  crawler pages export --format warc -o crawl.warc.gz
  crawler pages export --format jsonl --select price=.price > pages.jsonl
  crawler pages export --format markdown -o docs/ --prefix https://example.org/docs/`,
	}, func(ctx context.Context, t *target, _ []string) error {
		if sink.Path == "-" {
			sink.Path = ""
		}
		if err := request.Validate(); err != nil {
			return usageError{err}
		}
		if sink.Path == "" && sink.Format == "warc" && isTerminal(os.Stdout) {
			return usage("a WARC file is compressed, and not for a terminal: name a file with -o, or redirect the output")
		}
		return withOutput(func(out *query.Buffer) error {
			sink.Stdout = out
			return t.export(ctx, request, sink, unique)
		})
	})
	filterFlags(cmd, &request.Filter)
	flags := cmd.Flags()
	flags.StringVar(&sink.Format, "format", "", "warc, jsonl, markdown, files or tianwang")
	flags.StringVarP(&sink.Path, "output", "o", "", "the file or folder to write (default: standard output, for warc, jsonl and tianwang)")
	flags.StringArrayVar(&sink.Select, "select", nil, "for jsonl, a further field, as name=CSS; repeatable")
	flags.Var(sizeFlag{&sink.RotateAt}, "rotate", "for warc, begin a new file at this size (default 1GB; 0 never does)")
	flags.BoolVar(&unique, "unique", false, "leave out pages whose body has been written already, from any host")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"warc", "jsonl", "markdown", "files", "tianwang"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (t *target) export(ctx context.Context, request query.Request, options export.SinkOptions, unique bool) error {
	sink, err := export.NewSink(options)
	if err != nil {
		return err
	}
	var bodies digestSet
	defer bodies.close()
	var written, repeated int64
	err = t.scanWithProgress(ctx, request, query.Results(func(row []byte) error {
		digest := storage.Digest(row)
		if unique && digest != (storage.Digest{}) {
			if isNew, err := bodies.add(ctx, digest); err != nil || !isNew {
				repeated++
				return err
			}
		}
		written++
		return sink.Write(row[len(digest):])
	}))
	if err != nil {
		sink.Abort()
		return err
	}
	files, err := sink.Commit()
	if err != nil || options.Path == "" {
		return err
	}
	if unique {
		say("left out %s", count(repeated, "duplicate"))
	}
	return t.confirm(nil, map[string]any{"urls": written, "duplicates": repeated, "files": files}, "wrote %s to %s", count(written, "URL"), joined(files))
}

// digestSet is a set that spills to a temporary folder, so that its memory stays bounded.
type digestSet struct {
	dir   string
	index *sorted.Index
}

func (s *digestSet) add(ctx context.Context, d storage.Digest) (isNew bool, err error) {
	const part, spillAt = 1, 32 << 20
	if s.index == nil {
		if s.dir, err = os.MkdirTemp("", "crawler-unique-"); err != nil {
			return false, err
		}
		if s.index, err = sorted.Open(filepath.Join(s.dir, "index"), nil, sorted.Options{NoSync: true}); err != nil {
			return false, err
		}
	}
	if s.index.Get(part, d[:]) != nil {
		return false, nil
	}
	if s.index.Put(part, d[:], []byte{1}); s.index.Unfolded() >= spillAt {
		live := map[sorted.Part]bool{part: true}
		for job := s.index.Fold(live); job != nil && err == nil; job = s.index.Merge(live) {
			if err = job.Run(ctx); err == nil {
				s.index.Install(job)
				err = job.Discard(true)
			}
		}
	}
	return true, errors.Join(err, s.index.Err())
}

func (s *digestSet) close() {
	if s.index != nil {
		_ = s.index.Close()
	}
	_ = os.RemoveAll(s.dir)
}
