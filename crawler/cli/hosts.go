package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"crawler/crawler/api"

	"github.com/spf13/cobra"
)

func hostsCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Hosts}
	cmd := reading(&cobra.Command{
		Use: "hosts", Short: "List the hosts with their counts, delay and back-off", Example: "  crawler hosts | sort -rn | head\n  crawler hosts --host example.org --json",
	}, func(ctx context.Context, t *target, _ []string) error {
		const columns = "%9v %9v %7v %8v %8v %8v  %v\n"
		header := fmt.Sprintf(columns, "PAGES", "QUEUED", "FAILED", "SKIPPED", "DELAY", "BACKOFF", "HOST")
		_, err := printRows(ctx, t, request, 0, func(out io.Writer, h *api.Host) {
			seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)).Round(time.Millisecond) }
			if h.Failures > 0 {
				h.Host += fmt.Sprintf(" (%s in a row: %s)", count(int64(h.Failures), "failure"), h.Cause)
			}
			fmt.Fprintf(out, header+columns, h.Pages, h.Queued, h.Failed, h.Skipped, seconds(h.Delay), seconds(h.Backoff), h.Host)
			header = ""
		})
		return err
	})
	hostFlag(cmd, &request.Filter)
	return withCSV(cmd)
}
