package feed

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Lock takes the folder of an index of a stopped node, and waits while another command has it.
// If that folder cannot be written, it gives a temporary one, which release deletes.
func Lock(ctx context.Context, dir string) (usable string, release func(), err error) {
	lock := flock.New(dir+".lock", flock.SetFlag(os.O_CREATE|os.O_RDWR))
	err = os.MkdirAll(dir, 0o700)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err == nil || ctx.Err() != nil {
		return dir, func() { _ = lock.Unlock() }, err
	}
	usable, tempErr := os.MkdirTemp("", "crawler-index-")
	if tempErr != nil {
		return "", nil, errors.Join(err, tempErr)
	}
	return usable, func() { _ = os.RemoveAll(usable) }, nil
}
