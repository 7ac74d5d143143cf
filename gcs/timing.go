package gcs

import "time"

// These depend on each other. A lease must outlast an election, or the crash of the
// leader would stop every member; and the two together are how long a takeover can take.
const (
	tickInterval   = 100 * time.Millisecond
	electionTicks  = 6 // raft waits one to two times this long
	heartbeatTicks = 2
	renewalTicks   = 3 // at most; a heartbeat usually prompts the renewal sooner
	leaseTime      = 2500 * time.Millisecond
	driftMargin    = 50 * time.Millisecond // allows clock rates to differ by 2%
	freshness      = time.Second           // a peer heard this recently counts as alive
	quorumPatience = 1500 * time.Millisecond
)
