package classify

import (
	"math"

	"golang.org/x/net/html/atom"
)

// The first forest sees FirstFeatures columns of a matrix, and the second all.
const (
	FirstFeatures = 151
	AllFeatures   = 185
)

// long is the most words that a feature tells apart. The corpus cuts some long pages short, and the
// model must not learn to.
const long = 1024

// row writes the features of one block, each as one of [Bins] values.
type row struct {
	bytes      []byte
	at, stride int
}

func (r *row) put(bin int32) {
	r.bytes[r.at] = byte(min(max(bin, 0), Bins-1))
	r.at += r.stride
}

// count writes a number on a scale with four steps to each doubling.
func (r *row) count(n int32) { r.put(int32(math.Float32bits(float32(n+1))>>21) - 127<<2) }

// offset writes a number that may be negative, on a scale with two steps to each doubling.
func (r *row) offset(n int32) {
	steps := int32(math.Float32bits(float32(max(n, -n)+1))>>22) - 127<<1
	if n < 0 {
		steps = -steps
	}
	r.put(Bins/2 + steps)
}

func (r *row) share(s float32) { r.put(int32(s*(Bins-2) + 0.99)) }
func (r *row) odds(o float32)  { r.put(int32(Bins/2 + 0.5 + 7*o)) }

func (r *row) flag(set bool) {
	if set {
		r.bytes[r.at] = 1
	}
	r.at += r.stride
}

func ratio[N int | int32 | float32](part, whole N) float32 {
	if whole <= 0 {
		return 0
	}
	return float32(part) / float32(whole)
}

// standing is what a box passes on to the blocks in it.
type standing struct {
	sum, least, most float32 // of the name scores from the root down to it
	near             float32 // the same sum, fading with distance
	depth            int32
	twins            int32 // the most siblings of one shape that it or a near box above has
	large            int   // the nearest box with a tenth of the page's words
	paragraphs       int32 // prose in the blocks directly within it
}

func (p *Page) standings(names *Lexicon) []standing {
	all := make([]standing, len(p.boxes))
	var twins [1 << 12]int32
	slot := func(b *box) uint32 { return mix(b.shape, uint32(b.parent)) >> 20 }
	for i := range p.boxes {
		if p.boxes[i].endWord > p.boxes[i].firstWord {
			twins[slot(&p.boxes[i])]++
		}
	}
	for i := 1; i < len(p.boxes); i++ {
		b := &p.boxes[i]
		above, score := &all[b.parent], names.score(p.nameTerm(b))
		all[i] = standing{above.sum + score, min(above.least, score), max(above.most, score), 0.6*above.near + score, above.depth + 1, twins[slot(b)], above.large, 0}
		if b.wider != b.parent || b.to-b.from > 1 && all[i].twins == 1 && b.to-b.from < 20 {
			all[i].twins = max(all[i].twins, above.twins)
		}
		if 10*(b.endWord-b.firstWord) >= len(p.words) && b.to-b.from > 1 {
			all[i].large = i
		}
	}
	for i := range p.blocks {
		all[p.around(i)].paragraphs += p.blocks[i].prose
	}
	return all
}

// around returns the least box that holds a block and others too.
func (p *Page) around(block int) int {
	owner := p.blocks[block].owner
	if p.boxes[owner].to-p.boxes[owner].from > 1 {
		return owner
	}
	return p.boxes[owner].wider
}

// classes numbers the blocks so that those with equal keys have equal numbers.
func (p *Page) classes(key func(*block) uint32) (numbers []int32, count int) {
	known := make(map[uint32]int32, len(p.blocks))
	numbers = make([]int32, len(p.blocks))
	for i := range p.blocks {
		k := key(&p.blocks[i])
		number, found := known[k]
		if !found {
			number = int32(len(known))
			known[k] = number
		}
		numbers[i] = number
	}
	return numbers, len(known)
}

// template is equal for blocks that stand in elements of the same shapes, as the posts of a forum do.
func (p *Page) template(b *block) (hash uint32) {
	for i, at := 0, b.owner; i < 4 && at >= 0; i, at = i+1, p.boxes[at].parent {
		hash = mix(hash, p.boxes[at].shape)
	}
	return hash
}

