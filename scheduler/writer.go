package scheduler

import (
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Writer lets the store add records of its own to a slot, for as long as that is open in this epoch.
func (f *Frontier) Writer(id weburl.Slot, epoch storage.Epoch) storage.Writer {
	return storage.Writer{Slot: id, Epoch: epoch, WhileOpen: func(do func()) bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		open := epoch != AnyEpoch && f.writable(id, epoch) != nil
		if open {
			do()
		}
		return open
	}}
}
