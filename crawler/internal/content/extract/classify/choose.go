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

// Drop is like the function [Drop], with another model.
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

// clutter is what the rules of structure leave to the model.
const clutter = inNav | inWayfinding | inMenu | inShare | inRelated | inPopup | inAdvert | inByline | inAside | inSidebar | inForm | inComment | inBottom | hidden

// choose returns the blocks that the model takes for content, made whole.
func (p *Page) choose(m *Model) []bool {
	framed, words := p.where(func(i int) bool { return p.within(i, inMain) && !p.isFrame(i) })
	if words == 0 {
		framed, words = p.where(func(i int) bool { return !p.isFrame(i) })
	}
	if words == 0 { // a page of nothing but navigation is about that
		framed, words = p.where(func(int) bool { return true })
	}
	if words == p.sums[len(p.blocks)].words && words <= fewWords/2 || len(p.blocks) > maxJudged {
		return framed
	}
	chances := m.judge(p)
	least := p.threshold(chances)
	kept, _ := p.where(func(i int) bool { return chances[i] >= least })
	plain := func(i int) bool { return framed[i] && !p.within(i, clutter&^(hidden|inByline|inForm)) }
	_, words = p.where(plain)
	if words > 0 && words <= fewWords && len(p.words) < 5*fewWords {
		kept, _ = p.where(func(i int) bool {
			return plain(i) || chances[i] > 0.5 && framed[i] && !p.within(i, inSidebar|inRelated|inPopup) || chances[i] > 0.9
		})
		return kept
	}
	p.fillCore(kept, chances)
	p.fillGaps(kept, chances)
	p.dropRepeats(kept)
	return kept
}

// keptBefore returns for each block how many words are kept before it, and then all that are.
func (p *Page) keptBefore(kept []bool) []int32 {
	before := make([]int32, len(kept)+1)
	for i, keep := range kept {
		before[i+1] = before[i]
		if keep {
			before[i+1] += p.blocks[i].words
		}
	}
	return before
}

// fillCore gives the benefit of the doubt to the blocks within an article or a manual's page, which
// is the least element that holds nearly all that is kept.
func (p *Page) fillCore(kept []bool, chances []float32) {
	before, core := p.keptBefore(kept), &p.boxes[0]
	all := before[len(kept)]
	for i := range p.boxes {
		b := &p.boxes[i]
		if 10*(before[b.to]-before[b.from]) > 9*all {
			core = b
		}
	}
	isManual := p.isDocumentation()
	if !isManual && 10*all < 8*p.between(core.from, core.to).words {
		return
	}
	for i := core.from; i < core.to; i++ {
		foreign := p.boxes[p.blocks[i].owner].kinds &^ core.kinds
		switch {
		case isManual:
			kept[i] = kept[i] || !p.isFrame(i) && (foreign&clutter == 0 || chances[i] > 0.1)
		case before[i] > before[core.from] && before[i+1] < before[core.to]:
			kept[i] = kept[i] || foreign&clutter == 0 && chances[i] > 0.25
		}
	}
}

// dropRepeats drops the second copy of a passage, as pages have one for each size of screen.
func (p *Page) dropRepeats(kept []bool) {
	const leastBlocks, leastWords = 3, 60
	firsts := make(map[uint32]int, len(kept))
	for i := 0; i < len(kept); i++ {
		if !kept[i] {
			continue
		}
		first, repeats := firsts[p.blocks[i].hash]
		if !repeats {
			firsts[p.blocks[i].hash] = i
			continue
		}
		n := 0
		for i+n < len(kept) && first+n < i && p.blocks[i+n].hash == p.blocks[first+n].hash && kept[i+n] == kept[first+n] && p.blocks[i+n].tag != atom.Pre {
			n++
		}
		// Within one element, or in tabs, a passage is repeated on purpose.
		if n >= leastBlocks && p.between(i, i+n).words >= leastWords && p.boxes[p.around(i)].from > first && !p.within(i, inDetails|inQuote) {
			clear(kept[i : i+n])
		}
		i += max(n-1, 0)
	}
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
	before := p.keptBefore(kept)
	for i := len(kept) - 1; i >= 0; i-- {
		b := &p.blocks[i]
		if kept[i] {
			// "Related posts" goes with its posts.
			headsNothing := b.level > 0 && b.linked == 0 && (i+1 == len(kept) || !kept[i+1])
			kept[i] = !headsNothing || !p.within(i, inSidebar|inRelated|inAside)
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
			introduces := b.last == ':' && i+1 < flow.to && kept[i+1]
			kept[i] = introduces || inProse && above > 0 && (below > 0 && (b.tag != atom.P || chances[i] > 0.1) || b.tag != atom.P && b.linked == 0)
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
	for i := range len(kept) - 1 {
		if p.boxes[max(p.boxes[p.blocks[i].owner].parent, 0)].node.Label {
			kept[i] = kept[i+1]
		}
	}
	before := p.keptBefore(kept)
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
		beside := follows || precedes || p.boxes[l.box].kinds&inFigure != 0
		if l.node.Tag == atom.Hr {
			beside = next > 0 && next < len(kept) && kept[next-1] && kept[next]
		}
		inContent := follows && precedes || mostly && beside
		l.node.Dropped = framing || !inContent
	}
}

func (p *Page) dropFrame() {
	kept, words := p.where(func(i int) bool {
		isFooter := p.within(i, inBottom) && !p.within(i, inMain|inArticle|inText|inProduct|inPost)
		return !p.isFrame(i) && !isFooter || i == p.headline || p.blocks[i].prices > 0
	})
	if words > 0 {
		p.apply(kept)
	}
}
