// Package classify tells a page's main content from what surrounds it.
//
// A page is cut into blocks: paragraphs, headings, list items, code blocks and whole tables. A model
// gives each block the chance that it is content, and rules of structure then make a whole of the
// likely ones. scripts/maintext.sh trains the model, which is why the features are exported.
package classify

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/view"
)

// Hints is what a page says about itself outside its body.
type Hints struct {
	Host, Path         string // of its canonical address
	Title, Description string
	Types              string // by Open Graph and JSON-LD
	Generator          string
}

// Page is a view, cut into blocks.
type Page struct {
	hints    Hints
	blocks   []block
	boxes    []box    // parents first
	leaves   []leaf   // in the page's order
	words    []uint32 // the hash of each word of the page
	names    []uint32 // the hash of each part of a class name, id or role
	sums     []counts // of the blocks before each block, and of all
	headline int      // the block, or -1
}

// counts is how much a block holds, or several.
type counts struct {
	words, linked, links, stops, images, prices int32
	prose                                       int32 // words in blocks that read as sentences
}

// block is a stretch of words that no other block interrupts.
type block struct {
	counts
	first                                     int // of its words
	owner                                     int // the least box that holds all its words
	tag                                       atom.Atom
	level                                     int32 // of the heading that it is
	letters, commas, digits, capitals         int32
	bold, italic, pressed, jumping, elsewhere int32 // words in such elements and links
	last                                      rune
	inner                                     kind // of the inline elements within it
	hash                                      uint32
}

// box is an element, with the blocks, words and names that it holds as half-open ranges.
type box struct {
	node               *view.Node
	parent             int
	wider              int // the nearest box above that has more blocks
	from, to           int
	firstWord, endWord int
	firstName, endName int
	own, kinds         kind   // by its own names; with those of the boxes above
	shape              uint32 // its tag and first class
}

// leaf is a text, an image or the like, or a whole table.
type leaf struct {
	node  *view.Node
	box   int32
	block int32 // -1 in a stretch with no words
}

// New cuts a view into blocks.
func New(root *view.Node, hints Hints) *Page {
	p := new(Page)
	p.cut(root, hints)
	return p
}

// pages keeps the memory of pages that are done with, which would be a third of all that a page costs.
var pages = sync.Pool{New: func() any { return new(Page) }}

// Drop marks what is no part of a view's main content as dropped.
func Drop(root *view.Node, hints Hints) { with(root, hints, func(p *Page) { p.Drop(Shipped()) }) }

// DropFrame drops only what says of itself that it is navigation, or the site's header, footer or
// sidebar. It keeps every price.
func DropFrame(root *view.Node, hints Hints) { with(root, hints, (*Page).dropFrame) }

func with(root *view.Node, hints Hints, work func(*Page)) {
	p := pages.Get().(*Page)
	p.cut(root, hints)
	work(p)
	if len(p.leaves)+len(p.boxes)+len(p.words) < 1<<17 {
		clear(p.boxes) // or they would keep the view alive
		clear(p.leaves)
		pages.Put(p)
	}
}

func (p *Page) cut(root *view.Node, hints Hints) {
	*p = Page{hints: hints, blocks: p.blocks[:0], boxes: p.boxes[:0], leaves: p.leaves[:0], words: p.words[:0], names: p.names[:0]}
	c := cutter{Page: p}
	c.element(root, setting{box: -1})
	c.endBlock()
	p.sums = make([]counts, len(p.blocks)+1)
	for i := range p.blocks {
		b, s := &p.blocks[i], p.sums[i]
		for p.boxes[b.owner].endWord < b.first+int(b.words) {
			b.owner = p.boxes[b.owner].parent
		}
		if b.words >= 10 && b.stops+b.commas > 0 && 2*b.linked < b.words {
			b.prose = b.words - b.linked
		}
		p.sums[i+1] = counts{s.words + b.words, s.linked + b.linked, s.links + b.links, s.stops + b.stops, s.images + b.images, s.prices + b.prices, s.prose + b.prose}
	}
	for i := 1; i < len(p.boxes); i++ {
		b := &p.boxes[i]
		parent := &p.boxes[b.parent]
		b.wider = b.parent
		if parent.to-parent.from == b.to-b.from {
			b.wider = parent.wider
		}
		// The class of a wrapper, such as "has-sidebar", says nothing of what it holds.
		if 10*(b.endWord-b.firstWord) > 9*len(p.words) {
			b.own &= inMain | inArticle | inManual | inText
		}
		b.kinds = parent.kinds | b.own
	}
	p.headline = p.findHeadline()
}

