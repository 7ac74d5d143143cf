package dashboard

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

// racing gives each slot as many rows as its number's last digit, from slots in a random order. It never ends slot 7.
type racing struct{ *rand.Rand }

func (s racing) Scan(_ context.Context, _ api.ScanRequest, emit api.Emit) error {
	sent, open := map[weburl.Slot]int{}, slices.Collect(weburl.AllSlots().All())[:20]
	for len(open) > 0 {
		i := s.IntN(len(open))
		row := api.Row{Slot: open[i], Data: fmt.Append(nil, open[i], sent[open[i]]), End: sent[open[i]] == int(open[i])%10}
		sent[row.Slot]++
		if row.End {
			open = slices.Delete(open, i, i+1)
		}
		if row.End && row.Slot == 7 {
			continue
		}
		if err := emit(row); err != nil {
			return err
		}
	}
	return nil
}

func TestTheFirstRowsAreTheSameWhoeverIsQuickest(t *testing.T) {
	var want []string
	for slot := range 20 {
		for i := range slot % 10 {
			want = append(want, fmt.Sprint(slot, i))
		}
	}
	for limit := 1; limit <= len(want); limit++ {
		var got []string
		err := scanInOrder(t.Context(), racing{rand.New(rand.NewPCG(1, uint64(limit)))}, api.ScanRequest{}, limit, api.Results(func(data []byte) error {
			got = append(got, string(data))
			if len(got) == limit {
				return api.ErrEnough
			}
			return nil
		}))
		if !errors.Is(err, api.ErrEnough) || !slices.Equal(got, want[:limit]) {
			t.Fatalf("the first %d are %q (%v)", limit, got, err)
		}
	}
}
