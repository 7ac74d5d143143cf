package cookies

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"crawler/scheduler/weburl"
)

// parseCookiesFile reads the Netscape format, which curl and browser extensions
// write, and returns the cookies by site.
func parseCookiesFile(text string) (map[string][]cookie, error) {
	bySite := map[string][]cookie{}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		line = strings.TrimPrefix(strings.Trim(line, " \r"), "#HttpOnly_")
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		k, err := parseCookieLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d of the cookies file %w: export the cookies in Netscape format (cookies.txt)", i+1, err)
		}
		site := weburl.Domain(k.domain)
		bySite[site] = append(slices.DeleteFunc(bySite[site], k.replaces), k)
	}
	return bySite, nil
}

func parseCookieLine(line string) (cookie, error) {
	f := strings.Split(line, "\t")
	if len(f) == 6 { // editors trim the tab before an empty value
		f = append(f, "")
	}
	if len(f) != 7 {
		return cookie{}, errors.New("does not have seven fields with tabs between them")
	}
	domain, subdomains, path, secure, expires, name, value := f[0], f[1], f[2], f[3], f[4], f[5], f[6]
	from, err := weburl.Parse("https://" + strings.TrimPrefix(domain, ".") + "/")
	if err != nil {
		return cookie{}, errors.New("does not start with a domain")
	}
	if strings.ContainsFunc(name+value, control) {
		return cookie{}, errors.New("has a control character")
	}
	if !strings.HasPrefix(path, "/") {
		path = "/"
	}
	k := cookie{name: name, value: value, domain: from.Host(), path: path, users: true,
		hostOnly: !strings.EqualFold(subdomains, "TRUE"), secure: strings.EqualFold(secure, "TRUE")}
	seconds, err := strconv.ParseFloat(expires, 64)
	if err != nil && expires != "" {
		return cookie{}, errors.New("has an expiry time that is not a number")
	}
	if seconds > 0 { // else it lasts for the session
		k.expires = max(int64(min(seconds, lastSecond)), longAgo)
	}
	return k, nil
}
