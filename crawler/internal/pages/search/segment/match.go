package segment

import "slices"

// Matcher finds phrases. It keeps its memory from one call to the next, and is not safe for
// concurrent use. The zero value is ready.
type Matcher struct {
	terms   terms
	lists   [][]byte
	cursors []cursor
	starts  []int
}

// Match calls found, in order, for each document that has the terms one after another, with how often it does.
// It looks only at the documents that are true in among, unless that is nil.
func (m *Matcher) Match(s *Segment, phrase []string, among []bool, found func(doc, count int)) error {
	if among != nil && !slices.Contains(among[:s.Len()], true) {
		return nil
	}
	present, err := m.open(s, phrase)
	if !present || err != nil {
		return err
	}
	if len(phrase) == 1 {
		for c := m.cursors[0]; c.next(); {
			if among == nil || among[c.doc] {
				found(c.doc, c.count)
			}
		}
		return nil
	}
	for i := range m.cursors {
		m.cursors[i].next()
	}
	for m.align() {
		if doc := m.cursors[0].doc; among == nil || among[doc] {
			if count := m.count(); count > 0 {
				found(doc, count)
			}
		}
		if !m.cursors[0].next() {
			break
		}
	}
	return nil
}

// open reads the lists of the terms, unless one of them is in no document.
func (m *Matcher) open(s *Segment, phrase []string) (present bool, err error) {
	entries := make([]entry, len(phrase))
	for i, term := range phrase {
		entries[i], err = m.terms.find(s, term)
		if err != nil || entries[i].postings.size == 0 {
			return false, err
		}
	}
	m.cursors = m.cursors[:0]
	for i, e := range entries {
		wanted := e.postings
		if len(phrase) > 1 {
			wanted.size += e.positions.size
		}
		if i == len(m.lists) {
			m.lists = append(m.lists, nil)
		}
		if first := slices.Index(entries, e); first < i { // a term that comes again shares its list
			m.cursors = append(m.cursors, m.cursors[first])
			continue
		}
		m.lists[i], err = s.read(m.lists[i], wanted)
		if err != nil {
			return false, err
		}
		m.cursors = append(m.cursors, cursor{postings: m.lists[i][:e.postings.size], positions: m.lists[i][e.postings.size:]})
	}
	return true, nil
}

// align moves the cursors to the next document that all have.
func (m *Matcher) align() bool {
	for doc, agreed := m.cursors[0].doc, false; !agreed; {
		agreed = true
		for i := range m.cursors {
			c := &m.cursors[i]
			if c.doc < doc && !c.seek(doc) {
				return false
			}
			if c.doc > doc {
				doc, agreed = c.doc, false
			}
		}
	}
	return true
}

// count is how often the phrase stands in the document at which the cursors are.
func (m *Matcher) count() int {
	rarest := 0
	for i := range m.cursors {
		if m.cursors[i].count < m.cursors[rarest].count {
			rarest = i
		}
	}
	m.starts = m.starts[:0]
	gaps, at, start := m.cursors[rarest].here(), 0, -rarest
	for range m.cursors[rarest].count {
		var gap int
		gap, at = varint(gaps, at)
		start += gap
		m.starts = append(m.starts, start)
	}
	for i := 0; i < len(m.cursors) && len(m.starts) > 0; i++ {
		if i != rarest {
			m.starts = m.cursors[i].confirm(m.starts, i)
		}
	}
	return len(m.starts)
}

// confirm keeps those of the starts from which the cursor's term stands the given way on.
func (c *cursor) confirm(starts []int, distance int) []int {
	kept, left, gaps := starts[:0], c.count-1, c.here()
	position, at := varint(gaps, 0)
	for _, start := range starts {
		for ; position < start+distance && left > 0; left-- {
			var gap int
			gap, at = varint(gaps, at)
			position += gap
		}
		if position == start+distance {
			kept = append(kept, start)
		}
	}
	return kept
}
