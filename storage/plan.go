package storage

import (
	"cmp"
	"slices"

	"crawler/storage/journal"
)

// A rewrite also takes in the segment before, if that has less than alwaysJoined of live bytes.
// It takes in one of up to mostJoined only if that is the smaller, so a byte is moved only a few times.
const alwaysJoined, mostJoined = 256 << 10, 8 << 20

// rewrite is adjoining segments that are to become one.
type rewrite struct {
	segments []journal.Number
	why      death
	dead     int64
	live     int64
	active   bool
}

// planRewrites lists the rewrites that are due, the most pressing first. None is planned merely to save
// less than least. With mayPurge, the oldest segment that has replaced bodies is due for those alone.
func planRewrites(segments []journal.Segment, waste wasteMap, least int64, mayPurge bool) (plan []rewrite) {
	var total, saving int64
	var lingering *journal.Segment
	for i, segment := range segments {
		total += segment.Size
		if lingering == nil && waste[segment.First].Why == replaced && mayPurge {
			lingering = &segments[i]
		}
	}
	joinable := false
	for _, segment := range slices.Backward(segments) {
		w := waste[segment.First]
		dead := min(w.Bytes+segment.Padding, segment.Size)
		live := segment.Size - dead
		if w.Why == replaced && (lingering == nil || lingering.First != segment.First) {
			w.Why = spent
		}
		due := w.Why > spent || dead*10 >= segment.Size && (!segment.Active || dead >= max(8*least, total/16))
		switch {
		case joinable && (live < alwaysJoined || live < mostJoined && live <= plan[len(plan)-1].live):
		case due:
			plan = append(plan, rewrite{active: segment.Active})
		default:
			joinable = false
			continue
		}
		r := &plan[len(plan)-1]
		r.segments, r.why = slices.Insert(r.segments, 0, segment.First), max(r.why, w.Why)
		r.dead, r.live, saving = r.dead+dead, r.live+live, saving+dead
		joinable = r.live < 2*mostJoined
	}
	if saving < least {
		plan = slices.DeleteFunc(plan, func(r rewrite) bool { return r.why == spent })
	}
	// Among equals, what needs the least room goes first, as the disk may be nearly full.
	slices.SortStableFunc(plan, func(a, b rewrite) int { return cmp.Or(cmp.Compare(b.why, a.why), cmp.Compare(a.live, b.live)) })
	return plan
}
