// Package storage keeps everything about a crawl in bbolt: pages, URL state,
// queues, and links on their way to other slots.
//
// Each slot is a log of Changes, numbered by Seq and stamped with the epoch of
// the owner that wrote them. The log is the only truth. Its records are the same
// bytes on disk and on the wire, so a backup, a joiner and a node that returns
// all catch up in one way: they receive the records after their own last one.
// A snapshot states the slot anew in its own log, which is then truncated to the
// responses that are kept. A large body is a chain of records, called pieces.
//
// All slots share one journal, which is appended to and synced many records at a
// time. The index (package sorted) is derived from it and can be rebuilt.
//
// A slot has three marks, Head >= Synced >= Committed. The owner decides on Head.
// Only synced records go to backups. Committed is what every in-sync copy has
// synced: nothing past it is acknowledged, sent to another slot or shown to a user.
package storage
