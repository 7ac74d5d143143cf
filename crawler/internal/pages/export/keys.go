package export

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"crawler/scheduler/weburl"
)

// Replay tools look a URL up by a key: in lower case, with no scheme or "www.", the host's labels
// reversed and the query's parameters sorted. They differ in the rest, and a wrong key finds nothing.

var wwwLabel = regexp.MustCompile(`^www\d*\.`)

func joinKey(u weburl.URL, host, path string, parameters []string) string {
	labels := strings.Split(wwwLabel.ReplaceAllString(host, ""), ".")
	slices.Reverse(labels)
	port := u.Origin()[len(u.Scheme())+len("://")+len(u.Host()):]
	key := strings.Join(labels, ",") + port + ")" + path
	if query := strings.Join(parameters, "&"); query != "" {
		key += "?" + query
	}
	return key
}

// wabacKey is the key of ReplayWeb.page, which reads WACZ files.
func wabacKey(u weburl.URL) string {
	parameters := strings.Split(strings.ToLower(u.Query()), "&")
	slices.Sort(parameters)
	return joinKey(u, u.Host(), strings.ToLower(u.Path()), parameters)
}

var (
	sessionInPath  = regexp.MustCompile(`^(.*/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/([^?]+\.aspx.*)$`)
	sessionInQuery = func() (patterns []*regexp.Regexp) {
		for _, parameter := range []string{"jsessionid=[0-9a-z]{32}", "phpsessid=[0-9a-z]{32}", "sid=[0-9a-z]{32}", "aspsessionid[a-z]{8}=[a-z]{24}", "cfid=[^&]+&cftoken=[^&]+"} {
			patterns = append(patterns, regexp.MustCompile("^(.*)"+parameter+"(?:&(.*))?$"))
		}
		return patterns
	}()
)

// pywbKey is the key of pywb and the Wayback Machine. It also undoes needless escapes, and drops empty
// segments, the last slash and sessions.
func pywbKey(u weburl.URL) string {
	var segments []string
	for segment := range strings.SplitSeq(leastEscaped(u.Path()), "/") {
		if segment == ".." && len(segments) > 0 {
			segments = segments[:len(segments)-1]
		} else if segment != "" && segment != "." {
			segments = append(segments, segment)
		}
	}
	path, query := sessionInPath.ReplaceAllString("/"+strings.Join(segments, "/"), "$1$2"), leastEscaped(u.Query())
	for _, pattern := range sessionInQuery {
		query = pattern.ReplaceAllString(query, "$1$2")
	}
	parameters := strings.Split(query, "&")
	slices.SortFunc(parameters, func(a, b string) int { return slices.Compare(strings.SplitN(a, "=", 2), strings.SplitN(b, "=", 2)) })
	return joinKey(u, strings.Trim(u.Host(), ".[]"), path, parameters)
}

// leastEscaped undoes escapes until none is left, escapes what a key cannot hold, and lowers the case.
func leastEscaped(text string) string {
	var plain, key []byte
	for _, c := range []byte(text) {
		plain = append(plain, c)
		for n := len(plain); n >= 3 && plain[n-3] == '%'; n = len(plain) {
			value, err := strconv.ParseUint(string(plain[n-2:]), 16, 8)
			if err != nil {
				break
			}
			plain = append(plain[:n-3], byte(value))
		}
	}
	for _, c := range plain {
		if c <= ' ' || c > '~' || c == '#' || c == '%' {
			key = fmt.Appendf(key, "%%%02x", c)
		} else {
			key = append(key, c)
		}
	}
	return strings.ToLower(string(key))
}
