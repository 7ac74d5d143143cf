package seeds

import (
	"errors"
	"io"
	"strings"
)

var errFilterRule = errors.New("is a filter rule that does not block a whole host; write a host or a URL prefix")

// ReadBlocklist calls yield with each entry of a blocklist, and bad with each
// line that it cannot use. The host is spelled as by weburl.URL.Host, but with
// no final dot. The prefix is the start of a path and query, or "" for the
// whole host. An entry holds for every scheme and port.
//
// Besides the forms of a seed list, it takes the lines of a hosts file, and
// *.example.org, .example.org and ||example.org^ for example.org.
func ReadBlocklist(r io.Reader, yield func(host, prefix string), bad func(line int, err error)) error {
	block := func(address string) error {
		if isPlainHost(address) {
			yield(address, "")
			return nil
		}
		seed, err := parse(address)
		if err != nil {
			return err
		}
		prefix := strings.TrimSuffix(seed.URL.Target(), "*")
		if prefix == "/" {
			prefix = ""
		}
		yield(strings.TrimSuffix(seed.URL.Host(), "."), prefix)
		return nil
	}
	var table table
	return eachLine(r, bad, func(line string) error {
		if isPlainHost(line) {
			return block(line)
		}
		if names, found := hostsFileNames(line); found {
			return blockNames(names, block)
		}
		if rule, found := strings.CutPrefix(trim(line), "||"); found {
			line = strings.TrimSuffix(rule, "^")
			if strings.ContainsAny(line, "^$*|") {
				return errFilterRule
			}
		} else if strings.HasPrefix(line, "@@") || strings.Contains(line, "##") && cutComment(line) == line {
			return errFilterRule // an exception, or a rule that hides part of a page
		} else if host, found := strings.CutPrefix(strings.TrimPrefix(trim(line), "*"), "."); found {
			line = host
		}
		return table.eachAddress(line, block)
	})
}

// isPlainHost reports whether text is a dotted name in normal form already, as
// nearly all lines of a large list are.
func isPlainHost(text string) bool {
	lastDot := -1
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-':
		case c == '.' && i > lastDot+1:
			lastDot = i
		default:
			return false
		}
	}
	const maxName = 253
	return lastDot > 0 && lastDot < len(text)-2 && text[lastDot+1] >= 'a' && len(text) <= maxName && !strings.Contains(text, "xn--")
}

// hostsFileNames gives what follows the IP address in a line of a hosts file.
func hostsFileNames(line string) (names string, found bool) {
	line = trim(cutComment(line))
	end := strings.IndexAny(line, " \t")
	if end < 0 || !isIP(line[:end]) {
		return "", false
	}
	return line[end:], true
}

// blockNames passes over the entries for the machine itself, with which hosts files start.
func blockNames(names string, block func(string) error) (err error) {
	for name := range strings.FieldsSeq(names) {
		if !strings.Contains(name, ".") || name == "localhost.localdomain" || name == "0.0.0.0" {
			continue
		}
		if wrong := block(name); wrong != nil {
			err = wrong
		}
	}
	return err
}
