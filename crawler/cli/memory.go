package cli

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory. It only counts toward the collector's goal.
var ballast []byte //nolint:unused // being reachable is its whole use

// tuneMemory suits the collector to streams of pages, unless the user has set it: garbage
// may grow to 48 MiB plus half of the live heap. With the defaults, a small heap
// is collected many times a second, and a large one takes twice its size.
func tuneMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 96<<20)
		debug.SetGCPercent(50)
	}
}
