package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"crawler/crawler/api"

	"github.com/spf13/cobra"
)

func showCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Show}
	return aboutURL(&cobra.Command{
		Use: "show URL", Short: "Show a page's metadata, summary and links, and where it is kept", Example: "  crawler pages show https://example.org/",
	}, &request, func(ctx context.Context, t *target) error {
		return printStored(ctx, t, request, writeShown)
	})
}

// writeFields prints name and value pairs, leaving out the empty ones.
func writeFields(out io.Writer, fields ...string) {
	for i := 0; i < len(fields); i += 2 {
		if value := oneLine(fields[i+1]); value != "" {
			fmt.Fprintf(out, "%-13s %s\n", fields[i]+":", value)
		}
	}
}

func writeShown(out io.Writer, s *api.Shown) {
	noIndex := ""
	if s.NoIndex {
		noIndex = "noindex"
	}
	certificate := ""
	if s.Insecure {
		certificate = "not verified (--insecure)"
	}
	writeFields(out, "URL", string(s.URL), "Status", fmt.Sprintf("%d %s (%s)", s.Status, http.StatusText(s.Status), s.Protocol), "Location", s.Location,
		"Type", s.ContentType, "Size", fmt.Sprintf("%s, kept as %s", size(int64(s.Size)), size(int64(s.Stored))), "Truncated", s.Truncated,
		"Fetched", s.FetchedAt.Format(time.RFC3339), "From", s.Address, "Certificate", certificate, "Depth", fmt.Sprint(s.Depth), "Referrer", string(s.Referrer),
		"Canonical", string(s.Canonical), "Unreadable", s.Unreadable, "Duplicate of", string(s.DuplicateOf), "Robots", noIndex, "Kept on", fmt.Sprintf("%s (slot %d)", joined(s.KeptOn), s.Slot),
		"Title", s.Title, "Description", s.Description, "Language", s.Language, "Author", s.Author, "Modified", s.Modified,
		"Keywords", strings.Join(s.Keywords, ", "), "Summary", s.Summary, "Links", fmt.Sprint(len(s.Links)))
	for _, link := range s.Links {
		fmt.Fprintf(out, "  %s\n", link)
	}
}
