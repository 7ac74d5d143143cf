package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"crawler/crawler/api"

	"github.com/spf13/cobra"
)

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

func (v *verdict) add(c *api.Checked) {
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
		err := t.scanWithProgress(ctx, api.ScanRequest{Kind: api.Check}, api.Decoded(func(c *api.Checked) error { v.add(c); return nil }))
		v.OK = len(v.Problems) == 0
		if err == nil && t.asJSON {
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
