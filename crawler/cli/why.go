package cli

import (
	"context"
	"fmt"
	"io"

	"crawler/crawler/api"

	"github.com/spf13/cobra"
)

func whyCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Why}
	return aboutURL(&cobra.Command{
		Use: "why URL", Short: "Say whether a URL is stored, queued, failed or skipped, and why", Example: "  crawler why https://example.org/private/",
	}, &request, func(ctx context.Context, t *target) error {
		_, err := printRows(ctx, t, request, 0, func(out io.Writer, f *api.URLState) {
			fmt.Fprintf(out, "%s is %s: %s\n", f.URL, f.State, oneLine(f.Reason))
			if f.Referrer != "" {
				fmt.Fprintf(out, "linked from %s, at depth %d\n", f.Referrer, f.Depth)
			}
		})
		return err
	})
}
