// Package filter picks stored pages. Listing, export, search, following and
// deletion all pick by the same Filter, so they agree on what it means.
package filter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/content/seeds"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Filter picks the pages that meet all of its conditions.
type Filter struct {
	Host   string   `json:"host,omitempty"`
	Prefix string   `json:"prefix,omitempty"`
	Status []string `json:"status,omitempty"` // such as "404" or "4xx"
	Types  []string `json:"type,omitempty"`   // such as "text/html" or "image/*"
	// Since picks what was fetched or found unchanged from then on; ChangedSince, what was new or different.
	Since        time.Time `json:"since,omitzero"`
	ChangedSince time.Time `json:"changed_since,omitzero"`
}

// Normal checks a filter as a user typed it, and spells its host and prefix as stored URLs do.
func (f Filter) Normal() (Filter, error) {
	if f.Host != "" {
		seed, err := seeds.Parse(f.Host)
		if err != nil {
			return f, fmt.Errorf("--host %q is no host name: give one such as example.org", f.Host)
		}
		if seed.URL.Target() != "/" { // taking only its host would pick, and delete, more than was meant
			return f, fmt.Errorf("--host %q has a path: give it as --prefix %s, or give only the host", f.Host, seed.URL)
		}
		f.Host = seed.URL.Host()
	}
	if f.Prefix != "" {
		u, err := weburl.Parse(f.Prefix)
		if err != nil {
			return f, fmt.Errorf("--prefix %q is not the start of a URL: give one such as https://example.org/docs/", f.Prefix)
		}
		f.Prefix = string(u)
	}
	for _, status := range f.Status {
		digits := strings.TrimRight(status, "xX")
		if _, err := strconv.ParseUint(digits, 10, 16); err != nil || len(status) != 3 {
			return f, fmt.Errorf("--status %q is no status: give one such as 404, or a class such as 4xx", status)
		}
	}
	return f, nil
}

// Empty reports whether the filter picks every page.
func (f Filter) Empty() bool { return f.Host == "" && f.Prefix == "" && !f.NeedsPage() }

// NeedsPage reports whether the filter has a condition that a URL alone does not decide.
func (f Filter) NeedsPage() bool {
	return len(f.Status)+len(f.Types) > 0 || !f.Since.IsZero() || !f.ChangedSince.IsZero()
}

// Range is the part of a slot in which the filter can pick anything.
func (f Filter) Range() storage.Range {
	if f.Prefix != "" {
		return storage.Range{Host: weburl.URL(f.Prefix).Host(), Prefix: f.Prefix}
	}
	return storage.Range{Host: f.Host}
}

// Slots are those in which the filter can pick anything.
func (f Filter) Slots() storage.SlotSet {
	if host := f.Range().Host; host != "" {
		return storage.Only(weburl.SlotOf(host))
	}
	return storage.AllSlots()
}

// PicksURL applies the conditions on the URL.
func (f Filter) PicksURL(u weburl.URL) bool {
	return (f.Host == "" || u.Host() == f.Host) && strings.HasPrefix(string(u), f.Prefix)
}

// Picks applies the filter to a version of a page that was last confirmed at visited.
func (f Filter) Picks(p *storage.PageInfo, visited time.Time) bool {
	if !f.PicksURL(p.URL) || visited.Before(f.Since) || p.FetchedAt.Before(f.ChangedSince) {
		return false
	}
	if len(f.Types) > 0 && !TypeAmong(p.ContentType, f.Types) {
		return false
	}
	return len(f.Status) == 0 || slices.ContainsFunc(f.Status, func(status string) bool {
		return strings.HasPrefix(strconv.Itoa(p.Status), strings.TrimRight(status, "xX"))
	})
}

// TypeAmong matches a Content-Type against media types, in which "image/*",
// "image" and "pdf" stand for all that have that half.
func TypeAmong(contentType string, types []string) bool {
	media := links.MediaType(contentType)
	major, minor, _ := strings.Cut(media, "/")
	return slices.ContainsFunc(types, func(t string) bool {
		t = strings.TrimSuffix(strings.ToLower(t), "/*")
		return t == media || t == major || t == minor || t == "*"
	})
}
