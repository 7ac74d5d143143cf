// Package crawler is the controller: it wires one node together, and starts and stops it.
//
// A URL travels one way: frontier (scheduler) → request and links (visit) →
// record (storage) → backups (replica) → the owner of each link (exchange) →
// frontier. Package owner opens and hands over slots as the ledger says, which
// gcs keeps the same on every member.
//
// Several nodes can run in one process. A program can run one and receive its
// pages; see the example.
package crawler
