package seeds

import (
	"bufio"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// These complete a sentence whose subject is the line.
var (
	errSpace      = errors.New("has a space after the start of a path; write %20 if it is part of the address, or put # before a comment")
	errExtraCells = errors.New("has more cells than the header; put the address in double quotes")
	errBrokenHost = errors.New("seems to have a comma, semicolon or space in its host; correct it, or if it is a row of a table, give that a header such as url,rank")
	errOddHeader  = errors.New("names no host, and is taken as a header; name the column of addresses url or domain")
)

// columnNames are the headings of a column of addresses, the most exact first.
var columnNames = []string{"url", "uri", "seed", "seed url", "link", "origin", "website", "address", "host", "hostname", "domain", "root domain", "domain name", "site"}

// table finds the addresses in the lines of a list, which may be rows of a table.
type table struct {
	delimiter rune   // 0 until a header of several columns
	heading   string // the entry of columnNames that the header has, if any
	column    int    // under that heading
	width     int
	started   bool // an address was found
	rowsBy    rune // the delimiter of the last row with other data that was taken

	cells  []string
	quoted *bufio.Reader
}

// eachAddress calls use with each address in a line. A header has none.
func (t *table) eachAddress(line string, use func(string) error) error {
	cells, delimiter, err := t.split(line)
	if err != nil {
		return err
	}
	addresses, filled := 0, 0
	for _, cell := range cells {
		if cell != "" {
			filled++
		}
		if isAddress(cell) {
			addresses++
		}
	}
	switch {
	case filled == 0:
		return nil
	case addresses == 0:
		return t.takeHeader(cells, filled, delimiter)
	case t.heading != "" && delimiter == t.delimiter:
		if t.column >= len(cells) || !isAddress(cells[t.column]) {
			return errNoHost
		}
		if len(cells) > t.width && cells[t.width] != "" && hasPath(cells[t.column]) {
			return errExtraCells
		}
		cells = cells[t.column : t.column+1]
	case filled > 1 && (delimiter != t.rowsBy || delimiter == ' ') && brokenHost(line, cells, delimiter):
		return errBrokenHost
	case addresses < filled: // a row with other data, such as a rank
		i := slices.IndexFunc(cells, hasScheme)
		if i < 0 {
			i = slices.IndexFunc(cells, isAddress)
		}
		cells = cells[i : i+1]
	}
	t.started = true
	if addresses < filled {
		t.rowsBy = delimiter
	}
	for _, cell := range cells {
		if cell == "" {
			continue
		}
		if wrong := use(cell); wrong != nil {
			err = wrong
		}
	}
	return err
}

func whyNoAddress(cells []string) error {
	if slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }) {
		return errNotUTF8
	}
	if strings.HasPrefix(cells[0], "mailto:") {
		return errNotWeb
	}
	if strings.Contains(cells[0], ":") && strings.Contains(cells[0], "@") {
		return errCredentials
	}
	return errNoHost
}

// takeHeader reads a row that has no address. If it is the header, later rows go by it.
func (t *table) takeHeader(cells []string, filled int, delimiter rune) error {
	partOfHost := func(cell string) bool {
		return strings.HasPrefix(cell, ".") || delimiter == ' ' && strings.ContainsAny(cell, ".:/")
	}
	if slices.ContainsFunc(cells, isNumber) || slices.ContainsFunc(cells, partOfHost) || delimiter == ' ' && filled > 2 {
		return whyNoAddress(cells)
	}
	hasColumns := filled > 1 && delimiter != ' '
	names := columnNames
	if t.heading != "" { // joined files repeat their header, but a row may just say "link"
		names = names[:slices.Index(names, t.heading)+1]
	}
	for _, name := range names {
		if column := slices.IndexFunc(cells, func(cell string) bool { return isHeading(cell, name) }); column >= 0 {
			if len(cells) == 2 && column == 0 && isTopLevel(cells[1]) && (t.started || slices.Contains(commonEndings, cells[1])) {
				return errBrokenHost // such as "site,org"
			}
			if hasColumns {
				t.delimiter, t.heading, t.column, t.width = delimiter, name, column, len(cells)
			}
			return nil
		}
	}
	if hasColumns && !t.started && t.heading == "" {
		t.delimiter = delimiter
		return errOddHeader
	}
	return whyNoAddress(cells)
}

func isHeading(cell, name string) bool {
	cell = strings.ReplaceAll(strings.ToLower(cell), "_", " ")
	return cell == name || cell == name+"s"
}

func hasScheme(cell string) bool {
	scheme, _, _ := cutAddress(cell)
	return scheme != ""
}

func hasPath(cell string) bool {
	_, _, target := cutAddress(cell)
	return target != ""
}

// isAddress tells an address from a rank, a date or a word. So a name with no
// dot needs a scheme or a port, unless it is localhost.
func isAddress(cell string) bool {
	scheme, authority, _ := cutAddress(cell)
	if scheme != "" {
		return true
	}
	host, port, _ := strings.Cut(authority, ":")
	if strings.Contains(port, ":") {
		return strings.HasPrefix(host, "[") || isIP(authority)
	}
	if isNumber(host) {
		return strings.Count(host, ".") == 3 && isIP(host)
	}
	host = strings.TrimSuffix(host, ".")
	dot := strings.LastIndexByte(host, '.')
	ending := host[dot+1:]
	if len(ending) < 2 && port == "" || ending == "" || isNumber(ending[:1]) || strings.ContainsFunc(host, func(r rune) bool { return !isNameRune(r) }) {
		return false
	}
	return dot > 0 || isNumber(port) || strings.EqualFold(host, "localhost")
}
