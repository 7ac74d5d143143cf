package dashboard

import (
	"context"
	"math"
	"net/http"

	"crawler/crawler/api"
)

func (s reads) search(ctx context.Context, w http.ResponseWriter, c *call) error {
	c.search.Filter, c.search.Partial, c.search.Limit = c.Filter, c.Partial, int(min(c.limit, math.MaxInt32))
	answer, err := s.Search(ctx, c.search)
	if err != nil {
		return err
	}
	return writeJSON(w, answer)
}

func (s reads) queries(ctx context.Context, w http.ResponseWriter, c *call) error {
	queries, err := s.Queries(ctx, api.QueriesRequest{Prefix: c.search.Query, Limit: int(min(c.limit, math.MaxInt32))})
	if err != nil {
		return err
	}
	return writeJSON(w, queries)
}
