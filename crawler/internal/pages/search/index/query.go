package index

import (
	"regexp"
	"slices"
	"strings"

	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/pages/search/words"
	"crawler/scheduler/weburl"
)

// What a query has past these limits is left out.
const maxWords, maxTerms = 24, 128

// Query is what a user asks for.
type Query struct {
	words    []word
	stops    []word // left out of words, as the query has better ones
	pairs    [][]string
	excluded [][]string
	name     string

	sites, otherSites []site // site: and -site:
}

// word is what stands between spaces or in quotes. A page has it if it has its terms one after another.
type word struct {
	terms    []string
	required bool // it was quoted
	// unspaced says that it is in a script with no spaces, so that it may well be several words.
	// A page that has any two of its characters together matches, though it lacks the word.
	unspaced bool
	isStop   bool
}

// site is a domain, or with a prefix only a part of one host.
type site struct{ host, prefix string }

func (s site) has(u weburl.URL) bool {
	if s.prefix != "" {
		_, address, _ := strings.Cut(string(u), "://")
		return strings.HasPrefix(address, s.prefix)
	}
	return u.Host() == s.host || strings.HasSuffix(u.Host(), "."+s.host)
}

// A clause is a phrase in quotes, which need not be closed, or what stands between spaces. Either may follow a minus.
var (
	clauses = regexp.MustCompile(`(-?)(?:["“”„]([^"“”„]*)["“”„]?|([^\s\p{Z}"“”„]+))`)
	scheme  = regexp.MustCompile(`(?i)^https?://`)
)

// Parse reads a query. Any text is one.
func Parse(text string) *Query {
	q := parse(text, true)
	if len(q.words)+len(q.sites) == 0 { // as in -Wall
		return parse(text, false)
	}
	return q
}

func parse(text string, minusExcludes bool) *Query {
	q, room := new(Query), maxTerms
	var splitter words.Splitter
	var typed []string
	for _, clause := range clauses.FindAllStringSubmatch(text, maxTerms) {
		quoted, bare := clause[2], clause[3]
		excludes := minusExcludes && clause[1] != "" && !strings.HasPrefix(bare, "-")
		if q.addSite(bare, clause[1] != "") {
			continue
		}
		var tokens []words.Token
		content := quoted + scheme.ReplaceAllString(bare, "")
		for token := range splitter.Split(content) {
			if len(tokens) == room {
				break
			}
			tokens = append(tokens, token)
		}
		room -= len(tokens)
		switch {
		case len(tokens) == 0:
		case excludes:
			q.excluded = append(q.excluded, termsOf(tokens))
		case quoted != "":
			q.words, typed = append(q.words, word{terms: termsOf(tokens), required: true}), append(typed, content)
		default:
			q.words, typed = append(q.words, wordsOf(content, tokens)...), append(typed, content)
		}
	}
	q.name = nameOf(strings.Join(typed, " "))
	q.arrange()
	return q
}

func (q *Query) addSite(clause string, excludes bool) bool {
	const operator = "site:"
	if len(clause) <= len(operator) || !strings.EqualFold(clause[:len(operator)], operator) {
		return false
	}
	seed, err := seeds.Parse(strings.TrimLeft(clause[len(operator):], "*."))
	if err != nil {
		return false
	}
	s := site{host: seed.URL.Host()}
	if _, address, _ := strings.Cut(string(seed.URL), "://"); address != s.host+"/" {
		s.prefix = address
	}
	if excludes {
		q.otherSites = append(q.otherSites, s)
	} else {
		q.sites = append(q.sites, s)
	}
	return true
}

func termsOf(tokens []words.Token) (terms []string) {
	for _, t := range tokens {
		terms = append(terms, t.Term)
	}
	return terms
}

// wordsOf parts a clause where its script changes or has a pause. So pg_hba.conf is one word, and Debian系统 is two.
func wordsOf(clause string, tokens []words.Token) (found []word) {
	for len(tokens) > 0 {
		first, n := tokens[0], 1
		for n < len(tokens) && tokens[n].Kind == first.Kind {
			n++
		}
		if first.Kind != words.Pause {
			found = append(found, word{terms: termsOf(tokens[:n]), unspaced: first.Kind == words.Character,
				isStop: n == 1 && words.IsStop(clause[first.Start:first.End])})
		}
		tokens = tokens[n:]
	}
	return found
}

// arrange notes which words stand side by side, sets the stop words aside, and keeps each word once.
func (q *Query) arrange() {
	typed := q.words
	onlyStops := !slices.ContainsFunc(typed, func(w word) bool { return !w.isStop })
	q.words = nil
	for i, w := range typed {
		same := slices.IndexFunc(q.words, func(other word) bool { return slices.Equal(w.terms, other.terms) })
		switch {
		case w.isStop && !onlyStops:
			q.stops = append(q.stops, w)
			continue
		case same >= 0:
			q.words[same].required = q.words[same].required || w.required
		case len(q.words) == maxWords:
			return
		default:
			q.words = append(q.words, w)
		}
		if i > 0 && (onlyStops || !typed[i-1].isStop) {
			q.pairs = append(q.pairs, []string{typed[i-1].terms[len(typed[i-1].terms)-1], w.terms[0]})
		}
	}
}

// terms lists each term that has a bearing on scores, in an order that depends only on the query.
func (q *Query) terms() (all []string) {
	for _, w := range slices.Concat(q.words, q.stops) {
		all = append(all, w.terms...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// inSites applies site: and -site: to a URL.
func (q *Query) inSites(u weburl.URL) bool {
	has := func(s site) bool { return s.has(u) }
	return (len(q.sites) == 0 || slices.ContainsFunc(q.sites, has)) && !slices.ContainsFunc(q.otherSites, has)
}
