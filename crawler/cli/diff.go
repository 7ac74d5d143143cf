package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
)

func diffCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Diff}
	cmd := aboutURL(&cobra.Command{
		Use: "diff URL", Short: "Show how a page's text last changed, as a unified diff",
		Example: "  crawler pages diff https://example.org/prices\n  crawler pages diff https://example.org/prices --from 7d",
	}, &request, func(ctx context.Context, t *target) error {
		return printStored(ctx, t, request, writeDifference)
	})
	cmd.Flags().Var(timeFlag{&request.From}, "from", "the older version is that of this time, or this long ago (default: the one before the last change)")
	cmd.Flags().Var(timeFlag{&request.At}, "to", "the newer version is that of this time, or this long ago (default: the latest)")
	before(cmd, func() error {
		request.From, request.At = endOfSecond(request.From), endOfSecond(request.At)
		if !request.At.IsZero() && request.From.After(request.At) {
			return errors.New("--from is later than --to: swap them")
		}
		return nil
	})
	return cmd
}

func writeDifference(out io.Writer, d *api.Difference) {
	switch {
	case d.From.IsZero():
		say("no version of %s with other content is kept", d.URL)
	case d.Diff == "":
		say("the versions of %s and %s have the same text", d.From.Format(time.RFC3339), d.To.Format(time.RFC3339))
	case d.Outside:
		say("the main text is the same, so this compares the title, the other text and the links")
	}
	fmt.Fprint(out, d.Diff)
}
