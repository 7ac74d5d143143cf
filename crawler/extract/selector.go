package extract

import (
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
)

// Selector picks values out of pages.
type Selector struct {
	elements  cascadia.Selector
	attribute string // "" for the text
}

var attributeSuffix = regexp.MustCompile(`@([\w:-]+)\s*$`)

// NewSelector reads a CSS selector, which may end in "@name" to pick that attribute.
func NewSelector(css string) (s Selector, err error) {
	if suffix := attributeSuffix.FindStringSubmatch(css); suffix != nil {
		css, s.attribute = strings.TrimSuffix(css, suffix[0]), strings.ToLower(suffix[1])
	}
	s.elements, err = cascadia.Compile(css)
	return s, err
}

// Select returns the text or the attribute of each element that s matches. It is never nil.
func (d *Document) Select(s Selector) []string {
	values, room := []string{}, maxOutput
	if d.tree == nil {
		return values
	}
	for _, element := range d.tree.FindMatcher(s.elements).EachIter() {
		value, ok := element.Attr(s.attribute)
		if s.attribute == "" {
			value, ok = textOf(element.Get(0)), true
		}
		// Elements within one another repeat their text.
		if room -= len(value); room < 0 {
			break
		}
		if ok {
			values = append(values, value)
		}
	}
	return values
}
