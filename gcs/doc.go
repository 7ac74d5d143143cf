// Package gcs keeps a closed group of nodes in agreement: who is up, who
// coordinates, and which messages were sent in which order.
//
// Every member runs the same deterministic [Application] and feeds it the same
// sequence of messages and views, taken from a raft log. A node that joins or
// falls behind gets a snapshot and the sequence from there on.
//
// The invariant that makes views safe to act on is the lease. A node holds one
// only while it is up in the agreed view, and it is taken out of the view only
// after its lease has run out or been given up. Work done under [Group.Lease]
// therefore never overlaps with work that a later view gives to another node.
//
// All traffic shares one port and is mutual TLS derived from the group's token.
// Applications open their own streams over it with [Group.Listen] and
// [Group.Dial]. Clients that are not members use package transport.
//
// One goroutine, the loop, owns the node: raft, the replicated state and, while it
// leads, the coordinator. The other parts reach it only through its inbox and the
// facts that it publishes. The dialer and the server exchange greetings, the prober looks
// for absent members, joiner and admission are the two sides of a join, and recovery
// re-forms a group that has lost its majority.
package gcs
