package gcs

import "golang.org/x/sys/unix"

const clockAwake, clockSinceBoot = unix.CLOCK_UPTIME_RAW, unix.CLOCK_MONOTONIC_RAW
