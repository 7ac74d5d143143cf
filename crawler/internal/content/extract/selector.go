package extract

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"crawler/crawler/internal/content/extract/view"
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
			value, ok = view.PlainText(element.Get(0)), true
		}
		// Elements within one another repeat their text.
		room -= len(value)
		if room < 0 {
			break
		}
		if ok {
			values = append(values, strings.Clone(value))
		}
	}
	return values
}

// Scope says by CSS selectors what the main content of pages is. The zero value leaves that to the
// classifier. It is safe for concurrent use.
type Scope struct{ keep, drop cascadia.Selector }

// NewScope reads two lists of selectors. The main content is all that keep matches, and a page on
// which it matches nothing has none. With no keep, the classifier finds it. What drop matches is
// left out either way.
func NewScope(keep, drop []string) (s Scope, err error) {
	s.keep, err = compileAll(keep)
	if err == nil {
		s.drop, err = compileAll(drop)
	}
	return s, err
}

// compileAll returns a selector for what any in a list matches, or nil for an empty list.
func compileAll(list []string) (cascadia.Selector, error) {
	var all cascadia.SelectorGroup
	for _, css := range list {
		group, err := cascadia.ParseGroup(css)
		if err != nil {
			return nil, fmt.Errorf("%q is not a CSS selector (%w): write one such as article or .sidebar", css, err)
		}
		all = append(all, group...)
	}
	if all == nil {
		return nil, nil
	}
	return all.Match, nil
}

// view returns a new view of what is within the document's scope, and whether the scope says to keep
// all of that.
func (d *Document) view() (root *view.Node, kept bool) {
	var dropped map[*html.Node]bool
	if d.scope.drop != nil {
		dropped = map[*html.Node]bool{}
		for _, n := range d.tree.FindMatcher(d.scope.drop).Nodes {
			dropped[n] = true
		}
	}
	var elements []*html.Node
	var search func(*html.Node)
	search = func(parent *html.Node) {
		for n := range parent.ChildNodes() {
			switch {
			case n.Type != html.ElementNode || dropped[n]:
			case d.scope.keep == nil || d.scope.keep(n):
				elements = append(elements, n)
			default:
				search(n)
			}
		}
	}
	search(d.tree.Get(0))
	return view.Of(elements, dropped), d.scope.keep != nil
}
