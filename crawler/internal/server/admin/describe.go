package admin

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/gcs"
	"crawler/scheduler/placement"
	"crawler/storage"
)

// noticeableSkew is the least difference of a clock that is reported.
const noticeableSkew = 5 * time.Second

func describe(state *ledger.State, readings map[gcs.NodeID]reading, detail bool) api.Status {
	s := api.Status{View: state.View.ID, GroupVersion: state.View.Version, Moving: state.Moving(), Notes: []string{}, Scope: state.Settings.DescribeScope(describeFolders(state)), Settings: state.Settings.Shown()}
	index, outcomes := map[gcs.NodeID]int{}, storage.Outcomes{}
	var counts storage.Counts
	var retrying []string
	working, away := false, unavailable(state)
	for i, m := range state.Seated() {
		r, reached := readings[m.ID]
		index[m.ID] = i
		s.Members = append(s.Members, describeMember(state, m, r, reached))
		if r.Vitals.Trouble != "" {
			s.Notes = append(s.Notes, fmt.Sprintf("%s is paused, because %s", m.Name, r.Vitals.Trouble))
		}
		if r.Vitals.Outage != "" {
			s.Notes = append(s.Notes, m.Name+" "+r.Vitals.Outage)
		}
		counts.Add(r.Report.Counts)
		s.Unrendered += r.Report.Unrendered
		s.Bytes += r.Report.OwnedBytes
		s.Rate += r.Vitals.Rate
		working = working || reached && !r.Report.Idle && r.Vitals.Trouble == "" && (r.Report.Queued > 0 || len(away) == 0)
		outcomes.Add(r.Report.Outcomes)
		retrying = append(retrying, r.Vitals.Retrying...)
		if detail {
			s.Rates = addRates(s.Rates, r.Vitals.Rates)
		}
	}
	for i := range state.Table {
		e := &state.Table[i]
		if at, seated := index[e.Owner]; seated {
			s.Members[at].Slots++
		}
		if detail {
			s.Owners = append(s.Owners, index[e.Owner])
		}
	}
	if detail {
		s.History, s.Causes = state.History, outcomes.Causes()
	}
	for _, id := range slices.Sorted(maps.Keys(away)) {
		name := state.Name(id)
		s.Unavailable += away[id]
		s.Notes = append(s.Notes, fmt.Sprintf("%d slots wait for %s, which has their only current copy: start it, or run `crawler remove %s --force` to crawl them anew", away[id], name, name))
	}
	s.State, s.Notes = stateOf(state, !working && len(s.Notes) > 0, s.Notes)
	if state.Done && state.Outcomes != nil {
		outcomes = state.Outcomes
	}
	s.Counts, s.Tally, s.Notes = api.Counts(counts), TallyOf(outcomes), append(s.Notes, retrying...)
	s.Notes = append(s.Notes, advice(state, readings)...)
	return s
}

// advice is the notes on what holds nothing up.
func advice(state *ledger.State, readings map[gcs.NodeID]reading) (notes []string) {
	newest := 0
	for _, m := range state.Seated() {
		newest = max(newest, m.Versions.Max)
		if skew := readings[m.ID].Skew; skew.Abs() >= noticeableSkew {
			side := "ahead of"
			if skew < 0 {
				side = "behind"
			}
			notes = append(notes, fmt.Sprintf("the clock of %s is %v %s the others': set it right", m.Name, skew.Abs().Round(time.Second), side))
		}
	}
	if newest > state.View.Version {
		notes = append(notes, fmt.Sprintf("the group stays at version %d until these members are upgraded: %s", state.View.Version, state.Behind(newest)))
	}
	return notes
}

// shortOfCopies counts the slots that have fewer copies on present members than --replicas asks for and the seats allow.
func shortOfCopies(state *ledger.State, present func(gcs.NodeID) bool) (short int) {
	nodes, seats := state.Nodes(), 0
	for id, m := range state.Members {
		nodes[id] = placement.Node{Up: present(id)}
		if !m.Leaving {
			seats++
		}
	}
	for i := range state.Table {
		if state.Table[i].Copies(nodes) < min(state.Settings.Replicas, seats) {
			short++
		}
	}
	return short
}

func stateOf(state *ledger.State, stuck bool, notes []string) (string, []string) {
	if left, known := state.PagesLeft(); state.Done && state.Quota.Round() != 0 && known && left == 0 {
		notes = append(notes, "--max-pages is reached: `crawler set` raises it")
	}
	if state.Full {
		notes = append(notes, "--max-disk is reached: `crawler set` raises it")
	}
	switch {
	case state.Paused:
		return api.Paused, notes
	case state.Done:
		return api.Done, notes
	case len(state.Seeds) == 0:
		return api.Waiting, append(notes, "the group has no seeds: give it some with `crawler add`")
	case stuck:
		return api.Waiting, notes
	}
	return api.Crawling, notes
}

func describeMember(state *ledger.State, m gcs.Member, r reading, reached bool) api.Member {
	v := &r.Vitals
	member := api.Member{Name: m.Name, Address: m.Address, Dashboard: dashboardURL(m, r.Dashboard), Version: m.Version, GroupVersion: m.Versions.Max, State: string(m.State), Reason: cmp.Or(m.Reason, v.Trouble),
		Coordinator: m.ID == state.View.Coordinator(), Voter: m.Voter, Copies: state.Table.Held(m.ID), Counts: api.Counts(r.Report.Counts),
		Bytes: r.Report.HeldBytes, DiskFree: v.DiskFree, Rate: v.Rate, CPU: v.CPU, Open: v.Open, Fetched: v.Fetched,
		Received: v.Received, LinksSent: v.LinksSent, LinkBytes: v.LinkBytes, ClockSkew: r.Skew.Seconds()}
	switch standing := state.Members[m.ID]; {
	case m.State != gcs.Up:
	case !reached:
		member.State = unreachable
	case standing.Stopping:
		member.State = "stopping"
	case standing.Leaving:
		member.State = "leaving"
	}
	return member
}

// dashboardURL takes the member's own host for a dashboard that listens on all interfaces.
func dashboardURL(m gcs.Member, listener string) string {
	host, port, err := net.SplitHostPort(listener)
	if err != nil {
		return ""
	}
	if ip := net.ParseIP(host); ip.IsUnspecified() {
		host, _, _ = net.SplitHostPort(m.Address)
	}
	return "http://" + net.JoinHostPort(host, port)
}

// unavailable counts, by owner, the slots whose owner is away.
func unavailable(state *ledger.State) map[gcs.NodeID]int {
	away, nodes := map[gcs.NodeID]int{}, state.Nodes()
	for i := range state.Table {
		if id := state.Table[i].Owner; !nodes[id].Up {
			away[id]++
		}
	}
	return away
}

// addRates adds two series that end now.
func addRates(a, b []int64) []int64 {
	if len(b) > len(a) {
		a, b = b, a
	}
	for i, rate := range b {
		a[len(a)-len(b)+i] += rate
	}
	return a
}
