package storage

import (
	"sort"
	"time"

	"crawler/storage/codec"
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

// Resume tells a reader, whose last record had this epoch and number, after which record to go on.
// That is seq, unless the slot has lost that record since.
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

// epochsUpTo returns the epochs of the records up to seq.
func (h History) epochsUpTo(seq Seq) []EpochStart {
	n := sort.Search(len(h.Epochs), func(i int) bool { return h.Epochs[i].First > seq })
	return h.Epochs[:n:n]
}

// Encode writes the history as it stands in records and travels between nodes.
func (h History) Encode(w *codec.Writer) {
	w.Uint(uint64(h.Head))
	w.Int(len(h.Epochs))
	for _, e := range h.Epochs {
		w.Uint(uint64(e.Epoch))
		w.Uint(uint64(e.First))
	}
}

// ReadHistory undoes History.Encode.
func ReadHistory(r *codec.Reader) History {
	h := History{Head: Seq(r.Uint())}
	for range r.Count() {
		h.Epochs = append(h.Epochs, EpochStart{Epoch(r.Uint()), Seq(r.Uint())})
	}
	return h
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
	// Base is where the last snapshot began. Of the records up to it, only kept responses and their pieces remain.
	Base        Seq
	ProgressAt  Seq       // the record that last changed Progress
	LastErase   Seq       // the record that last erased a response
	Stale       int64     // pages that must give out their links again
	Unrendered  int64     `json:",omitzero"` // pages that wait for the browser
	LinkBatches int64     `json:"Parcels"`   // in the outbox
	Bytes       int64     // of the records of its kept responses
	SealedAt    time.Time `json:",omitzero"` // set if the last record is a seal
	// Damaged says that records are missing, so that another copy should be preferred.
	Damaged bool
	// Awaited is the base and epochs of a snapshot that the copy is being sent. Until that ends, its state has holes.
	Awaited *History `json:",omitempty"`
}

// IsWhole reports whether the copy has all that its records up to Head say.
func (s Summary) IsWhole() bool { return !s.Damaged && s.Awaited == nil }
