package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/peer"
	"crawler/scheduler/weburl"
)

func exportCommand() *cobra.Command {
	sink := export.SinkOptions{ExportOptions: api.ExportOptions{Software: "crawler/" + config.Version}, RotateAt: 1_000_000_000}
	request := api.ScanRequest{Kind: api.Export, Export: &sink.ExportOptions}
	cmd := reading(&cobra.Command{
		Use: "export", Short: "Write the pages as WARC, WACZ, JSON lines, Markdown, files, a mirror or Tianwang records",
		Example: `  crawler pages export --format warc -o crawl.warc.gz
  crawler pages export --format mirror -o site/
  crawler pages export --format jsonl --select price=.price > pages.jsonl
  crawler pages export --format markdown -o docs/ --unique --indexable --drop .newsletter`,
	}, func(ctx context.Context, t *target, _ []string) error {
		if sink.Path == "-" {
			sink.Path = ""
		}
		if err := sink.Check(); err != nil {
			return usageError{err}
		}
		if sink.Update && t.partial {
			return usage("--update would remove the files of the pages that --partial lacks: give only one of them")
		}
		if sink.Path == "" && sink.Format == export.WARC && isTerminal(os.Stdout) {
			return usage("a WARC file is compressed, and not for a terminal: name a file with -o, or redirect the output")
		}
		return withOutput(func(out *peer.Buffer) error {
			sink.Stdout = out
			return t.export(ctx, request, sink)
		})
	})
	filterFlags(cmd, &request.Filter)
	flags := cmd.Flags()
	flags.StringVar(&sink.Format, "format", "", "warc, wacz, jsonl, markdown, files, mirror or tianwang")
	flags.StringVarP(&sink.Path, "output", "o", "", "the file or folder to write (default: standard output, for warc, jsonl and tianwang)")
	flags.BoolVar(&sink.Update, "update", false, "keep a folder of files up to date: write, replace and remove only what changed, and only what --update wrote")
	contentFlags(cmd, &sink.ExportOptions)
	flags.Var(sizeFlag{&sink.RotateAt}, "rotate", "for warc, begin a new file at this size (default 1GB; 0 never does)")
	flags.Var(uniqueFlag{&sink.Unique}, "unique", "write each page once, by its canonical link and its main text; --unique=body compares only the bytes")
	flags.Lookup("unique").NoOptDefVal = export.ByContent
	offer(cmd, "format", export.Formats)
	return cmd
}

func (t *target) export(ctx context.Context, request api.ScanRequest, options export.SinkOptions) error {
	var sink *export.Sink
	options.Open = t.bodies(ctx)
	options.Again = func(u weburl.URL) error {
		again := request
		again.URLs = []weburl.URL{u}
		return t.Scan(ctx, again, api.Results(sink.Write))
	}
	sink, err := export.NewSink(options)
	if err != nil {
		return err
	}
	err = t.scanWithProgress(ctx, request, api.Results(sink.Write))
	if err != nil {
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
	summary := fmt.Sprintf("wrote %s to %s", count(sink.Written, "URL"), cmp.Or(joined(files), "standard output"))
	if c := sink.Changes; c != nil {
		summary = fmt.Sprintf("updated %s: %d added, %d changed, %d removed, %d unchanged", joined(files), c.Added, c.Changed, c.Removed, c.Unchanged)
		if c.Foreign > 0 {
			say("left %s out of date that --update did not write, such as %s: delete such a file to have it written", count(c.Foreign, "file"), joined(c.ForeignNames))
		}
	}
	if options.Unique != "" {
		summary += "; left out " + count(sink.Duplicates, "duplicate")
	}
	if sink.Unreadable > 0 {
		summary += "; " + unreadablePDFs(sink.Unreadable)
	}
	if options.Path != "" {
		result := map[string]any{"urls": sink.Written, "truncated": sink.Truncated, "duplicates": sink.Duplicates, "unreadable": sink.Unreadable, "files": files}
		if sink.Changes != nil {
			result["update"] = sink.Changes
		}
		return t.confirm(nil, result, "%s", summary)
	}
	if sink.Duplicates+sink.Unreadable > 0 {
		say("%s", summary)
	}
	return nil
}

func unreadablePDFs(n int64) string {
	return count(n, "PDF") + ` could not be read in full (the field "unreadable" of ` + "`crawler pages export --format jsonl --type pdf` says why)"
}

// contentFlags adds the flags that say what a line of JSON or a file of Markdown holds.
func contentFlags(cmd *cobra.Command, o *api.ExportOptions) {
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Select, "select", nil, "a further JSON field, as name=CSS; repeatable")
	flags.BoolVar(&o.Markdown, "markdown", false, "the JSON field markdown, with the main content")
	flags.StringArrayVar(&o.Keep, "keep", nil, "take what this CSS selector matches as the main content; repeatable")
	flags.StringArrayVar(&o.Drop, "drop", nil, "leave what this CSS selector matches out of the main content; repeatable")
}

// uniqueFlag takes true and false too, as it was once a switch.
type uniqueFlag struct{ value *string }

func (uniqueFlag) Type() string   { return "content|body" }
func (uniqueFlag) String() string { return "" }

func (f uniqueFlag) Set(text string) error {
	on, err := strconv.ParseBool(text)
	switch {
	case err != nil:
		*f.value = text
	case on:
		*f.value = export.ByContent
	default:
		*f.value = ""
	}
	return nil
}

// truncationMarks tell how to find the pages of an export that are not whole.
var truncationMarks = map[string]string{
	export.Files:    "; their names end in .truncated",
	export.Mirror:   "; their names end in .truncated, but for pages and style sheets",
	export.WACZ:     "; `crawler pages list --json` marks them as truncated",
	export.JSONL:    `; they have the field "truncated"`,
	export.Markdown: `; they have the field "truncated"`,
	export.WARC:     "; `crawler pages list --json` marks them as truncated",
	export.Tianwang: "; `crawler pages list --json` marks them as truncated",
}
