//go:build linux || darwin

package gcs

import (
	"time"

	"golang.org/x/sys/unix"
)

// timeAsleep is how long the machine has been suspended, which Go's monotonic clock leaves out.
func timeAsleep() time.Duration {
	var awake, all unix.Timespec
	if unix.ClockGettime(clockAwake, &awake) != nil || unix.ClockGettime(clockSinceBoot, &all) != nil {
		return 0
	}
	return time.Duration(all.Nano() - awake.Nano())
}
