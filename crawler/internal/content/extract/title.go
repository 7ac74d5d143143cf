package extract

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// titleSeparators part a page's name from its site's. Only Chinese sites use the last.
var titleSeparators = []string{" | ", " - ", " – ", " — ", " · ", " • ", " » ", " :: ", " / ", "｜", "|", "_"}

// title returns the page's title, less the site's name where the page shows which part that is:
// "Beans | The Garden" is "Beans" if its headline is "Beans", or if its site is "The Garden".
func (m metadata) title() string {
	title := m.first("<title>", "og:title", "dc.title", "ld:headline", "<h1>")
	site := m.first("og:site_name", "application-name")
	if strings.EqualFold(title, site) {
		return m.first("og:title", "ld:headline", "<title>")
	}
	headlines := []string{m["<h1>"], m["og:title"], m["ld:headline"]}
	if title == m["<h1>"] {
		return title
	}
	for _, headline := range headlines {
		rest, found := strings.CutPrefix(title, headline)
		for _, separator := range titleSeparators {
			other, parted := strings.CutPrefix(rest, separator)
			// An h1 may name the site, and leave the page's name to an h2.
			if found && parted && headline != "" && (separator != "_" || len(title) > utf8.RuneCountInString(title)) && !strings.EqualFold(headline, site) && !slices.Contains(headlines, other) && other != m["<h2>"] {
				return headline
			}
		}
	}
	for _, separator := range titleSeparators {
		rest, found := strings.CutSuffix(title, separator+site)
		if !found {
			rest, found = strings.CutPrefix(title, site+separator)
		}
		if found && site != "" && rest != "" {
			return strings.TrimSpace(rest)
		}
	}
	return title
}
