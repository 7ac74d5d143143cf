package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/pages/query"
)

func pagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pages", Short: "List, read, search and export the stored pages",
		Example: "  crawler pages list\n  crawler pages get https://example.org/\n  crawler pages export --format warc -o crawl.warc.gz",
	}
	cmd.AddCommand(listCommand(), getCommand(), showCommand(), historyCommand(), diffCommand(), exportCommand(), grepCommand(), followCommand(), deleteCommand())
	return cmd
}

func writeListed(out io.Writer, l *api.Listed) {
	writeListedAs(out, l, cmp.Or(links.MediaType(l.ContentType), "-"))
}

// writeVersion says in place of the type if a visit found nothing new.
func writeVersion(out io.Writer, l *api.Listed) {
	switch {
	case l.Unchanged:
		writeListedAs(out, l, "unchanged")
	case !l.ChangedAt.IsZero():
		writeListedAs(out, l, "markup only")
	default:
		writeListed(out, l)
	}
}

func writeListedAs(out io.Writer, l *api.Listed, kind string) {
	fmt.Fprintf(out, "%s  %d  %9d  %-12s  %s\n", l.FetchedAt.Format(time.RFC3339), l.Status, l.Size, kind, l.URL)
}

func listCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.List}
	var limit uint64
	cmd := reading(&cobra.Command{
		Use: "list", Short: "List the stored responses: time, status, size, type and URL",
		Example: "  crawler pages list --host example.org --status 4xx\n  crawler pages list --json --changed-since 1d",
	}, func(ctx context.Context, t *target, _ []string) error {
		onTerminal := isTerminal(os.Stdout) // a script finds the URL last on each line
		_, err := printRows(ctx, t, request, limit, func(out io.Writer, l *api.Listed) {
			if onTerminal && l.Location != "" {
				l.URL += " -> " + l.Location
			}
			writeListed(out, l)
		})
		return err
	})
	filterFlags(cmd, &request.Filter)
	cmd.Flags().Uint64Var(&limit, "limit", 0, "stop after this many")
	return withCSV(cmd)
}

// aboutURL makes cmd a command that reads what is kept of one URL.
func aboutURL(cmd *cobra.Command, request *api.ScanRequest, run func(context.Context, *target) error) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	return reading(cmd, func(ctx context.Context, t *target, args []string) (err error) {
		request.URLs, err = query.Spellings(args[0])
		if err != nil {
			return usageError{err}
		}
		return run(ctx, t)
	})
}

func historyCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.History}
	return withCSV(aboutURL(&cobra.Command{
		Use: "history URL", Short: "List a page's versions and revisits, oldest first", Example: "  crawler pages history https://example.org/news",
	}, &request, func(ctx context.Context, t *target) error {
		return printStored(ctx, t, request, writeVersion)
	}))
}
