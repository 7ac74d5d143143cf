// Package scheduler decides which URL is fetched when. Its Frontier keeps a
// queue on disk for each host of the slots that this node owns, and turns what
// workers report into records.
//
// The politeness invariant: a host is in one slot, and a slot is open on one
// node. A host gets a task only when it has fewer than PerHost open, its
// robots.txt is known, and its delay has passed since the last answer. That time
// is recorded with every answer. A new owner trusts it only after a seal, and
// otherwise waits the full delay.
//
// The Frontier has no lock. Each of its parts guards its own state:
//
//	slot        its hosts, their origins, its quota, and the making of its records
//	hostQueue   which host is next, and the room at IP addresses and among the slow
//	residents   how many hosts are in memory, and which slots have more on disk
//	rulesCache  the parsed robots.txt files
//
// Only a slot's lock is held while the store is used. The other three are shared
// by all slots, and are taken one at a time, after a slot's.
//
// The package starts no goroutine and reads no clock.
package scheduler