// Features returns a matrix whose first columns say what each block is like, and where it stands.
func (p *Page) Features(names, words *Lexicon) Matrix {
	n := len(p.blocks)
	m := Matrix{Stride: (n + 7) &^ 7}
	m.Bytes = make([]byte, m.Stride*AllFeatures)
	standings, page := p.standings(names), p.sums[n]
	title, description := wordSetOf(p.hints.Title), wordSetOf(p.hints.Description)

	type tally struct{ blocks, words, prose, seen int32 }
	texts, textCount := p.classes(func(b *block) uint32 { return b.hash })
	templates, templateCount := p.classes(p.template)
	byText, byTemplate := make([]tally, textCount), make([]tally, templateCount)
	scores, scoreSums := make([]float32, n), make([]float32, n+1) // of the words; weighted by their number
	var posts, products, comments, inMains, inArticles, code int32
	for i := range p.blocks {
		b := &p.blocks[i]
		scores[i] = words.score(p.wordTerm(i))
		scoreSums[i+1] = scoreSums[i] + scores[i]*float32(b.words)
		byText[texts[i]].blocks++
		t := &byTemplate[templates[i]]
		t.blocks, t.words, t.prose = t.blocks+1, t.words+b.words, t.prose+b.prose
		add := func(count *int32, k kind) {
			if p.boxes[b.owner].kinds&k != 0 {
				*count += b.words
			}
		}
		add(&posts, inPost)
		add(&products, inProduct)
		add(&comments, inComment)
		add(&inMains, inMain)
		add(&inArticles, inArticle)
		if b.tag == atom.Pre {
			code++
		}
	}
	densest := 0
	for i := range standings {
		if standings[i].paragraphs > standings[densest].paragraphs {
			densest = i
		}
	}
	core, headline := &p.boxes[densest], max(p.headline, 0)
	kinship := p.kinship(headline)
	genres := [...]bool{
		p.isAbout("article", "blog", "/news/"), p.isAbout("product"), p.isAbout("forum", "qapage", "/thread", "topic", "/questions/", "//community."),
		p.isAbout("collection", "itemlist", "/categor"), p.isDocumentation(), p.hints.Path == "/",
	}

	heading, worstHeading := 0, float32(0)
	for i := range p.blocks {
		b, r := &p.blocks[i], row{m.Bytes, i, m.Stride}
		owner, s := &p.boxes[b.owner], &standings[b.owner]

		// The block itself.
		r.count(b.words)
		r.count(b.links)
		r.count(b.stops)
		r.count(b.images)
		r.count(b.prices)
		r.put(b.level)
		r.put(4 * b.letters / b.words)
		for _, part := range [...]int32{b.linked, b.commas, b.stops, b.capitals, b.bold, b.italic, b.pressed, b.jumping, b.elsewhere} {
			r.share(ratio(part, b.words))
		}
		r.share(ratio(b.digits, b.letters))
		for _, last := range [...]rune{'.', ':', '…', 'a'} {
			r.flag(b.last == last)
		}
		for _, tag := range [...]atom.Atom{atom.P, atom.Li, atom.Pre, atom.Table, atom.Figcaption} {
			r.flag(b.tag == tag)
		}
		r.odds(scores[i])
		r.share(ratio(title.count(p.wordsOf(b)), b.words))
		r.share(ratio(description.count(p.wordsOf(b)), max(b.words, description.size)))
		r.count(byText[texts[i]].blocks)
		r.count(byText[texts[i]].seen)
		byText[texts[i]].seen++

		// The elements around it.
		for k := range kindCount - 2 {
			r.flag(owner.kinds>>k&1 != 0)
		}
		r.flag(b.inner&inByline != 0)
		r.odds(s.sum / 2)
		r.odds(2 * s.least)
		r.odds(2 * s.most)
		r.odds(s.near)
		r.put(s.depth)
		r.count(s.twins)
		near := p.around(i)
		middle := p.boxes[near].wider
		for _, at := range [...]int{near, middle, p.boxes[middle].wider, standings[near].large} {
			box := &p.boxes[at]
			c := p.between(box.from, box.to)
			r.count(min(c.words, long))
			r.share(ratio(int(c.prices), box.to-box.from))
			r.count(c.words / int32(box.to-box.from))
			r.share(ratio(c.linked, c.words))
			r.share(ratio(c.prose, page.prose))
			r.share(ratio(i-box.from, box.to-box.from))
			r.share(ratio(int(c.images), box.to-box.from))
			r.odds(ratio(scoreSums[box.to]-scoreSums[box.from], float32(c.words)))
			r.count(standings[at].twins)
		}
		r.share(ratio(standings[near].paragraphs, standings[densest].paragraphs))
		t := &byTemplate[templates[i]]
		r.count(min(t.blocks, 30))
		r.count(t.words / t.blocks)
		r.share(ratio(t.prose, page.prose))
		r.count(min(t.seen, 20))
		t.seen++

		// Its place.
		r.share(ratio(i, n))
		r.share(ratio(p.sums[i].prose, page.prose))
		r.count(min(page.prose-p.sums[i+1].prose, long))
		r.offset(int32(min(i-headline, 60)))
		r.offset(min(p.sums[i].words-p.sums[headline].words, long))
		r.share(kinship[b.owner])
		r.offset(int32(i - min(max(i, core.from), core.to-1)))
		if b.level > 0 {
			heading = i
			if i > headline {
				worstHeading = min(worstHeading, scores[i])
			}
		}
		r.count(int32(i - heading))
		r.odds(scores[heading])
		r.odds(worstHeading)
		r.put(p.blocks[heading].level)
		r.share(ratio(p.blocks[heading].linked, p.blocks[heading].words))
		for _, j := range [...]int{max(i-1, 0), min(i+1, n-1)} {
			other := &p.blocks[j]
			r.count(other.words)
			r.share(ratio(other.linked, other.words))
			r.odds(scores[j])
			r.put(other.level)
		}
		for _, c := range [...]counts{p.between(max(i-5, 0), i), p.between(i+1, min(i+6, n))} {
			r.count(c.prose)
			r.share(ratio(c.linked, c.words))
			r.count(c.prices)
		}

		// The page, in coarse steps so that the trees cannot tell single pages apart.
		r.put(int32(math.Float32bits(float32(min(page.prose, long)+1))>>23) - 127)
		r.put(int32(6 * ratio(page.prose, page.words)))
		r.put(int32(5 * ratio(standings[densest].paragraphs, page.prose)))
		for _, part := range [...]int32{posts, products, comments, inMains, inArticles} {
			r.put(int32(4*ratio(part, page.words) + 0.9))
		}
		r.put(min(page.prices/8, 3))
		r.flag(code > 0)
		for _, genre := range genres {
			r.flag(genre)
		}
		r.flag(p.headline < 0)
	}
	return m
}

