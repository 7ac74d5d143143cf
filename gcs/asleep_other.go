//go:build !linux && !darwin

package gcs

import "time"

// timeAsleep is nothing on Windows, whose monotonic clock goes on while the machine is suspended.
func timeAsleep() time.Duration { return 0 }
