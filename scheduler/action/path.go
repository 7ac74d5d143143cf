package action

import (
	"slices"
	"strings"
	"unicode"
)

// ending is what the extension of a path says.
type ending uint8

const (
	bare     ending = iota
	document        // such as .html, which is more often a text than a program
	script
	file // such as .png, which does nothing
)

var (
	documents = setOf("htm html xhtml md rst txt")
	scripts   = setOf("action ashx asp aspx cfm cgi do jsf json jsp php php3 phtml pl")
	files     = setOf("avif css eot gif gz ico jpeg jpg js map mjs mp3 mp4 otf pdf png svg ttf webm webp woff woff2 zip")

	// references are folders and subdomains in which everything is text about its name.
	references = setOf("apidocs book commands developer developers doc docs documentation examples faq faqs functions glossary guide guides handbook help " +
		"howto kb knowledgebase learn library man manual methods operators questions ref reference tutorial tutorials userguide")
	// indexes are folders in which the next segment is a title.
	indexes = setOf("article articles blog categories category define dictionary news search t tag tagged tags title topic topics wiki word")
	carts   = setOf("bag basket cart compare wishlist")
	// sourceViews are the folders in which a repository's browser shows files. A script there is shown, not run.
	sourceViews = setOf("blame blob commit diff log patch plain raw tree")
)

// path is a URL's path, less its extension.
type path struct {
	segments  []string
	ending    ending
	reference bool
}

func readPath(room []string, host, text string) path {
	label, _, _ := strings.Cut(host, ".")
	p := path{segments: room, reference: references[label]}
	for segment := range strings.SplitSeq(text, "/") {
		if segment != "" {
			segment, _, _ = strings.Cut(segment, ";")
			p.segments = append(p.segments, segment)
		}
	}
	if len(p.segments) == 0 {
		return p
	}
	last := len(p.segments) - 1
	p.reference = p.reference || slices.ContainsFunc(p.segments[:last], references.has)
	if dot := strings.LastIndexByte(p.segments[last], '.'); dot > 0 {
		switch extension := p.segments[last][dot+1:]; {
		case documents.has(extension):
			p.ending = document
		case scripts.has(extension):
			p.ending = script
		case files.has(extension):
			p.ending = file
		default:
			return p
		}
		p.segments[last] = p.segments[last][:dot]
	}
	return p
}

func (p *path) hasID(from int) bool { return slices.ContainsFunc(p.segments[from:], isID) }

// followsID reports whether an ID comes just before a segment. The month in /2024/05/delete is none.
func (p *path) followsID(i int) bool {
	if i == 0 || !isID(p.segments[i-1]) {
		return false
	}
	isYear := func(s string) bool { return len(s) == 4 && (s[:2] == "19" || s[:2] == "20") && isID(s) }
	return len(p.segments[i-1]) != 2 || !slices.ContainsFunc(p.segments[max(0, i-3):i], isYear)
}

// isTitle reports whether a segment stands where a wiki or a blog has the title of a page.
func (p *path) isTitle(i int) bool {
	name := p.segments[i]
	if i == 0 || strings.HasPrefix(name, "Special:") {
		return false
	}
	dated := isID(p.segments[i-1]) && !p.followsID(i)
	return dated || indexes.has(p.segments[i-1]) || p.segments[i-1] == "index.php" && name != "" && unicode.IsUpper(rune(name[0]))
}

// inPath looks for a verb among the last three segments.
func (v Visitor) inPath(p *path, q *query) force {
	if !v.SignedIn && p.ending == script && slices.ContainsFunc(p.segments[:len(p.segments)-1], sourceViews.has) {
		return none
	}
	for i := len(p.segments) - 1; i >= max(0, len(p.segments)-3); i-- {
		if f := v.inSegment(p, i, q); f != none {
			return f
		}
	}
	return none
}

// verbAt reads a segment. The last may be a script with a longer name, as logout2.php is, or half of a phrase, as in /log/out.
func (v Visitor) verbAt(p *path, i int, called bool) verb {
	name, last := p.segments[i], i == len(p.segments)-1
	if last && p.ending == script {
		if word := commandIn(name); called || word.force == logsOut && !strings.Contains(name, "-") { // how-to-logout.php is a title
			return word
		}
	}
	word := verbIn(name)
	if last && i > 0 && v.SignedIn && word.force <= perhaps && !isID(name) {
		if phrase := verbIn(p.segments[i-1] + name); phrase.force > perhaps && !phrase.hasObject {
			return phrase
		}
	}
	return word
}

func (v Visitor) inSegment(p *path, i int, q *query) force {
	last := i == len(p.segments)-1
	// A command is called with what it is to act on, as in delete.php?id=7.
	called := last && (q.hasID || p.ending == script && q.present)
	word := v.verbAt(p, i, called)
	if word.force == none {
		return none
	}
	idBefore, idAfter := last && p.followsID(i), p.hasID(i+1)
	switch {
	case called:
	case p.isTitle(i) && (!idAfter || word.hasObject):
		return none
	case p.reference && (!v.SignedIn || word.hasObject || !idBefore && !idAfter):
		return none
	case p.ending == document && !v.SignedIn && !idBefore:
		return none
	}
	if i > 0 && carts.has(p.segments[i-1]) && word.force <= destroys {
		return buys
	}
	acts := false
	switch word.force {
	case tool:
		acts = true
	case logsOut, logsIn, buys:
		acts = last || idAfter || v.SignedIn && word.force == logsOut
	case destroys, edits:
		acts = called || idBefore || idAfter || last && (v.SignedIn || i >= 2 && !word.hasObject) || v.SignedIn && i == len(p.segments)-2
	case changes:
		acts = called || idBefore || v.SignedIn && (last || idAfter)
	case perhaps:
		acts = v.SignedIn && (idBefore || word.hasObject && (idAfter || last && (called || p.ending == script)))
	}
	if !acts {
		return none
	}
	return word.force
}
