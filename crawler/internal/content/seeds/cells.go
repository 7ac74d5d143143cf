package seeds

import (
	"bufio"
	"encoding/csv"
	"slices"
	"strings"
	"unicode"
)

const delimiters = ";|,"

// split gives a line's cells, less any comment. They are valid until the next call.
func (t *table) split(line string) (cells []string, delimiter rune, err error) {
	delimiter = t.delimiter
	if delimiter == 0 || !strings.ContainsRune(line, delimiter) {
		line = cutComment(line)
		delimiter = guessDelimiter(line)
	}
	cells = t.cells[:0]
	switch {
	case delimiter == 0:
		// A spreadsheet pads a row to the width of the sheet.
		cells = append(cells, strings.TrimRight(trim(line), ",;"))
	case delimiter == ' ':
		cells, err = splitAtSpaces(line)
		if err != nil {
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
		cells[i] = unquote(trim(cutComment(cell)))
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
	rest := line
	if inner, quoted := strings.CutPrefix(line, `"`); quoted {
		_, rest, _ = strings.Cut(inner, `"`)
	}
	_, beforePath, _ := cutAddress(rest)
	// Semicolons go first: sheets that use them have decimal commas.
	for _, delimiter := range delimiters {
		if strings.ContainsRune(beforePath, delimiter) {
			return delimiter
		}
	}
	// The slash may be that of a date.
	if i := strings.IndexAny(rest, delimiters); i >= 0 && !slices.ContainsFunc(strings.Fields(rest[:i]), isAddress) {
		return rune(rest[i])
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
