package api

import (
	"context"
	"errors"
	"time"

	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/peer"
	"crawler/scheduler/weburl"
)

// Searcher searches the stored pages, and keeps the log of what was searched for.
type Searcher interface {
	// Search turns the index on if it is off, and waits until it has what was stored when it was asked.
	Search(context.Context, SearchRequest) (SearchAnswer, error)
	// Queries reads the query log, the most frequent first.
	Queries(context.Context, QueriesRequest) ([]LoggedQuery, error)
	ClearQueries(context.Context, None) (None, error)
}

// SearchRequest asks for the pages that match a query best.
type SearchRequest struct {
	Query  string `json:"query"`
	Filter Filter `json:"filter"`
	Limit  int    `json:"limit"`  // 0 is 10
	Offset int    `json:"offset"` // the results to pass over
	// Lag accepts an answer that lacks what was stored within so long before the request. It is in nanoseconds.
	Lag time.Duration `json:"lag"`
	// Wait is the longest wait for the index, after which the answer has what is indexed by then. 0 is no limit.
	Wait time.Duration `json:"wait"`
	// Partial accepts an answer that lacks slots, or is out of date.
	Partial bool `json:"partial"`
	// Unlogged keeps the search out of the query log.
	Unlogged bool `json:"unlogged"`
}

// SearchAnswer is a part of a ranking.
type SearchAnswer struct {
	Results []SearchResult `json:"results"`
	// Total counts all results. If there are More after these, it is an estimate.
	Total int  `json:"total"`
	More  bool `json:"more"`
	// Pending is about how many pages the index still lacked when the request's Wait was over.
	Pending int `json:"pending"`
}

// SearchResult is a page that matches.
type SearchResult struct {
	URL     weburl.URL `json:"url"`
	Title   string     `json:"title"`
	Snippet string     `json:"snippet"`
	// Marks is where the query's words stand in the snippet: each from a Unicode code point to before another, counted from 0.
	Marks [][2]int `json:"marks"`
	Score float32  `json:"score"`
}

// QueriesRequest picks entries of the query log.
type QueriesRequest struct {
	Prefix string `json:"prefix"`
	Limit  int    `json:"limit"` // 0 is all
}

// LoggedQuery is all that the log has of a query.
type LoggedQuery struct {
	Query  string `json:"query"`
	Count  int    `json:"count"`  // how often it was asked
	Hits   int    `json:"hits"`   // the results that it last had
	Turned int    `json:"turned"` // how often a later page of them was asked for
	Opened int    `json:"opened"` // how often one of them was opened
	// OpenedURLs counts that for the first few different results that were.
	OpenedURLs map[weburl.URL]int `json:"opened_urls,omitempty"`
}

// OpenedRequest tells the query log that a result was opened.
type OpenedRequest struct {
	Query string     `json:"query"`
	URL   weburl.URL `json:"url"`
}

// Search asks whichever node the client reaches next, if its own goes away.
func (c *Client) Search(ctx context.Context, r SearchRequest) (SearchAnswer, error) {
	const tries, retryGap = 10, 200 * time.Millisecond
	for try := 1; ; try++ {
		answer, err := call[SearchAnswer](ctx, c, "search", r)
		var refusal *peer.Refusal
		if err == nil || errors.As(err, &refusal) || try == tries || !sleep.For(ctx, retryGap) {
			return answer, err
		}
	}
}

func (c *Client) Queries(ctx context.Context, r QueriesRequest) ([]LoggedQuery, error) {
	return call[[]LoggedQuery](ctx, c, "queries", r)
}

func (c *Client) ClearQueries(ctx context.Context, r None) (None, error) {
	return call[None](ctx, c, "clearqueries", r)
}

func (c *Client) Opened(ctx context.Context, r OpenedRequest) (None, error) {
	return call[None](ctx, c, "opened", r)
}
