package gcs

import (
	"context"
	"time"
)

// These wait for one thing or for the end of a context, and report which came.

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func receive[T any](ctx context.Context, from <-chan T) (value T, ok bool) {
	select {
	case value = <-from:
		return value, true
	case <-ctx.Done():
		return value, false
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	_, ok := receive(ctx, time.After(d))
	return ok
}

// offer sends a value unless that would block.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