// kinship returns for each box the share of the page's words in the least box that holds both it and
// a block.
func (p *Page) kinship(block int) []float32 {
	shares := make([]float32, len(p.boxes))
	for i := range p.boxes {
		b := &p.boxes[i]
		if i == 0 || b.from <= block && block < b.to {
			shares[i] = ratio(b.endWord-b.firstWord, len(p.words))
		} else {
			shares[i] = shares[b.parent]
		}
	}
	return shares
}

// AddContext fills the rest of a matrix with what the first forest made of the blocks around each.
func (p *Page) AddContext(m Matrix, chances []float32) {
	n := len(p.blocks)
	templates, templateCount := p.classes(p.template)
	type tally struct{ content, words float32 }
	byTemplate := make([]tally, templateCount)
	content := make([]float32, n+1) // the words of content to expect before each block
	var topics [1 << 13]float32     // the same, for each word
	for i := range p.blocks {
		b, t := &p.blocks[i], &byTemplate[templates[i]]
		content[i+1] = content[i] + chances[i]*float32(b.words)
		t.content, t.words = t.content+chances[i]*float32(b.words), t.words+float32(b.words)
		for _, word := range p.wordsOf(b) {
			topics[word>>19] += chances[i]
		}
	}
	mean := func(from, to int) float32 {
		return ratio(content[to]-content[from], float32(p.sums[to].words-p.sums[from].words))
	}
	gain := func(from, to int) float32 {
		return content[to] - content[from] - float32(p.sums[to].words-p.sums[from].words)/2
	}
	// The box and the range of blocks that would be best to take whole.
	best, first, end := &p.boxes[0], 0, 1
	for i := range p.boxes {
		b := &p.boxes[i]
		if b.to > b.from && gain(b.from, b.to) >= gain(best.from, best.to) {
			best = b
		}
	}
	for i, start := 0, 0; i < n; i++ {
		if gain(start, i) < 0 {
			start = i
		}
		if gain(start, i+1) > gain(first, end) {
			first, end = start, i+1
		}
	}
	heading, sectionEnd := 0, 0
	for i := range p.blocks {
		b, r := &p.blocks[i], row{m.Bytes, i + FirstFeatures*m.Stride, m.Stride}
		words := float32(b.words)
		own := chances[i] * words
		if i == sectionEnd {
			heading, sectionEnd = i, i+1
			for sectionEnd < n && p.blocks[sectionEnd].level == 0 {
				sectionEnd++
			}
		}
		for _, j := range [...]int{i, i - 1, i + 1, i - 2, i + 2, heading, sectionEnd} {
			r.share(chances[min(max(j, 0), n-1)])
		}
		for _, reach := range [...]int{4, 15} {
			before, after := mean(max(i-reach, 0), i), mean(i+1, min(i+1+reach, n))
			r.share(before)
			r.share(after)
			r.share(min(before, after))
		}
		r.share(mean(heading, sectionEnd))
		near := p.around(i)
		middle := p.boxes[near].wider
		far := p.boxes[middle].wider
		for _, at := range [...]int{near, middle, far, p.boxes[far].wider} {
			box := &p.boxes[at]
			within := content[box.to] - content[box.from]
			r.share(ratio(within-own, float32(p.sums[box.to].words-p.sums[box.from].words)-words))
			r.share(ratio(within, content[n]))
		}
		t := byTemplate[templates[i]]
		r.share(ratio(t.content, t.words))
		r.share(ratio(t.content, content[n]))
		r.share(ratio(content[i], content[n]))
		r.count(min(int32(content[i]), long))
		r.count(min(int32(content[n]-content[i+1]), long))
		r.count(min(int32(content[n]), long) &^ 63)
		r.offset(int32(i - min(max(i, best.from), best.to-1)))
		r.offset(int32(i - min(max(i, first), end-1)))
		r.put(int32(10 * mean(best.from, best.to)))
		r.put(int32(10 * ratio(content[best.to]-content[best.from], content[n])))
		var shared, rare float32
		for _, word := range p.wordsOf(b) {
			elsewhere := topics[word>>19] - chances[i]
			shared += min(elsewhere, 1)
			if elsewhere < 0.005*content[n]+2 {
				rare += min(elsewhere, 1)
			}
		}
		r.share(shared / words)
		r.share(rare / words)
	}
}
