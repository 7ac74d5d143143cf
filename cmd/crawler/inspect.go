package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/query"
)

func whyCommand() *cobra.Command {
	request := query.Request{Kind: query.Why}
	return aboutURL(&cobra.Command{
		Use: "why URL", Short: "Say whether a URL is stored, queued, failed or skipped, and why", Example: "  crawler why https://example.org/private/",
	}, &request, func(ctx context.Context, t *target) error {
		_, err := printRows(ctx, t, request, 0, func(out io.Writer, f *query.Fate) {
			fmt.Fprintf(out, "%s is %s: %s\n", f.URL, f.State, oneLine(f.Reason))
			if f.Referrer != "" {
				fmt.Fprintf(out, "linked from %s, at depth %d\n", f.Referrer, f.Depth)
			}
		})
		return err
	})
}

func hostsCommand() *cobra.Command {
	request := query.Request{Kind: query.Hosts}
	cmd := reading(&cobra.Command{
		Use: "hosts", Short: "List the hosts with their counts, delay and back-off", Example: "  crawler hosts | sort -rn | head\n  crawler hosts --host example.org --json",
	}, func(ctx context.Context, t *target, _ []string) error {
		const columns = "%9v %9v %7v %8v %8v %8v  %v\n"
		header := fmt.Sprintf(columns, "PAGES", "QUEUED", "FAILED", "SKIPPED", "DELAY", "BACKOFF", "HOST")
		_, err := printRows(ctx, t, request, 0, func(out io.Writer, h *query.Host) {
			seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)).Round(time.Millisecond) }
			if h.Failures > 0 {
				h.Host += fmt.Sprintf(" (%s in a row: %s)", count(int64(h.Failures), "failure"), h.Cause)
			}
			fmt.Fprintf(out, header+columns, h.Pages, h.Queued, h.Failed, h.Skipped, seconds(h.Delay), seconds(h.Backoff), h.Host)
			header = ""
		})
		return err
	})
	cmd.Flags().StringVar(&request.Filter.Host, "host", "", "only this host")
	before(cmd, func() (err error) { request.Filter, err = request.Filter.Normal(); return err })
	return cmd
}

func errorsCommand() *cobra.Command {
	request := query.Request{Kind: query.Errors}
	var all, summary bool
	cmd := reading(&cobra.Command{
		Use: "errors", Short: "List failures, broken links and traps, with their causes",
		Example: "  crawler errors --summary\n  crawler errors --cause http-404\n  crawler errors --all --host example.org",
	}, func(ctx context.Context, t *target, _ []string) error {
		if all {
			request.Causes = []string{query.AllCauses}
		}
		if summary {
			return t.summarize(ctx, request)
		}
		rows, err := printRows(ctx, t, request, 0, func(out io.Writer, f *query.Fate) {
			from := ""
			if f.Referrer != "" {
				from = "  linked from " + string(f.Referrer)
			}
			fmt.Fprintf(out, "%-10s  %s  (%s)%s\n", f.Cause, f.URL, oneLine(f.Reason), from)
		})
		if err == nil && rows == 0 && !t.asJSON {
			say("no errors")
		}
		return err
	})
	urlFilterFlags(cmd, &request.Filter)
	cmd.Flags().StringSliceVar(&request.Causes, "cause", nil, "only these causes, such as http-404, dns, timeout or trap")
	cmd.Flags().BoolVar(&all, "all", false, "also what was skipped by choice: robots.txt, the scope and the limits")
	cmd.Flags().BoolVar(&summary, "summary", false, "print only the count for each cause")
	return cmd
}

func (t *target) summarize(ctx context.Context, request query.Request) error {
	counts := map[string]int64{}
	err := t.scanWithProgress(ctx, request, query.Results(func(data []byte) error {
		var fate struct{ Cause string }
		err := json.Unmarshal(data, &fate)
		counts[fate.Cause]++
		return err
	}))
	if err != nil || t.asJSON {
		return t.confirm(err, counts, "")
	}
	return withOutput(func(out *query.Buffer) error {
		byCount := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
		for _, cause := range slices.SortedFunc(maps.Keys(counts), byCount) {
			fmt.Fprintf(out, "%9d  %s\n", counts[cause], cause)
		}
		return nil
	})
}

// verdict sums up a check.
type verdict struct {
	OK        bool     `json:"ok"`
	Slots     int      `json:"slots"`
	Copies    int      `json:"copies"`
	Records   int64    `json:"records"`
	Healed    int64    `json:"healed"`
	Damaged   int64    `json:"damaged"`
	Refetched int64    `json:"refetched"`
	Problems  []string `json:"problems"`
}

func (v *verdict) add(c *query.Checked) {
	v.Slots++
	v.Refetched += int64(c.Refetched)
	for _, name := range slices.Sorted(maps.Keys(c.Copies)) {
		audit := c.Copies[name]
		v.Copies++
		v.Records, v.Healed, v.Damaged = v.Records+int64(audit.Records), v.Healed+int64(audit.Healed), v.Damaged+int64(audit.Damaged)
		if audit.Damaged > 0 {
			v.Problems = append(v.Problems, fmt.Sprintf("slot %d has %s on %s", c.Slot, count(int64(audit.Damaged), "damaged record"), name))
		}
	}
	if !c.Agree() {
		v.Problems = append(v.Problems, fmt.Sprintf("the copies of slot %d on %s differ", c.Slot, joined(slices.Sorted(maps.Keys(c.Copies)))))
	}
}

func checkCommand() *cobra.Command {
	return reading(&cobra.Command{
		Use: "check", Short: "Verify every stored record, and compare the copies",
		Long:    "Verify every stored record, and compare the copies. A running group heals a damaged record from another copy, and fetches a page again that no copy has whole.",
		Example: "  crawler check",
	}, func(ctx context.Context, t *target, _ []string) error {
		v := verdict{Problems: []string{}}
		err := t.scanWithProgress(ctx, query.Request{Kind: query.Check}, query.Results(func(data []byte) error {
			var checked query.Checked
			err := json.Unmarshal(data, &checked)
			v.add(&checked)
			return err
		}))
		if v.OK = len(v.Problems) == 0; err == nil && t.asJSON {
			err = printJSON(v)
		} else if err == nil {
			for _, problem := range v.Problems {
				fmt.Println(oneLine(problem))
			}
			fmt.Printf("checked %s in %d copies of %d slots: %d healed, %d damaged\n", count(v.Records, "record"), v.Copies, v.Slots, v.Healed, v.Damaged)
		}
		switch {
		case err != nil || v.OK:
			return err
		case v.Refetched > 0:
			return fmt.Errorf("no copy had %s whole, so they are fetched again", count(v.Refetched, "page"))
		}
		return errors.New("the store has faults: with all nodes running, `crawler check` heals what another copy has whole")
	})
}