// Len returns the number of blocks.
func (p *Page) Len() int { return len(p.blocks) }

// Texts returns the text of each block.
func (p *Page) Texts() []string {
	texts := make([]string, len(p.blocks))
	for _, l := range p.leaves {
		switch {
		case l.block < 0:
		case l.node.Tag == 0:
			texts[l.block] += l.node.Text
		default:
			texts[l.block] += " " + view.Text(l.node) + " "
		}
	}
	return texts
}

// between returns the counts of a range of blocks.
func (p *Page) between(from, to int) counts {
	a, b := &p.sums[from], &p.sums[to]
	return counts{b.words - a.words, b.linked - a.linked, b.links - a.links, b.stops - a.stops, b.images - a.images, b.prices - a.prices, b.prose - a.prose}
}

func (p *Page) wordsOf(b *block) []uint32 { return p.words[b.first : b.first+int(b.words)] }

// isAbout reports whether the page's types or address hold one of some words.
func (p *Page) isAbout(words ...string) bool {
	said := strings.ToLower(p.hints.Types + " //" + p.hints.Host + p.hints.Path)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
}

func (p *Page) isDocumentation() bool {
	return p.isAbout("techarticle", "apireference", "//docs.", "//doc.", "//developer", "//wiki.", "/docs/", "/doc/", "/documentation/", "/manual/", "/reference/", "/handbook/")
}

// findHeadline returns the heading that is most like the title, with an h1 preferred.
func (p *Page) findHeadline() int {
	title := wordSetOf(p.hints.Title)
	headline, best := -1, float32(0.5)
	for i := range p.blocks {
		b := &p.blocks[i]
		if b.level == 0 {
			continue
		}
		shared := title.count(p.wordsOf(b))
		score := ratio(shared, b.words) * (0.4 + min(1, ratio(shared, title.size)))
		if b.level == 1 {
			score += 0.6
		}
		if p.boxes[b.owner].kinds&(inNav|inFooter|inPopup|inLogo|hidden) != 0 {
			score -= 0.55
		}
		if score > best {
			headline, best = i, score
		}
	}
	return headline
}

// wordSet holds the words of a short text, and a few others by chance.
type wordSet struct {
	bits [64]uint64
	size int32
}

func wordSetOf(text string) *wordSet {
	c := cutter{Page: &Page{}}
	c.count(text)
	set := &wordSet{size: int32(len(c.words))}
	for _, word := range c.words {
		set.bits[word>>26] |= 1 << (word >> 20 & 63)
	}
	return set
}

func (s *wordSet) count(words []uint32) (n int32) {
	for _, word := range words {
		n += int32(s.bits[word>>26] >> (word >> 20 & 63) & 1)
	}
	return n
}

// cutter walks a view.
type cutter struct {
	*Page
	open      block
	firstLeaf int // of the open block
	images    int32
}

// setting is what a node stands within.
type setting struct {
	box                                               int
	tag                                               atom.Atom
	level                                             int32
	linked, bold, italic, pressed, jumping, elsewhere bool
	table                                             bool
}

func (c *cutter) endBlock() {
	if c.open.words > 0 {
		for i := c.firstLeaf; i < len(c.leaves); i++ {
			c.leaves[i].block = int32(len(c.blocks))
		}
		c.open.images, c.images = c.images, 0
		c.blocks = append(c.blocks, c.open)
	}
	c.open, c.firstLeaf = block{first: len(c.words)}, len(c.leaves)
}

