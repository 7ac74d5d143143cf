package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/extract"
	"crawler/crawler/query"
	"crawler/storage"
)

// maxPrinted bounds what `pages get` decodes, against a body that unpacks without end.
const maxPrinted = 1 << 30

func getCommand() *cobra.Command {
	request := query.Request{Kind: query.Get}
	var headers, raw bool
	cmd := aboutURL(&cobra.Command{
		Use: "get URL", Short: "Print a page's body, with only its Content-Encoding undone",
		Example: "  crawler pages get https://example.org/ > index.html\n  crawler pages get https://example.org/ --headers --at 2027-01-31",
	}, &request, func(ctx context.Context, t *target) error {
		page, err := query.One[storage.Page](ctx, t, request)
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
		body, damage = extract.Body(page, maxPrinted)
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
