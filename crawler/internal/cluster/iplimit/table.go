package iplimit

import (
	"net/netip"
	"slices"
	"time"

	"crawler/gcs"
	"crawler/scheduler"
)

const (
	// silence is how long a borrower that says nothing may still have requests open.
	silence = 3 * time.Second
	// turn is how long it takes for the permits that cannot be shared evenly to move on.
	turn = 500 * time.Millisecond
)

// table is a keeper's account of what it has lent.
type table struct {
	terms    terms
	name     uint64
	since    time.Time // when the terms changed
	accounts map[netip.Addr][]account
	sweptAt  time.Time
}

type account struct {
	borrower        gcs.NodeID
	holds, wants    int
	sentAt, heardAt time.Time
}

func (b *table) follow(t terms, now time.Time) {
	if name := t.name(); name != b.name {
		*b = table{terms: t, name: name, since: now, accounts: map[netip.Addr][]account{}}
	}
	if now.Sub(b.sweptAt) < term {
		return
	}
	b.sweptAt = now
	for address, accounts := range b.accounts {
		b.accounts[address] = slices.DeleteFunc(accounts, func(a account) bool { return now.Sub(a.heardAt) > silence })
		if len(b.accounts[address]) == 0 {
			delete(b.accounts, address)
		}
	}
}

// lend returns the loans for a request, or none if it was made under other terms.
func (b *table) lend(r *Request, now time.Time) (loans []int) {
	if r.Terms != b.name {
		return nil
	}
	for _, demand := range r.Demands {
		loans = append(loans, b.lendAt(r, demand, now))
	}
	return loans
}

func (b *table) lendAt(r *Request, demand scheduler.Demand, now time.Time) int {
	accounts := b.accounts[demand.Address]
	at := slices.IndexFunc(accounts, func(a account) bool { return a.borrower == r.From })
	if at < 0 {
		at, accounts = len(accounts), append(accounts, account{borrower: r.From})
		b.accounts[demand.Address] = accounts
	}
	own := &accounts[at]
	if r.SentAt.Before(own.sentAt) {
		return 0
	}
	own.wants, own.sentAt, own.heardAt = demand.Wants, r.SentAt, now
	free := b.terms.pool
	for _, other := range accounts {
		if other.borrower != r.From {
			free -= other.holds
		}
	}
	loan := max(0, min(free, fairShare(accounts, at, b.terms.pool, int(now.Sub(b.since)/turn))))
	// Loans under the earlier terms may still run, unknown to this keeper.
	if now.Sub(b.since) < term {
		loan = min(loan, demand.Holds)
	}
	own.holds = max(loan, demand.Holds)
	return loan
}

// fairShare deals the pool out one by one among those that want more, starting with first, and returns one account's share.
func fairShare(accounts []account, of, pool, first int) (share int) {
	for round, dealt := 0, true; dealt; round++ {
		dealt = false
		for i := range accounts {
			if at := (first + i) % len(accounts); pool > 0 && accounts[at].wants > round {
				pool, dealt = pool-1, true
				if at == of {
					share++
				}
			}
		}
	}
	return share
}