func (c *cutter) element(n *view.Node, in setting) {
	isBlock := !in.table && (view.Separator(n.Tag) != 0 && n.Tag != atom.Br || n.Display)
	if isBlock {
		c.endBlock()
		if n.Tag != atom.Div || in.tag == 0 {
			in.tag = n.Tag
		}
		in.level = max(in.level, int32(n.Level()))
	}
	hasBox := !in.table && (n.First != nil || isBlock || in.box < 0)
	if hasBox {
		c.boxes = append(c.boxes, box{node: n, parent: in.box, from: len(c.blocks), firstWord: len(c.words)})
		in.box = len(c.boxes) - 1
		c.name(&c.boxes[in.box])
		if !isBlock {
			c.open.inner |= c.boxes[in.box].own
		}
	}
	if !in.table && (n.First == nil || n.Tag == atom.Table) {
		c.leaves = append(c.leaves, leaf{n, int32(in.box), -1})
	}
	switch n.Tag {
	case atom.A:
		href := n.Attribute("href")
		in.linked, in.jumping = href != "", strings.HasPrefix(href, "#")
		in.elsewhere = strings.HasPrefix(href, "http") && !strings.Contains(href, c.hints.Host)
		c.open.links++
	case atom.Strong:
		in.bold = true
	case atom.Em:
		in.italic = true
	case atom.Button, atom.Label:
		in.pressed = true
	case atom.Table:
		in.table = true
	case atom.Img:
		c.images++
	case atom.Pre, atom.Math:
		c.text(n.Text, &in)
	}
	for child := n.First; child != nil; child = child.Next {
		if child.Tag != 0 {
			c.element(child, in)
			continue
		}
		if !in.table {
			c.leaves = append(c.leaves, leaf{child, int32(in.box), -1})
		}
		c.text(child.Text, &in)
	}
	if isBlock {
		c.endBlock()
	}
	if hasBox {
		b := &c.boxes[in.box]
		b.to, b.endWord = len(c.blocks), len(c.words)
		if c.open.words > 0 {
			b.to++
		}
	}
}

func (c *cutter) text(s string, in *setting) {
	b, words := &c.open, c.count(s)
	if words == 0 {
		return
	}
	if b.words == 0 {
		b.owner, b.tag, b.level = in.box, in.tag, in.level
	}
	b.words += words
	add := func(count *int32, within bool) {
		if within {
			*count += words
		}
	}
	add(&b.linked, in.linked)
	add(&b.bold, in.bold)
	add(&b.italic, in.italic)
	add(&b.pressed, in.pressed)
	add(&b.jumping, in.jumping)
	add(&b.elsewhere, in.elsewhere)
}

// mix adds a character to a hash.
func mix(hash, c uint32) uint32 { return (hash ^ hash>>15 + c) * 2654435761 }

// count notes the words and signs of a text, and returns how many words it has. In scripts that
// have no spaces, two characters count as a word.
func (c *cutter) count(s string) int32 {
	b, before := &c.open, len(c.words)
	hash, length := uint32(0), 0
	endWord := func() {
		if length > 0 {
			c.words, b.hash = append(c.words, hash), mix(b.hash, hash)
			b.letters += int32(length)
			hash, length = 0, 0
		}
	}
	for _, r := range s {
		switch {
		case 'a' <= r && r <= 'z':
		case r <= ' ' || r == '\u00a0':
			endWord()
			continue
		case 'A' <= r && r <= 'Z':
			r += 'a' - 'A'
			if length == 0 {
				b.capitals++
			}
		case '0' <= r && r <= '9':
			b.digits++
			b.hash = mix(b.hash, uint32(r))
			r = '0' // all numbers of a length are one word
		case r < utf8.RuneSelf || !unicode.In(r, unicode.L, unicode.M, unicode.N):
			endWord()
			b.last = r
			switch r {
			case '.', '!', '?', '。', '！', '？', '।', '؟':
				b.stops++
				b.last = '.'
			case ',', ';', '，', '、', '；', '،':
				b.commas++
			case '$', '€', '£', '¥', '₹', '￥':
				b.prices++
			}
			continue
		case r >= 0x2e80 && r < 0xac00 || r >= 0xe00 && r < 0xf00:
			if length >= 5 {
				endWord()
			}
			length += 2
		}
		hash, length, b.last = mix(hash, uint32(r)), length+1, 'a'
	}
	endWord()
	return int32(len(c.words) - before)
}
