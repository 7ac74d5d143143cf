// Package grep finds the lines of a page that match a pattern.
package grep

import "errors"

// Options say what to look for.
type Options struct {
	Pattern    string   `json:"pattern,omitempty"`
	Fixed      []string `json:"fixed,omitempty"`
	IgnoreCase bool     `json:"ignore_case,omitempty"`
	Raw        bool     `json:"raw,omitempty"`
	CountOnly  bool     `json:"count_only,omitempty"`
}

// Line is a line that matches.
type Line struct {
	Number int    `json:"line"`
	Text   string `json:"text"`
}

// Matcher searches pages.
type Matcher struct{}

// New checks the options.
func New(Options) (*Matcher, error) { return nil, errors.ErrUnsupported }

// Search returns how many lines match, and the first of them.
func (m *Matcher) Search(contentType string, body []byte) (count int, lines []Line) { return 0, nil }
