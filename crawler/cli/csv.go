package cli

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
)

// withCSV gives a command that lists rows the flag --csv.
func withCSV(cmd *cobra.Command) *cobra.Command {
	asCSV := cmd.Flags().Bool("csv", false, "print CSV, with the fields of --json and a header row")
	before(cmd, func() error {
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON && *asCSV {
			return errors.New("give --json or --csv, not both")
		}
		return nil
	})
	return cmd
}

// csvTable writes rows as CSV. Its columns are the fields of a row's JSON, and the header comes with the first row.
type csvTable[Row any] struct {
	out    *csv.Writer
	header []string // until it is written
	fields [][]int
	cells  []string
}

func newCSVTable[Row any](out io.Writer) *csvTable[Row] {
	t := &csvTable[Row]{out: csv.NewWriter(out)}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			t.header, t.fields = append(t.header, name), append(t.fields, field.Index)
		}
	}
	return t
}

func (t *csvTable[Row]) write(row *Row) error {
	t.cells = t.cells[:0]
	for _, field := range t.fields {
		t.cells = append(t.cells, csvCell(reflect.ValueOf(row).Elem().FieldByIndex(field)))
	}
	if err := t.end(); err != nil {
		return err
	}
	return t.writeLine(t.cells)
}

// end gives a table with no rows its header.
func (t *csvTable[Row]) end() error {
	header := t.header
	if header == nil {
		return nil
	}
	t.header = nil
	return t.writeLine(header)
}

func (t *csvTable[Row]) writeLine(cells []string) error { return t.out.WriteAll([][]string{cells}) }

func csvCell(v reflect.Value) string {
	if moment, isTime := reflect.TypeAssert[time.Time](v); isTime {
		if moment.IsZero() {
			return ""
		}
		return moment.Format(time.RFC3339)
	}
	switch v.Kind() {
	case reflect.String:
		return asText(v.String())
	case reflect.Slice:
		lines := make([]string, v.Len())
		for i := range lines {
			lines[i] = fmt.Sprint(v.Index(i).Interface())
		}
		return asText(strings.Join(lines, "\n"))
	case reflect.Map, reflect.Struct, reflect.Pointer:
		if v.IsZero() {
			return ""
		}
		text, _ := json.Marshal(v.Interface()) // a row is made for that
		return string(text)
	}
	return fmt.Sprint(v.Interface())
}

// asText puts an apostrophe before what a spreadsheet would take for a formula.
func asText(cell string) string {
	start := strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if strings.IndexAny(start, "=+-@＝＋－＠") == 0 || strings.IndexAny(cell, "\t\r") == 0 {
		return "'" + cell
	}
	return cell
}
