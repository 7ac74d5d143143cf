package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/peer"
	"crawler/storage"
)

// maxPrinted bounds what `pages get` decodes beyond a page's size, against a body that unpacks without end.
const maxPrinted = 1 << 30

func getCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Get}
	var headers, raw, rendered bool
	cmd := aboutURL(&cobra.Command{
		Use: "get URL", Short: "Print a page's body, with only its Content-Encoding undone",
		Example: "  crawler pages get https://example.org/ > index.html\n  crawler pages get https://example.org/ --headers --at 2027-01-31",
	}, &request, func(ctx context.Context, t *target) error {
		found := false
		err := t.Scan(ctx, request, api.Decoded(func(page *storage.Page) error {
			found = true
			if rendered {
				if !page.Rendered() {
					say("this page has not been rendered, so this is its body as it was sent")
				}
				page = page.Shown()
			}
			return printPage(page, t.bodies(ctx), headers, raw, t.asJSON)
		}))
		if err == nil && !found {
			return notStored(ctx, t, request)
		}
		return err
	})
	cmd.Flags().BoolVar(&headers, "headers", false, "print the status line and the response headers instead")
	cmd.Flags().BoolVar(&raw, "raw", false, "print the body as the server sent it, still compressed")
	cmd.Flags().BoolVar(&rendered, "rendered", false, "print the DOM after its scripts have run, if the crawl has rendered it")
	cmd.Flags().Var(timeFlag{&request.At}, "at", "the version as of this time, or this long ago")
	before(cmd, func() error {
		if headers && raw {
			return errors.New("give --headers or --raw, not both")
		}
		if rendered && (headers || raw) {
			return errors.New("--rendered prints a DOM, which has no --headers or --raw form")
		}
		request.At = endOfSecond(request.At)
		return nil
	})
	return cmd
}

// endOfSecond makes a time that is copied from a list, where it is given to the second, mean that very version.
func endOfSecond(t time.Time) time.Time {
	if t.IsZero() || t.Nanosecond() != 0 {
		return t
	}
	return t.Add(time.Second - 1)
}

func printPage(page *storage.Page, open export.Opener, headers, raw, asJSON bool) error {
	var body io.ReadCloser
	switch {
	case headers:
		body = io.NopCloser(strings.NewReader(fmt.Sprintf("%s %d %s\r\n%s\r\n", page.Protocol, page.Status, http.StatusText(page.Status), page.ResponseHead)))
	case raw && !page.Packed:
		body = query.Stored(page, open)
	default:
		body = query.Decode(page, open, maxPrinted)
	}
	defer body.Close()
	err := withOutput(func(out *peer.Buffer) error {
		if asJSON {
			return writePageJSON(out, page, body)
		}
		_, err := io.Copy(out, body)
		return err
	})
	undecodable := errors.Is(err, coding.ErrUndecodable)
	switch location := page.FirstHeader("Location"); {
	case err != nil && !undecodable || headers:
	case page.Truncated != "" && page.Truncated != extract.Undecodable:
		say("this body was cut short when it was fetched: `crawler why` says how")
		return nil
	case undecodable:
		err = fmt.Errorf("%w; --raw prints the body as it was sent", err)
	case page.Status/100 == 3 && location != "":
		say("this is a redirect (%d) to %s", page.Status, oneLine(location))
	}
	return err
}

// writePageJSON writes the body as it comes. It ends the object unless the body cannot be read.
func writePageJSON(out io.Writer, page *storage.Page, body io.Reader) error {
	var rest bytes.Buffer
	encoder := json.NewEncoder(&rest)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]any{"url": page.URL, "status": page.Status, "content_type": page.ContentType, "fetched_at": page.FetchedAt,
		"headers": string(page.ResponseHead)}); err != nil {
		return err
	}
	fmt.Fprint(out, `{"body_base64":"`)
	encoded := base64.NewEncoder(base64.StdEncoding, out)
	_, damage := io.Copy(encoded, body)
	if damage != nil && !errors.Is(damage, coding.ErrUndecodable) {
		return damage
	}
	_ = encoded.Close() // an error in writing comes again
	_, err := fmt.Fprintf(out, `",%s`, rest.Bytes()[len("{"):])
	return cmp.Or(err, damage)
}
