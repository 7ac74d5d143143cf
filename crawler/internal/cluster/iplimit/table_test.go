package iplimit

import (
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"crawler/gcs"
	"crawler/scheduler"
)

// Borrowers whose requests and answers get lost never hold more than the pool between them, and none starves.
func TestLoansStayWithinThePool(t *testing.T) {
	address := netip.MustParseAddr("192.0.2.1")
	for pool := 1; pool <= 6; pool++ {
		lot := rand.New(rand.NewPCG(uint64(pool), 0))
		shared := terms{members: []gcs.NodeID{0, 1, 2, 3}, pool: pool}
		var keeper table
		var borrowers [4]struct {
			loan, open, served int
			until              time.Time
		}
		now := time.Unix(0, 0)
		for range 20_000 {
			now = now.Add(5 * time.Millisecond)
			id := lot.IntN(len(borrowers))
			b := &borrowers[id]
			if !now.Before(b.until) {
				b.loan = 0
			}
			switch lot.IntN(3) {
			case 0:
				b.served, b.open = b.served+max(0, b.loan-b.open), max(b.open, b.loan)
			case 1:
				b.open = max(0, b.open-1)
			default:
				keeper.follow(shared, now)
				demand := scheduler.Demand{Address: address, Holds: max(b.loan, b.open), Wants: 3}
				if loans := keeper.lend(&Request{gcs.NodeID(id), shared.name(), now, []scheduler.Demand{demand}}, now); lot.IntN(10) > 0 {
					b.loan, b.until = loans[0], now.Add(term)
				}
			}
			if open := borrowers[0].open + borrowers[1].open + borrowers[2].open + borrowers[3].open; open > pool {
				t.Fatalf("%d are open with a pool of %d", open, pool)
			}
		}
		for id, b := range borrowers {
			if b.served < borrowers[0].served/2 || b.served == 0 {
				t.Errorf("pool %d: borrower %d was served %d times, against %d", pool, id, b.served, borrowers[0].served)
			}
		}
	}
}

func TestANewKeeperWaitsOutEarlierLoans(t *testing.T) {
	shared, began := terms{members: []gcs.NodeID{1, 2}, pool: 4}, time.Unix(0, 0)
	var keeper table
	keeper.follow(shared, began)
	ask := func(terms uint64, sent, heard time.Duration) []int {
		demand := scheduler.Demand{Address: netip.IPv6Loopback(), Holds: 1, Wants: 9}
		return keeper.lend(&Request{1, terms, began.Add(sent), []scheduler.Demand{demand}}, began.Add(heard))
	}
	early, late, overtaken, foreign := ask(shared.name(), 0, 0), ask(shared.name(), term, term), ask(shared.name(), 0, term), ask(0, term, term)
	if early[0] != 1 || late[0] != 4 || overtaken[0] != 0 || foreign != nil {
		t.Error(early, late, overtaken, foreign)
	}
}
