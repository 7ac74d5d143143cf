// Package storage keeps everything about a crawl in bbolt: pages, URL state,
// queues, and links on their way to other slots.
//
// Each slot is a log of Changes, numbered by Seq and stamped with the epoch of
// the owner that wrote them. The log is the only truth. Its records are the same
// bytes on disk and on the wire, so a backup, a joiner and a node that returns
// all catch up in one way: they receive the records after their own last one.
// A snapshot writes the slot's state into its log again, and the older records
// are then trimmed down to the responses that are kept. A large body is a chain
// of records, called pieces.
//
// All slots share one journal, which is appended to and synced many records at a
// time. The index (package sorted) is derived from it and can be rebuilt.
//
// The Store has no lock. Each of its parts guards its own state:
//
//	slotCopy   one slot's state and its shard of the index
//	marks      how far each slot is written, synced and committed
//	flusher    the manifest, and the index's way to disk
//	space      the account of dead bytes in the journal
//	compactor  the rewriting of the journal's segments
//	reader     nothing: it locks a copy to find a record, and reads it with no lock
//	faults     why the store cannot write, or cannot be trusted
//
// Locks are taken in this order: compactor, flusher, slotCopy (by slot number), any one of the others.
package storage
