// Package querylog keeps what was searched for at one node.
//
// The invariant: the log is a bounded table of counts by query. It has no address, time or session,
// so nothing in it tells who asked, or which queries came from one person.
package querylog

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
	"crawler/scheduler/weburl"
)

const (
	maxQueries = 10_000 // the one that was asked longest ago makes room
	maxQuery   = 200    // bytes
	maxURLs    = 5      // of a query
	maxURL     = 500    // bytes
)

// personal finds mail addresses, and numbers as long as those of phones and cards.
var personal = regexp.MustCompile(`\S@\S+\.\pL|(\d[ -]?){9}`)

// Log is the log in one folder. It is safe for concurrent use.
type Log struct {
	path string

	mu      sync.Mutex
	queries *simplelru.LRU[string, api.LoggedQuery]
	unsaved bool
}

// Open reads the log in a folder. One that is missing or damaged begins anew.
func Open(dir string) *Log {
	l := &Log{path: filepath.Join(dir, "queries.json")}
	l.queries, _ = simplelru.NewLRU[string, api.LoggedQuery](maxQueries, nil) // the size is positive
	data, _ := os.ReadFile(l.path)
	var saved []api.LoggedQuery
	_ = json.Unmarshal(data, &saved)
	for _, q := range saved {
		l.queries.Add(q.Query, q)
	}
	return l
}

func normal(query string) string { return strings.ToLower(strings.Join(strings.Fields(query), " ")) }

func (l *Log) update(query string, change func(*api.LoggedQuery)) {
	query = normal(query)
	if query == "" || len(query) > maxQuery || personal.MatchString(query) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	q, _ := l.queries.Peek(query)
	q.Query, l.unsaved = query, true
	change(&q)
	l.queries.Add(query, q)
}

// Searched notes a search and its answer.
func (l *Log) Searched(r api.SearchRequest, answer api.SearchAnswer) {
	if r.Unlogged || answer.Total == 0 && answer.Pending > 0 {
		return
	}
	l.update(r.Query, func(q *api.LoggedQuery) {
		q.Hits = answer.Total
		if r.Offset > 0 {
			q.Turned++
		} else {
			q.Count++
		}
	})
}

// Opened notes that a result was opened.
func (l *Log) Opened(r api.OpenedRequest) {
	l.update(r.Query, func(q *api.LoggedQuery) {
		q.Opened, q.Hits = q.Opened+1, max(q.Hits, 1)
		if len(r.URL) <= maxURL && (len(q.OpenedURLs) < maxURLs || q.OpenedURLs[r.URL] > 0) {
			q.OpenedURLs = sum(q.OpenedURLs, map[weburl.URL]int{r.URL: 1})
		}
	})
}

// sum makes a new map, as readers may hold the old ones.
func sum(a, b map[weburl.URL]int) map[weburl.URL]int {
	total := map[weburl.URL]int{}
	maps.Copy(total, a)
	for u, n := range b {
		total[u] += n
	}
	return total
}

// Read returns the queries that start with a prefix.
func (l *Log) Read(prefix string) []api.LoggedQuery {
	prefix = normal(prefix)
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(l.queries.Values(), func(q api.LoggedQuery) bool { return !strings.HasPrefix(q.Query, prefix) })
}

// Merge adds up what was read from several logs, and returns up to limit queries, the most frequent first. Limit 0 is all.
func Merge(read []api.LoggedQuery, limit int) []api.LoggedQuery {
	byQuery := map[string]api.LoggedQuery{}
	for _, q := range read {
		other := byQuery[q.Query]
		byQuery[q.Query] = api.LoggedQuery{Query: q.Query, Count: q.Count + other.Count, Hits: max(q.Hits, other.Hits),
			Turned: q.Turned + other.Turned, Opened: q.Opened + other.Opened, OpenedURLs: sum(q.OpenedURLs, other.OpenedURLs)}
	}
	merged := slices.AppendSeq([]api.LoggedQuery{}, maps.Values(byQuery))
	slices.SortFunc(merged, func(a, b api.LoggedQuery) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Query, b.Query))
	})
	if limit > 0 && limit < len(merged) {
		return merged[:limit]
	}
	return merged
}

// Save writes the log, if it has changed.
func (l *Log) Save() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.unsaved {
		return nil
	}
	data, _ := json.Marshal(l.queries.Values()) // only strings and numbers
	err := cmp.Or(os.MkdirAll(filepath.Dir(l.path), 0o700), folder.Replace(l.path, data))
	l.unsaved = err != nil
	return err
}

// Clear empties the log, and deletes its file.
func (l *Log) Clear() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queries.Purge()
	l.unsaved = false
	return os.RemoveAll(l.path)
}
