package classify

import (
	"strings"

	"golang.org/x/net/html/atom"
)

const (
	// maxJudged bounds the model's memory. A page of more blocks keeps all but its frame.
	maxJudged = 20_000
	// fewWords is the size up to which a page is too small to have anything but a frame to lose.
	fewWords = 60
)

// Drop marks what is no part of the main content as dropped.
func (p *Page) Drop(m *Model) {
	if len(p.blocks) == 0 {
		return
	}
	kept := p.manual()
	if kept == nil {
		kept = p.choose(m)
	}
	if p.headline >= 0 {
		kept[p.headline] = true
	}
	p.apply(kept)
}

// isFrame reports whether a block says of itself that it surrounds the content.
func (p *Page) isFrame(i int) bool {
	kinds := p.boxes[p.blocks[i].owner].kinds
	return kinds&(inNav|inWayfinding) != 0 || kinds&(inHeader|inFooter|inAside) != 0 && kinds&(inMain|inArticle|inManual) == 0
}

// where returns which blocks pass a test, and how many words they have.
func (p *Page) where(test func(i int) bool) (passed []bool, words int32) {
	passed = make([]bool, len(p.blocks))
	for i := range passed {
		if test(i) {
			passed[i], words = true, words+p.blocks[i].words
		}
	}
	return passed, words
}

func (p *Page) within(i int, k kind) bool { return p.boxes[p.blocks[i].owner].kinds&k != 0 }

// manual returns the content of a page whose generator marks it, or nil. Such a page is taken at
// its word, since its lists of links and its short lines are content too.
func (p *Page) manual() []bool {
	generator := strings.ToLower(p.hints.Generator)
	by := func(names ...string) bool {
		for _, name := range names {
			if strings.Contains(generator, name) {
				return true
			}
		}
		return false
	}
	marks := []kind{inManual}
	if by("sphinx", "docutils", "mkdocs", "rustdoc", "javadoc", "mdbook", "antora", "pkgdown") {
		marks = append(marks, inMain)
	}
	for _, mark := range marks {
		kept, words := p.where(func(i int) bool { return p.within(i, mark) && !p.isFrame(i) })
		if words > 0 {
			return kept
		}
	}
	if by("docbook", "publican", "texinfo", "asciidoc", "pandoc") {
		kept, _ := p.where(func(i int) bool { return !p.isFrame(i) })
		return kept
	}
	return nil
}

// choose returns the blocks that the model takes for content, made whole.
func (p *Page) choose(m *Model) []bool {
	plain, words := p.where(func(i int) bool { return p.within(i, inMain) && !p.isFrame(i) })
	if words == 0 {
		plain, words = p.where(func(i int) bool { return !p.isFrame(i) })
	}
	if words == 0 { // a page of nothing but navigation is about that
		plain, words = p.where(func(int) bool { return true })
	}
	if words <= fewWords && len(p.words) < 5*fewWords || len(p.blocks) > maxJudged {
		return plain
	}
	chances := m.judge(p)
	least := p.threshold(chances)
	kept, _ := p.where(func(i int) bool { return chances[i] >= least })
	p.fillGaps(kept, chances)
	return kept
}

// threshold returns the least chance that a block must have for the expected F1 to be highest.
func (p *Page) threshold(chances []float32) float32 {
	const steps = 100
	var words, content [steps + 1]float32
	var all float32
	for i, chance := range chances {
		step, size := int(chance*steps), float32(p.blocks[i].words)
		words[step], content[step], all = words[step]+size, content[step]+chance*size, all+chance*size
	}
	var taken, right, best, least float32
	for step := steps; step >= 0; step-- {
		taken, right = taken+words[step], right+content[step]
		if ratio(right, taken+all) > best {
			best, least = ratio(right, taken+all), float32(step)/steps
		}
	}
	return least - 1e-6
}

