package api

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"crawler/crawler/internal/content/seeds"
	"crawler/scheduler/weburl"
)

// Filter picks the pages that meet all of its conditions.
type Filter struct {
	Host   string   `json:"host,omitempty"` // on any port, unless it ends in one
	Prefix string   `json:"prefix,omitempty"`
	Status []string `json:"status,omitempty"` // such as "404" or "4xx"
	Types  []string `json:"type,omitempty"`   // such as "text/html" or "image/*"
	// Include and Exclude are regular expressions. A URL must match one of Include, if there are any, and none of Exclude.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Indexable picks the 2xx pages that do not say noindex, and name no other page as their canonical.
	Indexable bool `json:"indexable,omitempty"`
	// Since picks what was fetched or found unchanged from then on; ChangedSince, what was new or had other content.
	Since        time.Time `json:"since,omitzero"`
	ChangedSince time.Time `json:"changed_since,omitzero"`
}

var endsInPort = regexp.MustCompile(`:\d+/?\s*$`)

// HostName is the Host of a normal filter, less any port.
func (f Filter) HostName() string { return endsInPort.ReplaceAllString(f.Host, "") }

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
		hasPort := endsInPort.MatchString(f.Host)
		f.Host = seed.URL.Host()
		if hasPort {
			f.Host += ":" + strconv.Itoa(seed.URL.Port())
		}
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
	for flag, patterns := range map[string][]string{"--include": f.Include, "--exclude": f.Exclude} {
		for _, pattern := range patterns {
			_, err := regexp.Compile(pattern)
			if err != nil {
				return f, fmt.Errorf("%s %q is no regular expression (%w): put a backslash before each sign that is meant literally", flag, pattern, err)
			}
			if pattern == "" { // an unset variable in a script would pick, and delete, everything
				return f, fmt.Errorf("%s is empty: give a regular expression such as /docs/", flag)
			}
		}
	}
	return f, nil
}

// Empty reports whether the filter picks every page.
func (f Filter) Empty() bool { return f.Host == "" && !f.NeedsURL() && !f.NeedsPage() }

// NeedsURL reports whether the filter has a condition on the URL besides Host.
func (f Filter) NeedsURL() bool { return f.Prefix != "" || len(f.Include)+len(f.Exclude) > 0 }

// NeedsPage reports whether the filter has a condition that a URL alone does not decide.
func (f Filter) NeedsPage() bool {
	return len(f.Status)+len(f.Types) > 0 || f.Indexable || !f.Since.IsZero() || !f.ChangedSince.IsZero()
}
