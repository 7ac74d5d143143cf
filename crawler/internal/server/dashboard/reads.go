package dashboard

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/peer"
	"crawler/crawler/internal/server/admin"
	"crawler/storage"
)

// reads answers GET requests for the whole group.
type reads struct{ *admin.Controls }

// serve adds the reads, each with the parameters that it takes.
func (s reads) serve(mux *http.ServeMux) {
	const filters, paging = "host prefix include exclude indexable status type since changed_since ", "limit cursor partial"
	add := func(path string, kind api.Kind, names string, answer func(context.Context, http.ResponseWriter, *call) error) {
		mux.HandleFunc("GET /api/"+path, func(w http.ResponseWriter, r *http.Request) {
			c, err := parseCall(kind, r.URL.RawQuery, strings.Fields(names))
			if err == nil {
				err = answer(r.Context(), w, c)
			}
			if err != nil {
				peer.Refuse(w, err)
			}
		})
	}
	add("status", "", "detail", s.status)
	add("pages", api.List, filters+paging, s.list)
	add("grep", api.Grep, "pattern ignore_case "+filters+paging, s.list)
	add("follow", api.Follow, filters+"from_start every_version limit partial", s.list)
	add("search", "", "q "+filters+"limit offset lag wait unlogged partial", s.search)
	add("queries", "", "q limit", s.queries)
	add("hosts", api.Hosts, "host "+paging, s.list)
	add("errors", api.Errors, "cause host prefix include exclude "+paging, s.list)
	add("seeds", api.Seeds, "host prefix include exclude "+paging, s.list)
	add("links", api.Links, "to from broken cause host prefix include exclude "+paging, s.list)
	add("history", api.History, "url "+paging, s.list)
	add("why", api.Why, "url partial", s.object)
	add("page", api.Show, "url at partial", s.object)
	add("diff", api.Diff, "url from to partial", s.object)
	add("headers", api.Get, "url at partial", s.headers)
	add("body", api.Get, "url at text rendered partial", s.body)
}

func writeJSON(w http.ResponseWriter, v any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(v)
}

func (s reads) status(ctx context.Context, w http.ResponseWriter, c *call) error {
	status, err := s.Status(ctx, api.StatusRequest{Detail: c.detail})
	if err != nil {
		return err
	}
	return writeJSON(w, struct {
		api.Status
		Chosen []string `json:"chosen_causes,omitempty"`
	}{status, slices.DeleteFunc(slices.Sorted(maps.Keys(status.Causes)), func(cause string) bool { return !query.Chosen(cause) })})
}

// list streams rows as JSON lines.
func (s reads) list(ctx context.Context, w http.ResponseWriter, c *call) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	out := peer.NewBuffer(w, http.NewResponseController(w).Flush)
	defer out.Close()
	c.SkipDamaged = c.Partial
	rest := c.Clone()
	var rows uint64
	begun := false
	emit := func(row api.Row) error {
		rest.Pass(row)
		if row.Damaged {
			begun = true
			return json.NewEncoder(out).Encode(map[string]string{"damaged": string(row.Data)})
		}
		if !row.IsResult() {
			return nil
		}
		_, err := out.Write(row.Data)
		rows++
		if err == nil && rows == c.limit {
			return api.ErrEnough
		}
		return err
	}
	var err error
	if c.paged && c.limit > 0 && c.limit <= maxOrdered {
		err = scanInOrder(ctx, s, c.ScanRequest, int(c.limit), emit)
	} else {
		err = s.Scan(ctx, c.ScanRequest, emit)
	}
	switch {
	case errors.Is(err, api.ErrEnough) && c.paged:
		_ = json.NewEncoder(out).Encode(map[string]string{"cursor": cursorOf(rest)})
	case err == nil || errors.Is(err, api.ErrEnough):
	case rows == 0 && !begun:
		return err
	default:
		// The status has gone out. Breaking the connection keeps a part from passing for the whole.
		_ = json.NewEncoder(out).Encode(peer.Refusal{Message: err.Error()})
		panic(http.ErrAbortHandler)
	}
	return nil
}

// one reads the only row of a call about a URL.
func one[Result any](ctx context.Context, source api.Source, c *call) (*Result, error) {
	result, err := api.One[Result](ctx, source, c.ScanRequest)
	if err == nil && result == nil {
		err = refusal(http.StatusNotFound, fmt.Sprintf("no such version of %s is stored: /api/why and /api/history say more", c.URLs[0]))
	}
	return result, err
}

func (s reads) object(ctx context.Context, w http.ResponseWriter, c *call) error {
	row, err := one[json.RawMessage](ctx, s, c)
	if err != nil {
		return err
	}
	return writeJSON(w, row)
}

func (s reads) headers(ctx context.Context, w http.ResponseWriter, c *call) error {
	page, err := one[storage.Page](ctx, s, c)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprintf(w, "%s %d %s\r\n%s", page.Protocol, page.Status, http.StatusText(page.Status), page.ResponseHead)
	return nil
}

// body never names the page's own type, so that no browser renders it.
func (s reads) body(ctx context.Context, w http.ResponseWriter, c *call) error {
	page, err := one[storage.Page](ctx, s, c)
	if err != nil {
		return err
	}
	if c.asShown {
		page = page.Shown()
	}
	decoded := query.Decode(page, query.Bodies(ctx, s, c.Partial), int(s.Ledger.State().Settings.MaxDecoded))
	defer decoded.Close()
	// A failure near the start can still be given a status.
	buffered := bufio.NewReaderSize(decoded, 256<<10)
	_, err = buffered.Peek(buffered.Size())
	// A body that was cut short is given as far as it goes, and so is any that is only to be looked at.
	lenient := c.asText || page.Truncated != "" && page.Truncated != extract.Undecodable
	failed := func(err error) bool {
		return err != nil && (!lenient || !errors.Is(err, coding.ErrUndecodable))
	}
	switch {
	case !lenient && (page.Truncated != "" || errors.Is(err, coding.ErrUndecodable)):
		return errors.New("the body cannot be decoded in full: `crawler pages get --raw` prints it as it was sent")
	case failed(err) && !errors.Is(err, io.EOF):
		return err
	}
	contentType, body := "application/octet-stream", io.Reader(buffered)
	if c.asText {
		contentType, body = "text/plain; charset=utf-8", links.TextReader(body, page.ContentType)
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", "attachment")
	if _, err := io.Copy(w, body); failed(err) {
		panic(http.ErrAbortHandler) // as for a list
	}
	return nil
}
