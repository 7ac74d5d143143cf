package storage

import (
	"encoding/binary"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// Outbox lists a slot's committed parcels for the given targets, until they hold about maxLinks.
func (s *Store) Outbox(slot weburl.Slot, targets *SlotSet, maxLinks int) (parcels []LinkBatch) {
	committed := s.Marks(slot).Committed
	for from := (key{tableOutbox}); from != nil; {
		start := from
		from = nil
		s.scan(slot, []byte{tableOutbox}, start, func(k, value []byte) bool {
			id := LinkBatchID{weburl.Slot(binary.BigEndian.Uint16(k[1:])), Seq(binary.BigEndian.Uint64(k[3:])), int(binary.BigEndian.Uint64(k[11:]))}
			if !targets.Has(id.To) {
				// Leap over the targets that are not asked for, however much waits for them.
				for next := id.To + 1; next < weburl.Slots && from == nil; next++ {
					if targets.Has(next) {
						from = key{tableOutbox}.slot(next)
					}
				}
				return false
			}
			if id.Seq <= committed {
				links := ReadLinks(&codec.Reader{B: value})
				parcels, maxLinks = append(parcels, LinkBatch{id, links}), maxLinks-len(links)
			}
			return maxLinks > 0
		})
	}
	return parcels
}
