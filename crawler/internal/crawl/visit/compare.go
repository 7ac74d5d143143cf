package visit

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const causeMaxDecoded = "max-decoded"

var truncations = map[string]string{
	"length":     "the body is cut at --max-body",
	"time":       "the body did not all come within --timeout and --max-fetch-time",
	"disconnect": "the connection broke before the end of the body",
}

// noteBreak marks an answer that is not whole, and says why.
func (a *reading) noteBreak(damage error) error {
	page, result := a.page, a.result
	switch {
	case page.Truncated != "":
		result.Cause, result.Detail = "truncated", truncations[page.Truncated]
	case errors.Is(damage, coding.ErrTooLarge):
		result.Cause, result.Detail = causeMaxDecoded, "the body unpacks to more than --max-decoded and --max-body allow"
	case damage != nil && a.response.Size > 0:
		result.Cause, result.Detail = "encoding", fmt.Sprintf("the body cannot be decoded as %q: %v", page.Encoding, damage)
	}
	if page.Truncated != "" || result.Cause == "" {
		return nil
	}
	// What could be decoded does not tell this body from another.
	hash := xxh3.New()
	_, err := io.Copy(hash, a.response.Content())
	page.Truncated, page.Digest = extract.Undecodable, hash.Sum128().Bytes()
	return err
}

func unchanged(page, previous *storage.Page) bool {
	return page.Status == http.StatusNotModified && previous.Status == http.StatusOK ||
		alike(page, previous) && page.Digest == previous.Digest && (page.Truncated == "") == (previous.Truncated == "")
}

func alike(page, previous *storage.Page) bool {
	return page.Status == previous.Status && page.RedirectsTo() == previous.RedirectsTo()
}

// inferior reports whether a broken answer would replace a whole one, or more of the same.
func (r *reader) inferior(a *reading) bool {
	if p := a.previous; p != nil {
		return p.Truncated == "" || alike(a.page, p) && a.page.Size < p.Size
	}
	// A version that cannot be read just now may yet be healed.
	for version := range r.pool.Store.Versions(a.page.URL) {
		if version.Seq == a.task.Entry.Page {
			return version.Truncated == "" || a.page.Size < version.Size
		}
	}
	return false
}

// original is an earlier page of the host that has the same body, or "". One that has changed or gone since is none.
func (r *reader) original(page *storage.Page) weburl.URL {
	store := r.pool.Store
	if first := store.Lookup(r.harvest.slot).FirstWithBody(page.URL.Host(), page.Digest); first != "" && first != page.URL {
		for latest := range store.Versions(first) {
			if latest.Digest == page.Digest {
				return first
			}
			break
		}
	}
	return ""
}

// changedAt returns since when a page has had its content, if only its markup differs from the stored
// version's, and else the zero time.
func (r *reader) changedAt(a *reading, body []byte) time.Time {
	page, previous := a.page, a.previous
	if previous == nil || !alike(page, previous) || page.NoIndex != previous.NoIndex || page.Truncated != "" || previous.Truncated != "" ||
		len(body) < page.Size || extract.IsLarge(previous) || !extract.IsHTML(page.ContentType, body) || !extract.MayBeHTML(previous.ContentType) {
		return time.Time{}
	}
	stored, err := r.pool.Store.ReadPage(a.ctx, a.task.Slot, previous.Seq)
	if err != nil || stored == nil {
		return time.Time{}
	}
	before, err := extract.Read(a.ctx, stored, nil)
	if err != nil || before.Digest() != extract.Parse(page, body).Digest() {
		return time.Time{}
	}
	return previous.Changed()
}
