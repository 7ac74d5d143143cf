package seeds

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

var (
	// commonEndings are top-level names that head no column. Most are in no list, as they are for private use.
	commonEndings = []string{"com", "org", "net", "test", "local", "localhost", "internal", "lan", "invalid"}
	// webPort matches what is more likely a port than a rank.
	webPort = regexp.MustCompile(`^(8[01]|443|[3589]000|8\d\d\d)$`)
	date    = regexp.MustCompile(`^\d+/\d+(/\d+)?( |T|$)`)
)

// brokenHost reports whether two cells are more likely the halves of one mistyped address. Taking
// either half would crawl a host that the user never meant.
func brokenHost(line string, cells []string, delimiter rune) bool {
	for i := 1; i < len(cells) && delimiter != '\t'; i++ {
		first, second := cells[i-1], cells[i]
		touch := delimiter == ' ' || strings.Contains(line, first+string(delimiter)+second)
		if touch && first != "" && second != "" && !hasPath(first) && !hasScheme(second) && halves(first, second, delimiter) {
			return true
		}
	}
	return false
}

func halves(first, second string, delimiter rune) bool {
	_, host, _ := cutAddress(strings.ToLower(first))
	_, rest, path := cutAddress(strings.ToLower(second))
	dot := strings.LastIndexByte(host, '.')
	switch {
	case host == "www" || host == "www." || isWebScheme(host) && strings.HasPrefix(second, "/"):
		return true
	case !isAddress(first):
		return false
	case host == "", rest == "", rest[0] == '.', rest[0] == ':':
		return true
	case isNumber(rest):
		return path != "" && !date.MatchString(second) || delimiter == ';' && hasScheme(first) && webPort.MatchString(second)
	case path != "" && (!isAddress(second) || delimiter != ' ' && hasScheme(first)):
		return true
	case strings.Contains(host, ":") || isIP(host):
		return false
	case isTopLevel(host[dot+1:]) && dot > 0 && host[:dot] != "www":
		pair := host[dot+1:] + "." + rest
		suffix, _ := publicsuffix.PublicSuffix("a." + pair)
		return suffix == pair // such as co.uk
	}
	return isTopLevel(rest) || isAddress(second)
}

func isTopLevel(name string) bool {
	name = strings.ToLower(name)
	_, listed := publicsuffix.PublicSuffix("a." + name)
	return listed && !strings.Contains(name, ".") || slices.Contains(commonEndings, name)
}
