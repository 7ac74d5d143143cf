package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/pages/query"
)

func errorsCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Errors}
	var all, summary bool
	cmd := reading(&cobra.Command{
		Use: "errors", Short: "List failures, broken links and traps, with their causes",
		Example: "  crawler errors --summary\n  crawler errors --cause http-404\n  crawler errors --all --host example.org",
	}, func(ctx context.Context, t *target, _ []string) error {
		if all {
			request.Causes = []string{query.AllCauses}
		}
		report := t.listErrors
		if summary {
			report = t.summarize
		}
		found, err := report(ctx, request)
		switch {
		case err != nil || found || t.asJSON || t.asCSV:
		case all || len(request.Causes) == 0:
			say("no errors")
		default:
			say("no URL has that cause: `crawler errors --all --summary` lists the causes that there are")
		}
		return err
	})
	urlFilterFlags(cmd, &request.Filter)
	cmd.Flags().StringSliceVar(&request.Causes, "cause", nil, "only these causes, such as http-404, dns, timeout or trap")
	cmd.Flags().BoolVar(&all, "all", false, "also what was skipped by choice: robots.txt, nofollow, actions, the scope and the limits")
	cmd.Flags().BoolVar(&summary, "summary", false, "print only the count for each cause")
	return withCSV(cmd)
}

func (t *target) listErrors(ctx context.Context, request api.ScanRequest) (found bool, err error) {
	missing := false
	rows, err := printRows(ctx, t, request, 0, func(out io.Writer, f *api.URLState) {
		from := ""
		missing = missing || f.Cause == "http-404" || f.Cause == "http-410"
		if f.Referrer != "" {
			from = "  linked from " + string(f.Referrer)
		}
		fmt.Fprintf(out, "%-10s  %s  (%s)%s\n", f.Cause, f.URL, oneLine(f.Reason), from)
	})
	if missing && err == nil {
		say("`crawler links --broken` names every page that links to a missing one")
	}
	return rows > 0, err
}

func (t *target) summarize(ctx context.Context, request api.ScanRequest) (found bool, err error) {
	counts := map[string]int64{}
	if err := t.scanWithProgress(ctx, request, api.Decoded(func(f *api.URLState) error { counts[f.Cause]++; return nil })); err != nil {
		return false, err
	}
	if t.asJSON {
		return len(counts) > 0, printJSON(counts)
	}
	type row struct {
		Cause string `json:"cause"`
		Count int64  `json:"count"`
	}
	var rows []row
	for _, cause := range largestFirst(counts) {
		rows = append(rows, row{cause, counts[cause]})
	}
	return len(rows) > 0, printList(t, rows, func(out io.Writer, r *row) { fmt.Fprintf(out, "%9d  %s\n", r.Count, r.Cause) })
}
