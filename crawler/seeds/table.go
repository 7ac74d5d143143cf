package seeds

import (
	"bufio"
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"unicode"
)

// These complete a sentence whose subject is the line.
var (
	errSpace      = errors.New("has a space after the start of a path; write %20 if it is part of the address, or put # before a comment")
	errExtraCells = errors.New("has more cells than the header; put the address in double quotes")
)

// columnNames are the headings of a column of addresses, the most exact first.
var columnNames = []string{"url", "uri", "seed", "seed url", "link", "origin", "website", "address", "host", "hostname", "domain", "root domain", "domain name", "site"}

// table finds the addresses in the lines of a list, which may be rows of a table.
type table struct {
	delimiter rune // 0 until a header of several columns
	column    int  // of the addresses; -1 if the header does not tell
	width     int
	started   bool // an address was found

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
	if filled == 0 || addresses == 0 && t.takeHeader(cells, delimiter) {
		return nil
	}
	switch {
	case t.delimiter != 0 && t.column >= 0 && len(cells) > 1:
		if t.column >= len(cells) || !isAddress(cells[t.column]) {
			return errNoHost
		}
		if len(cells) > t.width && cells[t.width] != "" && hasPath(cells[t.column]) {
			return errExtraCells
		}
		cells = cells[t.column : t.column+1]
	case addresses == 0:
		return whyNoAddress(cells)
	case addresses < filled: // a row with other data, such as a rank
		i := slices.IndexFunc(cells, hasScheme)
		if i < 0 {
			i = slices.IndexFunc(cells, isAddress)
		}
		cells = cells[i : i+1]
	}
	t.started = true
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
	if strings.HasPrefix(cells[0], "mailto:") {
		return errNotWeb
	}
	if strings.Contains(cells[0], ":") && strings.Contains(cells[0], "@") {
		return errCredentials
	}
	return errNoHost
}

// takeHeader reports whether cells, none of which is an address, are a header, and if so goes by it.
func (t *table) takeHeader(cells []string, delimiter rune) bool {
	if slices.ContainsFunc(cells, isNumber) {
		return false
	}
	column := -1
	for _, name := range slices.Backward(columnNames) {
		if i := slices.IndexFunc(cells, func(cell string) bool { return isHeading(cell, name) }); i >= 0 {
			column = i
		}
	}
	switch {
	case delimiter == ' ' || delimiter == 0:
		return column >= 0 && (len(cells) == 1 || !t.started)
	case t.started: // only the header again, as in joined files, and not a row with a cell that says "link"
		return column >= 0 && (t.delimiter == 0 || column == t.column)
	}
	t.delimiter, t.column, t.width = delimiter, column, len(cells)
	return true
}

func isHeading(cell, name string) bool {
	cell = strings.ReplaceAll(strings.ToLower(cell), "_", " ")
	return cell == name || cell == name+"s"
}

// split gives a line's cells, less any comment. They are valid until the next call.
func (t *table) split(line string) (cells []string, delimiter rune, err error) {
	if delimiter = t.delimiter; delimiter == 0 || !strings.ContainsRune(line, delimiter) {
		line = cutComment(line)
		delimiter = guessDelimiter(line)
	}
	cells = t.cells[:0]
	switch {
	case delimiter == 0:
		// A spreadsheet pads a row to the width of the sheet.
		cells = append(cells, strings.TrimRight(trim(line), ",;"))
	case delimiter == ' ':
		if cells, err = splitAtSpaces(line); err != nil {
			return nil, 0, err
		}
	case strings.Contains(line, `"`):
		cells = t.splitQuoted(line, delimiter)
	default:
		for cell := range strings.SplitSeq(line, string(delimiter)) {
			cells = append(cells, cell)
		}
	}
	for i, cell := range cells {
		cells[i] = unquote(trim(cell))
	}
	t.cells = cells
	return cells, delimiter, nil
}

func splitAtSpaces(line string) ([]string, error) {
	cells := strings.Fields(line)
	for i := range cells {
		cells[i] = strings.TrimRight(cells[i], ",;")
		// The end of "example.org/my file.html" looks like a host.
		if i > 0 && hasPath(cells[i-1]) && !hasScheme(unquote(cells[i])) {
			return nil, errSpace
		}
	}
	return cells, nil
}

func (t *table) splitQuoted(line string, delimiter rune) []string {
	if t.quoted == nil {
		t.quoted = bufio.NewReader(nil) // or csv would allocate one for every line
	}
	t.quoted.Reset(strings.NewReader(strings.Trim(line, " ")))
	row := csv.NewReader(t.quoted)
	row.Comma, row.LazyQuotes, row.TrimLeadingSpace = delimiter, true, delimiter != '\t'
	cells, err := row.Read()
	if err != nil {
		return []string{line}
	}
	return cells
}

// guessDelimiter gives what separates the cells of a line under no header: ' '
// for any spaces, 0 for nothing. Punctuation in the path of an address that
// starts the line belongs to the address.
func guessDelimiter(line string) rune {
	line = trim(line)
	if strings.Contains(line, "\t") {
		return '\t'
	}
	head := line
	if rest, quoted := strings.CutPrefix(line, `"`); quoted {
		_, head, _ = strings.Cut(rest, `"`)
	}
	_, head, _ = cutAddress(head)
	// Semicolons go first: sheets that use them have decimal commas.
	for _, delimiter := range ";|," {
		if strings.ContainsRune(head, delimiter) {
			return delimiter
		}
	}
	if strings.ContainsFunc(line, unicode.IsSpace) && unquote(line) == line {
		return ' '
	}
	return 0
}

// cutComment drops what follows a # after a space. Without the space it starts a URL's fragment.
func cutComment(line string) string {
	for i := 1; i < len(line); i++ {
		if line[i] == '#' && (line[i-1] == ' ' || line[i-1] == '\t') {
			return line[:i]
		}
	}
	return line
}

func unquote(text string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"<", ">"}, {"“", "”"}, {"‘", "’"}} {
		if inner, found := strings.CutPrefix(text, pair[0]); found && strings.HasSuffix(inner, pair[1]) {
			return trim(strings.TrimSuffix(inner, pair[1]))
		}
	}
	return text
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
