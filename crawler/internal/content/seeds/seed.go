// Package seeds reads lists of addresses, seed lists and blocklists, as people
// save them: by hand, from a spreadsheet, or as a downloaded ranking.
//
// Lists are streamed, in memory that does not grow with them. A line that names
// no address is reported with its number unless it is blank, a comment or a
// header, and the other lines are used. No error quotes a password.
package seeds

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
)

// Seed is an address at which a crawl starts.
type Seed struct {
	URL  weburl.URL
	Bare bool // typed with no scheme: URL is https, and http is to be tried if that fails
}

// Spellings are the URLs under which a crawl may have the seed.
func (s Seed) Spellings(dropped weburl.Params) []weburl.URL {
	u := dropped.Strip(s.URL)
	if s.Bare {
		return []weburl.URL{u, scope.WithHTTP(u)}
	}
	return []weburl.URL{u}
}

// These complete a sentence whose subject is the address.
var (
	errCredentials = errors.New("has a user name or password; remove it, and give it with --basic-auth")
	errNotWeb      = errors.New("is not an http or https address; write one such as https://example.org/")
	errTwoSchemes  = errors.New("has a second or broken http:// in its host; write one such as https://example.org/")
	errNoHost      = errors.New("names no host; write one such as example.org or https://example.org/")
	errNotUTF8     = errors.New("is not valid UTF-8; save it in that encoding")
)

// Parse reads one address, such as a command's argument.
func Parse(text string) (Seed, error) {
	seed, err := parse(trim(text))
	if err != nil {
		return Seed{}, about(text, err)
	}
	return seed, nil
}

// Read calls yield with each seed in a list, and bad with each line that it
// cannot use. It fails only if r does, or holds no text.
func Read(r io.Reader, yield func(Seed), bad func(line int, err error)) error {
	var table table
	return eachLine(r, bad, func(line string) error {
		return table.eachAddress(line, func(address string) error {
			seed, err := parse(address)
			if err == nil {
				yield(seed)
			}
			return err
		})
	})
}

func parse(text string) (Seed, error) {
	if !utf8.ValidString(text) {
		return Seed{}, errNotUTF8
	}
	scheme, authority, target := cutAddress(text)
	switch {
	case scheme != "" && !isWebScheme(scheme), strings.HasPrefix(authority, "mailto:"), isWebScheme(authority) && scheme == "":
		return Seed{}, errNotWeb
	case isWebScheme(strings.TrimRight(authority, ":.;")), strings.HasSuffix(authority, ":") && strings.HasPrefix(target, "//"):
		return Seed{}, errTwoSchemes
	case strings.Contains(authority, "@"):
		return Seed{}, errCredentials
	case authority == "", scheme == "" && isNumber(authority) && !isIP(authority):
		// The URL standard would read "/a/b" as the host a, and "1.5" as 1.0.0.5.
		return Seed{}, errNoHost
	}
	if strings.Count(authority, ":") > 1 && isIP(authority) && scheme == "" {
		authority = "[" + authority + "]"
	}
	// Most addresses are now in normal form, which weburl sees without parsing.
	u, err := weburl.Parse(cmp.Or(strings.ToLower(scheme), "https") + "://" + authority + cmp.Or(target, "/"))
	if err != nil {
		return Seed{}, fmt.Errorf("cannot be used: %w; correct or remove it", err)
	}
	// The URL standard allows more in a host than any resolver does.
	if host := u.Host(); host[0] == '.' || strings.Contains(host, "..") || strings.ContainsFunc(host, func(r rune) bool { return r != ':' && r != '[' && r != ']' && !isNameRune(r) }) {
		return Seed{}, errNoHost
	}
	// With a scheme's own port there is no doubt about the scheme.
	if scheme == "" && u.Port() == 80 {
		u, err = weburl.Parse("http://" + authority + target)
		return Seed{URL: u}, err
	}
	return Seed{URL: u, Bare: scheme == "" && !strings.HasSuffix(authority, ":443")}, nil
}

// cutAddress splits text as typed. The scheme is "" for a bare host, with or without a port.
func cutAddress(text string) (scheme, authority, target string) {
	rest := strings.TrimPrefix(text, "//")
	if before, after, found := strings.Cut(text, ":"); found && !strings.ContainsFunc(before, notLetter) &&
		(isWebScheme(before) || strings.HasPrefix(after, "/")) {
		scheme, rest = before, strings.TrimLeft(after, `/\`)
	}
	if end := strings.IndexFunc(rest, endsAuthority); end >= 0 {
		return scheme, rest[:end], rest[end:]
	}
	return scheme, rest, ""
}

func endsAuthority(r rune) bool { return r == '/' || r == '?' || r == '#' || r == '\\' }
func notLetter(r rune) bool     { return r|0x20 < 'a' || r|0x20 > 'z' }

// isNameRune reports whether r can be part of a host's name as typed.
func isNameRune(r rune) bool {
	return !notLetter(r) || '0' <= r && r <= '9' || r == '.' || r == '-' || r == '_' || r >= utf8.RuneSelf && !unicode.IsSpace(r)
}

func isWebScheme(text string) bool {
	return len(text) <= len("https") && (strings.EqualFold(text, "https") || strings.EqualFold(text, "http"))
}

func isNumber(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return (r < '0' || r > '9') && r != '.' && r != ',' })
}

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// about makes a sentence of what is wrong with text, which it quotes unless it may hold a password.
func about(text string, wrong error) error {
	if strings.Contains(text, "@") {
		return fmt.Errorf("the address %w", wrong)
	}
	return fmt.Errorf("%.100q %w", text, wrong)
}

const bareMark = '?'

// AppendLine appends the seed in the form that nodes keep, with a final line feed.
func (s Seed) AppendLine(out []byte) []byte {
	if s.Bare {
		out = append(out, bareMark)
	}
	return append(append(out, s.URL...), '\n')
}

// ParseLine undoes AppendLine, with or without the line feed. It checks nothing.
func ParseLine(line []byte) Seed {
	url, bare := bytes.CutPrefix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{bareMark})
	return Seed{URL: weburl.URL(url), Bare: bare}
}
