package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/coding"
	"crawler/crawler/links"
	"crawler/crawler/query"
	"crawler/storage"
)

// maxPrinted bounds what `pages get` decodes, against a body that unpacks without end.
const maxPrinted = 1 << 30

func pagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pages", Short: "List, read, search and export the stored pages", Args: cobra.NoArgs,
		Example: "  crawler pages list\n  crawler pages get https://example.org/\n  crawler pages export --format warc -o crawl.warc.gz",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listCommand(), getCommand(), showCommand(), historyCommand(), exportCommand(), grepCommand(), followCommand(), deleteCommand())
	return cmd
}

func writeListed(out io.Writer, l *query.Listed) {
	media := cmp.Or(links.MediaType(l.ContentType), "-")
	if l.Unchanged {
		media = "unchanged"
	}
	fmt.Fprintf(out, "%s  %d  %9d  %-12s  %s\n", l.FetchedAt.Format(time.RFC3339), l.Status, l.Size, media, l.URL)
}

func listCommand() *cobra.Command {
	request := query.Request{Kind: query.List}
	var limit int64
	cmd := reading(&cobra.Command{
		Use: "list", Short: "List the stored responses: time, status, size, type and URL",
		Example: "  crawler pages list --host example.org --status 4xx\n  crawler pages list --json --changed-since 1d",
	}, func(ctx context.Context, t *target, _ []string) error {
		_, err := printRows(ctx, t, request, limit, writeListed)
		return err
	})
	filterFlags(cmd, &request.Filter)
	cmd.Flags().Int64Var(&limit, "limit", 0, "stop after this many")
	return cmd
}

// aboutURL makes cmd a command that reads what is kept of one URL.
func aboutURL(cmd *cobra.Command, request *query.Request, run func(context.Context, *target) error) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	return reading(cmd, func(ctx context.Context, t *target, args []string) (err error) {
		if request.URLs, err = query.Spellings(args[0]); err != nil {
			return usageError{err}
		}
		return run(ctx, t)
	})
}

func historyCommand() *cobra.Command {
	request := query.Request{Kind: query.History}
	return aboutURL(&cobra.Command{
		Use: "history URL", Short: "List a page's versions and revisits, oldest first", Example: "  crawler pages history https://example.org/news",
	}, &request, func(ctx context.Context, t *target) error {
		if rows, err := printRows(ctx, t, request, 0, writeListed); err != nil || rows > 0 {
			return err
		}
		return notStored(ctx, t, request)
	})
}

func getCommand() *cobra.Command {
	request := query.Request{Kind: query.Get}
	var headers, raw bool
	cmd := aboutURL(&cobra.Command{
		Use: "get URL", Short: "Print a page's body, with only its Content-Encoding undone",
		Example: "  crawler pages get https://example.org/ > index.html\n  crawler pages get https://example.org/ --headers --at 2027-01-31",
	}, &request, func(ctx context.Context, t *target) error {
		page, err := scanOne[storage.Page](ctx, t, request)
		if err != nil {
			return err
		}
		if page == nil {
			return notStored(ctx, t, request)
		}
		return printPage(page, headers, raw, t.asJSON)
	})
	cmd.Flags().BoolVar(&headers, "headers", false, "print the status line and the response headers instead")
	cmd.Flags().BoolVar(&raw, "raw", false, "print the body as the server sent it, still compressed")
	cmd.Flags().Var(timeFlag{&request.At}, "at", "the version as of this time, or this long ago")
	before(cmd, func() error {
		if headers && raw {
			return errors.New("give --headers or --raw, not both")
		}
		// Times are listed to the second, and one copied from a list means that very version.
		if !request.At.IsZero() && request.At.Nanosecond() == 0 {
			request.At = request.At.Add(time.Second - 1)
		}
		return nil
	})
	return cmd
}

