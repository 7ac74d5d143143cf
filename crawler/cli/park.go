package cli

import (
	"context"
	"errors"
	"log/slog"

	"crawler/gcs"
)

// park keeps the process of a node that has ended with err, if starting it again would do no good.
// A supervisor that restarts whatever exits then leaves it alone.
func park(ctx context.Context, log *slog.Logger, err error) error {
	final := err == nil || errors.Is(err, errSilent) || errors.Is(err, gcs.ErrLeft) || errors.Is(err, gcs.ErrRemoved) || errors.Is(err, gcs.ErrSuperseded)
	if !final || ctx.Err() != nil {
		return err
	}
	if err != nil && !errors.Is(err, errSilent) {
		log.Error(err.Error())
		err = errSilent
	}
	log.Info("the node has ended, and under --park this process idles until it gets a signal")
	<-ctx.Done()
	return err
}
