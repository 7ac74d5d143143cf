package storage

import (
	"context"
	"errors"

	"crawler/scheduler/weburl"
)

// readForCheck is read, but judges a record's bulk by whether its page is kept:
// damage to an erased page is of no account, and a kept one with no bulk was copied from a damaged one.
func (s *Store) readForCheck(dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	dst, r, err := s.read(dst, slot, l)
	if r.raw != nil && (err != nil || len(r.bulk) == 0) {
		if err = nil; s.keeps(&r) {
			err = ErrDamaged
		}
	}
	return dst, r, err
}

// Audit is the result of verifying a copy.
type Audit struct {
	Records int    `json:"records"`
	Healed  int    `json:"healed"`
	Damaged int    `json:"damaged"` // and not healed
	Sum     uint64 `json:"sum"`     // equal for copies with the same records
}

// Check verifies a copy's records up to the given one, and heals what it can.
func (s *Store) Check(ctx context.Context, slot weburl.Slot, upTo Seq) (a Audit, err error) {
	var buffer []byte
	a.Records, a.Damaged = int(upTo), int(upTo) // until they are found
	for l := range browse(s, slot, key{tableRecords}, nil, decodeLocation) {
		if l.seq > upTo || ctx.Err() != nil {
			break
		}
		var r record
		if buffer, r, err = s.readForCheck(buffer[:0], slot, l); errors.Is(err, ErrDamaged) {
			s.mend(ctx, slot, l)
			if buffer, r, err = s.readForCheck(buffer[:0], slot, l); err == nil {
				a.Healed++
			}
		}
		if err == nil {
			a.Damaged--
		} else if !errors.Is(err, ErrDamaged) {
			return a, err
		}
		a.Sum = a.Sum*1099511628211 + uint64(r.sum)
	}
	return a, ctx.Err()
}
