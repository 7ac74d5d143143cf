package ledger

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"crawler/crawler/config"
	"crawler/gcs"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
)

func viewOf(id uint64, up ...gcs.NodeID) gcs.View {
	v := gcs.View{ID: id, Incarnation: 1}
	for _, member := range up {
		v.Members = append(v.Members, gcs.Member{ID: member, Name: string(rune('a' + member)), Boot: 1, State: gcs.Up})
	}
	return v
}

func founded() *Ledger {
	l := New(config.Defaults())
	l.ViewChanged(viewOf(1, 1))
	l.give(Command{Seeds: &SeedList{All: "x", Spans: "x"}})
	return l
}

func (l *Ledger) give(o Command) { l.Deliver(1, o.Encode()) }

func TestADoneFromBeforeNewWorkIsIgnored(t *testing.T) {
	for name, work := range map[string]Command{
		"add": {Seeds: &SeedList{All: "y", Spans: "y"}}, "set": {Set: config.Changes{"scope": {"host"}}}, "relink": {Relink: true},
		"recrawl": {Sweep: &Sweep{Number: 1}}, "redirect": {Widen: []weburl.URL{"http://a.test/"}},
	} {
		l := founded()
		late := Command{Verdict: &Verdict{Generation: l.State().Generation, Done: true}}
		l.give(late)
		if !l.State().Done {
			t.Fatal("a verdict in time was not taken")
		}
		l.give(work)
		l.give(late)
		if l.State().Done {
			t.Errorf("done after %s", name)
		}
	}
}

func TestNoMorePagesAreGrantedThanTheLimit(t *testing.T) {
	const limit = 5000
	l, random := founded(), rand.New(rand.NewPCG(1, 0))
	l.give(Command{Set: config.Changes{"max-pages": {"5000"}}})
	requests := &QuotaRequests{Round: l.State().Quota.Round()}
	for slot := range weburl.Slot(weburl.Slots) {
		l.give(Command{QuotaRequests: &QuotaRequests{requests.Round, []scheduler.QuotaRequest{{Slot: 0, Epoch: 1, Used: 1, More: true}}}})
		if l.State().Quota.Granted[0] > 1 {
			t.Fatal("pages were granted before every slot had reported")
		}
		requests.Slots = append(requests.Slots, scheduler.QuotaRequest{Slot: slot, Epoch: 1, Used: 1})
	}
	l.give(Command{QuotaRequests: requests})
	for range 3000 {
		slot := weburl.Slot(random.IntN(50))
		request := scheduler.QuotaRequest{Slot: slot, Epoch: 1, Used: l.State().Quota.Granted[slot], More: true}
		l.give(Command{QuotaRequests: &QuotaRequests{requests.Round, []scheduler.QuotaRequest{request}}})
	}
	var total int64
	for _, granted := range l.State().Quota.Granted {
		total += granted
	}
	if total != limit {
		t.Errorf("%d pages are granted", total)
	}
}

func TestAJoinerGoesOnFromASnapshotAsTheOthersDo(t *testing.T) {
	first, joiner := founded(), New(config.Defaults())
	first.ViewChanged(viewOf(2, 1, 2))
	first.give(Command{Set: config.Changes{"max-pages": {"9"}, "exclude": {"a+"}, "drop-params": {""}}})
	if err := joiner.Restore(first.Snapshot(), first.State().View); err != nil {
		t.Fatal(err)
	}
	for _, l := range []*Ledger{first, joiner} {
		l.ViewChanged(viewOf(3, 1, 2, 3))
		l.give(Command{Set: config.Changes{"exclude": {"a+"}, "include": {""}, "drop-params": {""}}})
		l.give(Command{Leave: 1})
	}
	if !bytes.Equal(first.Snapshot(), joiner.Snapshot()) {
		t.Error("the two states differ")
	}
}

func TestTheLastMemberCannotLeave(t *testing.T) {
	l := founded()
	l.ViewChanged(viewOf(2, 1, 2))
	l.give(Command{Leave: 2})
	l.give(Command{Leave: 1})
	if !l.State().Members[2].Leaving || l.State().Members[1].Leaving {
		t.Errorf("the members stand as %+v", l.State().Members)
	}
}