// fillGaps keeps what a reader would miss between blocks that are kept.
func (p *Page) fillGaps(kept []bool, chances []float32) {
	const clutter = inNav | inWayfinding | inMenu | inShare | inRelated | inPopup | inAdvert | inByline | inAside | inForm | inComment | hidden
	before := make([]int32, len(kept)+1) // words kept before each block
	for i, keep := range kept {
		before[i+1] = before[i]
		if keep {
			before[i+1] += p.blocks[i].words
		}
	}
	for i := len(kept) - 1; i >= 0; i-- {
		b := &p.blocks[i]
		if kept[i] {
			continue
		}
		// flow is the element in which the block stands, alone or in a list or a quotation.
		flow := &p.boxes[p.around(i)]
		for flow.parent >= 0 && isListLike(flow.node.Tag) {
			flow = &p.boxes[flow.wider]
		}
		if p.boxes[b.owner].kinds&^flow.kinds&clutter != 0 {
			continue
		}
		above, below := before[i]-before[flow.from], before[flow.to]-before[i+1]
		inProse := 10*(above+below) >= 7*p.between(flow.from, flow.to).words
		switch {
		case b.tag == atom.Pre || b.tag == atom.Table:
			kept[i] = above+below > 0 || before[i] > 0 && before[i] < before[len(kept)] && !p.within(i, clutter) || b.tag == atom.Pre && !p.within(i, clutter|inFooter)
		case b.level > 0:
			kept[i] = i+1 < flow.to && kept[i+1] && (p.blocks[i+1].level == 0 || p.blocks[i+1].level > b.level) || inProse && above > 0 && below > 0
		case b.tag == atom.P || isListLike(b.tag):
			kept[i] = inProse && above > 0 && below > 0 && (b.tag != atom.P || chances[i] > 0.1)
		}
	}
}

func isListLike(tag atom.Atom) bool {
	switch tag {
	case atom.Ul, atom.Ol, atom.Li, atom.Dl, atom.Dt, atom.Dd, atom.Blockquote:
		return true
	}
	return false
}

// apply drops the leaves of the other blocks. An image or a rule goes with the words around it, and
// a tab's label with its tab.
func (p *Page) apply(kept []bool) {
	before := make([]int32, len(kept)+1)
	for i, keep := range kept {
		if i+1 < len(kept) && p.boxes[p.boxes[p.blocks[i].owner].parent].node.Label {
			keep, kept[i] = kept[i+1], kept[i+1]
		}
		before[i+1] = before[i]
		if keep {
			before[i+1] += p.blocks[i].words
		}
	}
	worded := make([]int32, len(p.boxes)) // for each box, the nearest with words other than a caption
	for i := 1; i < len(p.boxes); i++ {
		b := &p.boxes[i]
		worded[i] = int32(i)
		if b.endWord == b.firstWord || b.kinds&inFigure != 0 {
			worded[i] = worded[b.parent]
		}
	}
	next := 0 // block
	for _, l := range p.leaves {
		if l.block >= 0 {
			l.node.Dropped, next = !kept[l.block], int(l.block)+1
			continue
		}
		box := &p.boxes[worded[l.box]]
		follows, precedes := next > box.from && kept[next-1], next < box.to && kept[next]
		mostly := 2*(before[box.to]-before[box.from]) >= p.between(box.from, box.to).words
		framing := p.boxes[l.box].kinds&^box.kinds&(inNav|inWayfinding|inShare|inAdvert|inLogo|inFooter) != 0
		l.node.Dropped = framing || !(follows && precedes || mostly && l.node.Tag != atom.Hr && (follows || precedes || p.boxes[l.box].kinds&inFigure != 0))
	}
}

// DropFrame drops only what says of itself that it is navigation, or the site's header, footer or
// sidebar. It keeps every price.
func (p *Page) DropFrame() {
	kept, words := p.where(func(i int) bool {
		isFooter := p.within(i, inBottom) && !p.within(i, inMain|inArticle|inText|inProduct|inPost)
		return !p.isFrame(i) && !isFooter || i == p.headline || p.blocks[i].prices > 0
	})
	if words > 0 {
		p.apply(kept)
	}
}
