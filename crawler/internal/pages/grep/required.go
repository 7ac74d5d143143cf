package grep

import (
	"bytes"
	"math"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	maxClass   = 32  // characters of a class that are spelled out
	maxNeedles = 128 // for an expression
	maxWindow  = 16  // pieces that make up a needle
	maxPieces  = 256 // of an expression that are considered
)

// A piece is the strings that a part of an expression can match. It is nil, a gap, if they are
// too many. An expression becomes a list of pieces, in which each stretch without a gap is sure
// to occur in every match.
type piece []string

// requiredBy returns the rarest strings of which every match holds one, or none if it knows none.
// Sufficient says that the strings are themselves matches.
func requiredBy(re *syntax.Regexp) (required needles, sufficient bool) {
	required.folded = foldsCase(re)
	pieces := required.pieces(re.Simplify())
	if all := joinAll(pieces); len(all) > 0 && len(all) <= 8 && !slices.Contains(all, "") && !required.folded && !asserts(re) {
		return needles{texts: all}, true
	}
	required.texts = rarest(pieces)
	return required, false
}

// asserts reports whether re asks about a position, as ^ and \b do.
func asserts(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return true
	}
	return slices.ContainsFunc(re.Sub, asserts)
}

func foldsCase(re *syntax.Regexp) bool {
	return re.Flags&syntax.FoldCase != 0 || slices.ContainsFunc(re.Sub, foldsCase)
}

func (n needles) pieces(re *syntax.Regexp) (pieces []piece) {
	gap := []piece{nil}
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText,
		syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if re.Flags&syntax.FoldCase != 0 {
				pieces = append(pieces, n.oneOf(casesOf(r)))
			} else {
				pieces = append(pieces, n.oneOf([]rune{r}))
			}
		}
	case syntax.OpCharClass:
		var class []rune
		for bounds := range slices.Chunk(re.Rune, 2) {
			for r := bounds[0]; r <= bounds[1]; r++ {
				class = append(class, r)
				if len(class) > maxClass {
					return gap
				}
			}
		}
		pieces = []piece{n.oneOf(class)}
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			pieces = append(pieces, n.pieces(sub)...)
			if len(pieces) > maxPieces {
				break
			}
		}
	case syntax.OpPlus: // the first repeat joins what comes before, and the last what follows
		once := n.pieces(re.Sub[0])
		pieces = slices.Concat(once, gap, once)
	case syntax.OpQuest:
		pieces = n.either([][]piece{n.pieces(re.Sub[0]), {}})
	case syntax.OpAlternate:
		var branches [][]piece
		for _, sub := range re.Sub {
			branches = append(branches, n.pieces(sub))
		}
		pieces = n.either(branches)
	default:
		return gap
	}
	if len(pieces) > maxPieces {
		return append(pieces[:maxPieces], nil)
	}
	return pieces
}

func (n needles) oneOf(runes []rune) (p piece) {
	for _, r := range runes {
		if r == utf8.RuneError || r == '\n' || r == '\r' || !utf8.ValidRune(r) { // the first also matches any invalid byte
			return nil
		}
		if n.folded {
			r = foldRune(r)
		}
		p = append(p, string(r))
	}
	return distinct(p)
}

// either returns the pieces of a choice among branches.
func (n needles) either(branches [][]piece) []piece {
	var whole, parts piece
	exact := true
	for _, branch := range branches {
		all := joinAll(branch)
		whole, exact = append(whole, all...), exact && all != nil
	}
	if exact && len(whole) <= maxClass {
		return []piece{distinct(whole)}
	}
	for _, branch := range branches {
		part := rarest(branch)
		if part == nil {
			return []piece{nil}
		}
		parts = append(parts, part...)
	}
	return []piece{nil, distinct(parts), nil}
}

// join returns each string of a followed by each of b, or a gap.
func join(a, b piece) (joined piece) {
	if len(a)*len(b) > maxNeedles {
		return nil
	}
	for _, first := range a {
		for _, second := range b {
			joined = append(joined, first+second)
		}
	}
	return joined
}

func joinAll(pieces []piece) piece {
	all := piece{""}
	for _, p := range pieces {
		all = join(all, p)
	}
	return all
}

// rarest returns the strings of the stretch of pieces that is cheapest to look for.
func rarest(pieces []piece) (best piece) {
	least := math.Inf(1)
	for start, texts := range pieces {
		for end := start + 1; texts != nil; end++ {
			if cost := costOf(texts); cost < least && !slices.Contains(texts, "") {
				best, least = texts, cost
			}
			if end == len(pieces) || end-start == maxWindow {
				break
			}
			texts = join(texts, pieces[end])
		}
	}
	return best
}

// costOf estimates how often texts occur for each byte of a page. It adds a little for each text.
func costOf(texts piece) (cost float64) {
	for _, s := range texts {
		chance := 1.0
		for _, c := range []byte(s) {
			chance *= math.Sqrt(frequency(c)) // neighbouring letters are far from independent
		}
		cost += chance + 1e-5
	}
	return cost
}

// frequency guesses the share of a page's bytes that are c. A bad guess only costs time.
func frequency(c byte) float64 {
	const commonFirst = ` etasnirolc<>"pd/=hmfu-.g0b1_y2vw,k:3x54#()6897;&'`
	if rank := bytes.IndexByte([]byte(commonFirst), c); rank >= 0 {
		return 0.08 * math.Pow(0.92, float64(rank))
	}
	if c >= 0xC0 { // a script has few lead bytes
		return 0.03
	}
	return 0.001
}
