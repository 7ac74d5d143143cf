package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/peer"
	"crawler/storage"
)

func exportCommand() *cobra.Command {
	sink := export.SinkOptions{ExportOptions: api.ExportOptions{Software: "crawler/" + config.Version}, RotateAt: 1_000_000_000}
	request := api.ScanRequest{Kind: api.Export, Export: &sink.ExportOptions}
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
		if err := sink.Check(); err != nil {
			return usageError{err}
		}
		if sink.Path == "" && sink.Format == export.WARC && isTerminal(os.Stdout) {
			return usage("a WARC file is compressed, and not for a terminal: name a file with -o, or redirect the output")
		}
		return withOutput(func(out *peer.Buffer) error {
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
	offer(cmd, "format", export.Formats)
	return cmd
}

func (t *target) export(ctx context.Context, request api.ScanRequest, options export.SinkOptions, unique bool) error {
	options.Open = t.bodies(ctx)
	sink, err := export.NewSink(options)
	if err != nil {
		return err
	}
	var bodies digestSet
	defer bodies.close()
	var repeated int64
	var write api.Emit
	write = func(row api.Row) error {
		if !row.IsResult() {
			return nil
		}
		digest := storage.Digest(row.Data)
		if unique && digest != (storage.Digest{}) {
			if isNew, err := bodies.add(ctx, digest); err != nil || !isNew {
				repeated++
				return err
			}
		}
		err := sink.Write(row.Data[len(digest):])
		if errors.Is(err, export.ErrGone) {
			bodies.remove(digest)
			return t.Scan(ctx, query.Again(request, row), write)
		}
		return err
	}
	if err := t.scanWithProgress(ctx, request, write); err != nil {
		sink.Abort()
		return err
	}
	files, err := sink.Commit()
	if err != nil {
		return err
	}
	if sink.Truncated > 0 {
		say("not whole: %d of %s%s", sink.Truncated, count(sink.Written, "URL"), truncationMarks[options.Format])
	}
	if options.Path == "" {
		return nil
	}
	if unique {
		say("left out %s", count(repeated, "duplicate"))
	}
	return t.confirm(nil, map[string]any{"urls": sink.Written, "truncated": sink.Truncated, "duplicates": repeated, "files": files},
		"wrote %s to %s", count(sink.Written, "URL"), joined(files))
}

// truncationMarks tell how to find the pages of an export that are not whole.
var truncationMarks = map[string]string{
	export.Files:    "; their names end in .truncated",
	export.JSONL:    `; they have the field "truncated"`,
	export.Markdown: `; they have the field "truncated"`,
	export.WARC:     "; `crawler pages list --json` marks them as truncated",
	export.Tianwang: "; `crawler pages list --json` marks them as truncated",
}
