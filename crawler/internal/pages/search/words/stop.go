package words

import "strings"

// IsStop reports whether a word is one of those that English needs for its grammar. They are
// indexed, for phrases, but say little about what a page is about.
func IsStop(word string) bool { return stops[strings.ToLower(word)] }

var stops = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a an the this that these those
		am is are was were be been being do does did has have had can could should would will
		i me my we our you your he his she her it its they them their there
		and or but if so than then as at by for from in into of on to with about
		how what when where which who why`) {
		set[word] = true
	}
	return set
}()
