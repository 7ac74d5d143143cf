package markup

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// React sends a placeholder first, and the content later in a hidden element, a segment. A script
// then calls $RC(placeholder, segment) or $RS(segment, placeholder) to swap them.
var swapCall = regexp.MustCompile(`\$R([CRS])\("([\w:-]{1,40})", ?"([\w:-]{1,40})"`)

func isSegment(n *html.Node) bool {
	return len(n.Attr) == 2 && Has(n, "hidden") && strings.Contains(Attribute(n, "id"), "S:")
}

// placeStreamed does what the scripts would.
func placeStreamed(root *html.Node, segments []*html.Node) {
	if len(segments) == 0 {
		return
	}
	placeholders, destinations := map[string]*html.Node{}, map[string]string{}
	var main *html.Node
	for n := range root.Descendants() {
		switch {
		case n.DataAtom == atom.Template:
			placeholders[Attribute(n, "id")] = n
		case n.DataAtom == atom.Main && main == nil:
			main = n
		case n.DataAtom == atom.Script && n.FirstChild != nil:
			for _, call := range swapCall.FindAllStringSubmatch(n.FirstChild.Data, -1) {
				if call[1] == "S" {
					destinations[call[2]] = call[3]
				} else {
					destinations[call[3]] = call[2]
				}
			}
		}
	}
	delete(placeholders, "")
	budget := MaxNodes // of moves: segments within one another would move the same nodes again
	for _, segment := range segments {
		id := Attribute(segment, "id")
		segment.Attr = nil // it shows, even if it has no place to go
		var place *html.Node
		for _, name := range []string{destinations[id], strings.Replace(id, "S:", "B:", 1), strings.Replace(id, "S:", "P:", 1)} {
			if place == nil {
				place = placeholders[name]
				delete(placeholders, name)
			}
		}
		if place == nil && main != nil && isWaiting(main) && canMove(segment, main.FirstChild) {
			place, main = main.FirstChild, nil
		}
		if place == nil || budget < 0 || !canMove(segment, place) {
			continue
		}
		removeFallback(place)
		from := segment
		if from.DataAtom == atom.Table && from.FirstChild != nil && place.Parent.DataAtom != atom.Table {
			from = from.FirstChild // rows travel in a table of their own
		}
		for ; from.FirstChild != nil; budget-- {
			n := from.FirstChild
			from.RemoveChild(n)
			place.Parent.InsertBefore(n, place)
		}
		place.Parent.RemoveChild(place)
	}
}

// canMove reports whether place is outside a segment, and not too deep to take it.
func canMove(segment, place *html.Node) bool {
	depth := 0
	for n := place; n != nil; n = n.Parent {
		depth++
		if n == segment || depth > maxDepth {
			return false
		}
	}
	return place.Parent != nil
}

// isWaiting reports whether an element holds only a line such as "Loading…".
func isWaiting(n *html.Node) bool {
	for n.FirstChild != nil && n.FirstChild == n.LastChild {
		n = n.FirstChild
	}
	text := strings.TrimSpace(n.Data)
	return n.Type == html.TextNode && len(text) < 40 && slices.ContainsFunc([]string{"...", "…"}, func(end string) bool { return strings.HasSuffix(text, end) })
}

// removeFallback removes what shows until the content comes: all from a placeholder to <!--/$-->.
func removeFallback(place *html.Node) {
	if !strings.Contains(Attribute(place, "id"), "B:") {
		return
	}
	for depth := 1; depth > 0 && place.NextSibling != nil; {
		n := place.NextSibling
		if n.Type == html.CommentNode && n.Data == "/$" {
			depth--
		} else if n.Type == html.CommentNode {
			depth++
		}
		n.Parent.RemoveChild(n)
	}
}
