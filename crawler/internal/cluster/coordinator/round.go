package coordinator

import (
	"context"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/owner"
	"crawler/gcs"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// round is the sum of all members' reports in one generation.
type round struct {
	generation  uint64
	written     uint64
	idle, swept bool // of every slot
	bytes       int64
	counts      storage.Counts
}

func sum(generation uint64, reports []owner.Report) round {
	r, owned := round{generation: generation, idle: true, swept: true}, 0
	for _, report := range reports {
		current := report.Generation == generation
		r.idle, r.swept = r.idle && current && report.Idle, r.swept && current && report.Swept
		r.written += report.Written
		r.bytes += report.HeldBytes - report.LeavingBytes
		r.counts.Add(report.Counts)
		owned += report.Owned
	}
	r.idle, r.swept = r.idle && owned == weburl.Slots, r.swept && owned == weburl.Slots
	return r
}

// confirms reports whether the crawl is done. One idle round is not enough: a
// link may have gone from a node asked late to one asked early. That would have
// written a record, which a second round shows.
func (r round) confirms(before round) bool {
	return r.idle && before.idle && r.generation == before.generation && r.written == before.written
}

// atRest reports whether no answer of a member could change anything: the crawl is done or has yet to get seeds.
func atRest(state *ledger.State) bool {
	return (state.Done || len(state.Seeds) == 0) && state.Sweep.Finished
}

// conclude asks all members, and tells the group what follows from their answers.
func (c *coordinator) conclude(ctx context.Context, state *ledger.State) {
	if atRest(state) {
		return
	}
	question := owner.Question{Loads: c.balance.due(state, time.Now()), Outcomes: c.last.idle}
	watchDisk := state.Settings.MaxDisk > 0 && !state.Full && (state.Sweep.Finished || !state.Sweep.Delete)
	if !question.Loads && !watchDisk && state.Sweep.Finished {
		// There is no need to trouble the others while this node itself has work.
		if !c.Reports.Own(question).Idle {
			return
		}
	}
	reports := c.askAll(ctx, state, question)
	if reports == nil {
		return
	}
	now := sum(state.Generation, reports)
	_, counted := state.PagesLeft()
	// A slot that is out of pages looks idle while another has yet to give back those it did not need.
	short := now.counts.Queued > 0 && now.counts.Pages < state.Settings.MaxPages && !state.Full
	verdict := ledger.Verdict{Generation: state.Generation,
		Done: now.confirms(c.last) && len(state.Seeds) > 0 && counted && !short,
		Full: watchDisk && now.bytes >= state.Settings.MaxDisk}
	c.last = now
	if verdict.Done {
		verdict.Outcomes = storage.Outcomes{}
		for _, report := range reports {
			verdict.Outcomes.Add(report.Outcomes)
		}
	}
	if question.Loads {
		verdict.Swaps = c.balance.swaps(state, reports, time.Now())
		if len(verdict.Swaps) > 0 {
			c.Logger.Info("swapping slots to even out the load", "swaps", len(verdict.Swaps))
		}
	}
	if !state.Sweep.Finished && now.swept {
		_ = c.Propose(ctx, ledger.Command{Swept: state.Sweep.Number})
	}
	if verdict.Done || verdict.Full || len(verdict.Swaps) > 0 {
		_ = c.Propose(ctx, ledger.Command{Verdict: &verdict})
	}
}

// askAll returns the members' reports in the view's order, or nil if one is missing.
func (c *coordinator) askAll(ctx context.Context, state *ledger.State, q owner.Question) (reports []owner.Report) {
	var members []gcs.NodeID
	for _, m := range state.View.Members {
		members = append(members, m.ID)
	}
	answers := c.Reports.Ask(ctx, q, roundWait, members...)
	for _, id := range members {
		report, answered := answers[id]
		if !answered {
			c.Group.ReportUnreachable(id)
		}
		reports = append(reports, report)
	}
	if len(answers) < len(members) {
		return nil
	}
	return reports
}
