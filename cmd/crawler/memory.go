package main

import (
	"os"
	"runtime/debug"
)

// tuneMemory suits the collector to a node, unless the user has set it. A node's
// heap is small and its garbage is mostly commit buffers, so with the defaults the
// collector would run many times a second.
func tuneMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(200)
	}
}
