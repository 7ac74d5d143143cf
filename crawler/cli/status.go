package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/peer"
	"crawler/crawler/internal/server/admin"
	"crawler/scheduler/weburl"
)

func statusCommand() *cobra.Command {
	var watch, settings bool
	cmd := reading(&cobra.Command{
		Use: "status", Short: "Show progress, rate and members", Example: "  crawler status --watch\n  crawler status --json | jq .pages",
	}, func(ctx context.Context, t *target, _ []string) error {
		for {
			status, err := t.status(ctx)
			switch {
			case ctx.Err() != nil && watch:
				return nil
			case err != nil:
			case t.asJSON:
				err = printJSON(status)
			default:
				if watch && isTerminal(os.Stdout) {
					fmt.Print("\x1b[H\x1b[2J")
				}
				err = withOutput(func(out *peer.Buffer) error { return writeStatus(out, status, settings) })
			}
			if err != nil || !watch || !sleep.For(ctx, time.Second) {
				return err
			}
		}
	})
	cmd.Flags().BoolVar(&watch, "watch", false, "show it anew every second")
	cmd.Flags().BoolVar(&settings, "settings", false, "also show the crawl settings")
	return cmd
}

func (t *target) status(ctx context.Context) (api.Status, error) {
	client, stopped, err := t.open(ctx)
	if err != nil {
		return api.Status{}, err
	}
	if stopped != nil {
		defer stopped.Close()
		if err := stopped.Complete(weburl.AllSlots()); err != nil && !t.partial {
			return api.Status{}, err
		}
		return admin.Offline(stopped), nil
	}
	defer client.Close()
	return client.Status(ctx, api.StatusRequest{})
}

func writeStatus(out io.Writer, s api.Status, settings bool) error {
	fmt.Fprintf(out, "%s: %s (%s), %s queued, %s failed, %s skipped, %s pages/s\n", s.State, count(s.Pages, "page"), size(s.Bytes),
		humanize.Comma(s.Queued), humanize.Comma(s.Failed), humanize.Comma(s.Skipped), humanize.Comma(int64(s.Rate+0.5)))
	if s.Unrendered > 0 {
		fmt.Fprintf(out, "to render: %s\n", count(s.Unrendered, "page"))
	}
	if s.Uncounted > 0 {
		fmt.Fprintf(out, "partial: these counts lack %s on nodes that do not answer\n", count(int64(s.Uncounted), "slot"))
	}
	fmt.Fprintf(out, "scope: %s\n", oneLine(s.Scope))
	alone := len(s.Members) == 1
	if !alone {
		fmt.Fprintf(out, "view %d: %s moving, %d short of copies; group version %d\n", s.View, count(int64(s.Moving), "slot"), s.UnderReplicated, s.GroupVersion)
	}
	fmt.Fprintln(out)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tADDRESS\tSTATE\tSLOTS\tPAGES\tQUEUED\tPAGES/S\tCPU\tDISK\tVERSION")
	for _, m := range s.Members {
		state := m.State
		if m.Coordinator && !alone {
			state += ", coordinator"
		}
		if m.Reason != "" {
			state += " (" + m.Reason + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\t%.0f\t%.0f%%\t%s\t%s\n", oneLine(m.Name), oneLine(m.Address), oneLine(state), m.Slots,
			humanize.Comma(m.Pages), humanize.Comma(m.Queued), m.Rate, 100*m.CPU, size(m.Bytes), oneLine(m.Version))
	}
	if settings {
		fmt.Fprintln(table)
		for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
			fmt.Fprintf(table, "--%s\t%s\n", name, oneLine(s.Settings[name]))
		}
	}
	if len(s.Notes) > 0 {
		fmt.Fprintf(table, "\n%s\n", strings.Map(harmless, strings.Join(s.Notes, "\n")))
	}
	return table.Flush()
}
