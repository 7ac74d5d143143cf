// Package filter picks stored pages. Listing, export, search, following and
// deletion all pick by the same Filter, so they agree on what it means.
package filter

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Filter applies an api.Filter.
type Filter struct {
	api.Filter
	include, exclude []*regexp.Regexp
	hostName         string
}

// New checks a filter as a user typed it.
func New(typed api.Filter) (Filter, error) {
	normal, err := typed.Normal()
	if err != nil {
		return Filter{}, err
	}
	return Filter{normal, compile(normal.Include), compile(normal.Exclude), normal.HostName()}, nil
}

func compile(checked []string) (patterns []*regexp.Regexp) {
	for _, pattern := range checked {
		patterns = append(patterns, regexp.MustCompile(pattern))
	}
	return patterns
}

// Range is the part of a slot in which the filter can pick anything.
func (f Filter) Range() storage.Range {
	if f.Prefix != "" {
		return storage.Range{Host: weburl.URL(f.Prefix).Host(), Prefix: f.Prefix}
	}
	return storage.Range{Host: f.hostName}
}

// PicksURL applies the conditions on the URL.
func (f Filter) PicksURL(u weburl.URL) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(string(u)) }
	return f.picksHost(u) && strings.HasPrefix(string(u), f.Prefix) &&
		(f.include == nil || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}

func (f Filter) picksHost(u weburl.URL) bool {
	return f.Host == "" || u.Host() == f.Host || u.Host() == f.hostName && f.hostName+":"+strconv.Itoa(u.Port()) == f.Host
}

// NeedsBody reports whether a page that passes Picks must pass PicksBody too.
func (f Filter) NeedsBody() bool { return f.Indexable }

// PicksBody applies the condition that Picks cannot: that an indexable page is its own canonical.
func (f Filter) PicksBody(ctx context.Context, reader *extract.Reader, p *storage.Page, open extract.Opener) (bool, error) {
	if !f.NeedsBody() {
		return true, nil
	}
	canonical, err := reader.Canonical(ctx, p, open)
	return err == nil && (canonical == "" || canonical == p.URL), err
}

// Picks applies the filter to a version of a page that was last confirmed at visited.
func (f Filter) Picks(p *storage.PageInfo, visited time.Time) bool {
	if !f.PicksURL(p.URL) || visited.Before(f.Since) || p.Changed().Before(f.ChangedSince) {
		return false
	}
	if f.Indexable && (p.Kind != storage.KindPage || p.Status/100 != 2 || p.NoIndex) {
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
