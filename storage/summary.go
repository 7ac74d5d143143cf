package storage

import (
	"maps"
	"slices"
	"time"

	"crawler/storage/sorted"
)

// History is the shape of a slot's log: enough to tell how far two copies agree.
type History struct {
	Head   Seq
	Epochs []EpochStart // those in which something was written, oldest first
}

// EpochStart is the first record of an epoch.
type EpochStart struct {
	Epoch Epoch
	First Seq
}

// Common is the last record that both logs have. One owner writes all records
// of an epoch, so logs agree up to the end of the shorter one's last shared epoch.
func (h History) Common(other History) Seq {
	var common Seq
	for i := 0; i < min(len(h.Epochs), len(other.Epochs)) && h.Epochs[i] == other.Epochs[i]; i++ {
		common = min(h.endOf(i), other.endOf(i))
	}
	return common
}

func (h History) endOf(i int) Seq {
	if i+1 < len(h.Epochs) {
		return h.Epochs[i+1].First - 1
	}
	return h.Head
}

// Resume is where to go on for a reader that has read up to seq, which was then
// of the given epoch. That is seq, unless the slot has since lost records.
func (h History) Resume(epoch Epoch, seq Seq) (from Seq) {
	for i, e := range h.Epochs {
		if e.Epoch <= epoch {
			from = min(seq, h.endOf(i))
		}
	}
	return from
}

// EpochOf is the epoch in which a record was written.
func (h History) EpochOf(seq Seq) (epoch Epoch) {
	for _, e := range h.Epochs {
		if e.First <= seq {
			epoch = e.Epoch
		}
	}
	return epoch
}

// LastEpoch is the epoch of the last record.
func (h History) LastEpoch() Epoch {
	if len(h.Epochs) == 0 {
		return 0
	}
	return h.Epochs[len(h.Epochs)-1].Epoch
}

// Summary is the small state of one copy of a slot, as of its head.
type Summary struct {
	History
	Counts
	Progress
	ProgressAt Seq       // the record that last changed Progress
	LastErase  Seq       // the record that last erased a response
	Stale      int64     // pages that must give out their links again
	Parcels    int64     // in the outbox
	Bytes      int64     // of its records of pages, URLs and links
	SealedAt   time.Time `json:",omitzero"` // set if the last record is a seal
	// Damaged says that records are missing, so that another copy should be preferred.
	Damaged bool
}

// derived is all that applying a slot's records yields, beside the index.
type derived struct {
	Summary
	Outcomes Outcomes
	Part     sorted.Part
	Order    uint64
}

func (d derived) clone() derived {
	d.Epochs, d.Outcomes = slices.Clone(d.Epochs), maps.Clone(d.Outcomes)
	return d
}

// slotCopy is this node's copy of a slot. An absent copy is an empty one.
type slotCopy struct {
	derived
	atFold            derived // as of the last fold: the copy can be cut back to here, or to nothing
	synced, committed Seq
	cuts              int
}
