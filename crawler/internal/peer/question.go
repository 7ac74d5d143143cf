package peer

import (
	"context"
	"net/http"
	"sync"
	"time"

	"crawler/gcs/transport"
)

// Question is something that every member answers about itself.
type Question[In, Out any] struct {
	path   string
	client *Client
	self   transport.NodeID
	// Own gives this member's answer.
	Own func(In) Out
}

// NewQuestion serves this member's answer at a path of mux.
func NewQuestion[In, Out any](mux *http.ServeMux, path string, client *Client, self transport.NodeID, answer func(In) Out) *Question[In, Out] {
	mux.Handle("POST "+path, Handler(func(_ context.Context, in In) (Out, error) { return answer(in), nil }))
	return &Question[In, Out]{path, client, self, answer}
}

// Ask asks the members at once, and returns the answers that came within the wait.
func (q *Question[In, Out]) Ask(ctx context.Context, in In, wait time.Duration, members ...transport.NodeID) map[transport.NodeID]Out {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	answers := map[transport.NodeID]Out{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, id := range members {
		asking.Go(func() {
			var out Out
			if id == q.self {
				out = q.Own(in)
			} else if q.client.Call(ctx, id, q.path, in, &out) != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			answers[id] = out
		})
	}
	asking.Wait()
	return answers
}