func printPage(page *storage.Page, headers, raw, asJSON bool) error {
	body, damage := page.Body, error(nil)
	switch {
	case headers:
		body = fmt.Appendf(nil, "%s %d %s\r\n%s\r\n", page.Protocol, page.Status, http.StatusText(page.Status), page.ResponseHead)
	case page.Packed || !raw && len(body) > 0:
		body, damage = coding.Decode(nil, body, page.StoredEncoding(), maxPrinted)
	}
	var err error
	if asJSON {
		err = printJSON(map[string]any{"url": page.URL, "status": page.Status, "content_type": page.ContentType, "fetched_at": page.FetchedAt,
			"headers": string(page.ResponseHead), "body_base64": body})
	} else {
		err = withOutput(func(out *query.Buffer) error { _, err := out.Write(body); return err })
	}
	switch location := page.FirstHeader("Location"); {
	case err != nil || headers:
	case page.Truncated != "":
		say("this body was cut short when it was fetched: `crawler why` says how")
	case damage != nil:
		err = fmt.Errorf("the Content-Encoding cannot be undone (%w): --raw prints the body as it was sent", damage)
	case page.Status/100 == 3 && location != "":
		say("this is a redirect (%d) to %s", page.Status, oneLine(location))
	}
	return err
}

func showCommand() *cobra.Command {
	request := query.Request{Kind: query.Show}
	cmd := aboutURL(&cobra.Command{
		Use: "show URL", Short: "Show a page's metadata, summary and links, and where it is kept", Example: "  crawler pages show https://example.org/",
	}, &request, func(ctx context.Context, t *target) error {
		if rows, err := printRows(ctx, t, request, 0, writeShown); err != nil || rows > 0 {
			return err
		}
		return notStored(ctx, t, request)
	})
	return cmd
}

// writeFields prints name and value pairs, leaving out the empty ones.
func writeFields(out io.Writer, fields ...string) {
	for i := 0; i < len(fields); i += 2 {
		if value := oneLine(fields[i+1]); value != "" {
			fmt.Fprintf(out, "%-13s %s\n", fields[i]+":", value)
		}
	}
}

func writeShown(out io.Writer, s *query.Shown) {
	noIndex := ""
	if s.NoIndex {
		noIndex = "noindex"
	}
	writeFields(out, "URL", string(s.URL), "Status", fmt.Sprintf("%d %s (%s)", s.Status, http.StatusText(s.Status), s.Protocol), "Location", s.Location,
		"Type", s.ContentType, "Size", fmt.Sprintf("%s, kept as %s", size(int64(s.Size)), size(int64(s.Stored))), "Truncated", s.Truncated,
		"Fetched", s.FetchedAt.Format(time.RFC3339), "From", s.Address, "Depth", fmt.Sprint(s.Depth), "Referrer", string(s.Referrer),
		"Duplicate of", string(s.DuplicateOf), "Robots", noIndex, "Kept on", fmt.Sprintf("%s (slot %d)", joined(s.KeptOn), s.Slot),
		"Title", s.Title, "Description", s.Description, "Language", s.Language, "Author", s.Author, "Modified", s.Modified,
		"Keywords", strings.Join(s.Keywords, ", "), "Summary", s.Summary, "Links", fmt.Sprint(len(s.Links)))
	for _, link := range s.Links {
		fmt.Fprintf(out, "  %s\n", link)
	}
}

func deleteCommand() *cobra.Command {
	var request api.SweepRequest
	var all bool
	cmd := steering(&cobra.Command{
		Use: "delete", Short: "Delete pages, with all their versions, from every copy",
		Long:    "Delete the pages that `crawler pages list` shows with the same filters, with all their versions, from every copy. Links to them do not fetch them again; `crawler add` does.",
		Example: "  crawler pages delete --host ads.example.org\n  crawler pages delete --type video/* --status 200",
	}, func(ctx context.Context, t *target, c *api.Client, _ []string) error {
		swept, err := c.Delete(ctx, request)
		return t.confirm(err, swept, "deleted %s; the disk space comes back shortly", count(swept.Deleted, "page"))
	})
	filterFlags(cmd, &request.Filter)
	cmd.Flags().BoolVar(&all, "all", false, "delete every page")
	before(cmd, func() error {
		if request.All = all; request.Filter.Empty() != all {
			return errors.New("give either a filter, such as --host, or --all")
		}
		return nil
	})
	return cmd
}
