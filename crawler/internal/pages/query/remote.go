package query

import (
	"context"
	"errors"
	"time"

	"crawler/crawler/internal/cluster/peer"
	"crawler/crawler/internal/host/sleep"
)

// Path is where a node answers for the group.
const Path = "/api/scan"

// Remote is a group, reached through one of its members.
type Remote struct{ Client *peer.Client }

// Scan has the member gather the rows. If that member goes away, the scan goes
// on from where it was with whichever node the client reaches next.
func (r Remote) Scan(ctx context.Context, request Request, emit Emit) error {
	request = request.Clone()
	for heard := time.Now(); ; {
		var failure error
		err := call(ctx, r.Client, 0, Path, request, func(row Row) error {
			request.Pass(row)
			failure = emit(row)
			heard = time.Now()
			return failure
		})
		var refusal *peer.Refusal
		if errors.Is(err, ErrCutShort) && request.Kind == Follow {
			heard = time.Now()
		}
		if request.Slots().Empty() && failure == nil {
			return nil
		}
		if err == nil || failure != nil || errors.As(err, &refusal) || time.Since(heard) > patience/3 || !sleep.For(ctx, retryGap) {
			return err
		}
	}
}
