package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/links"
)

// maxStringsFile is far above thousands of strings, and below what one request may hold.
const maxStringsFile = 8 << 20

func grepCommand() *cobra.Command {
	var options api.GrepOptions
	request := api.ScanRequest{Kind: api.Grep, Grep: &options}
	var file string
	var fixed, namesOnly bool
	cmd := reading(&cobra.Command{
		Use: "grep [PATTERN]", Short: "Search the pages' text on all nodes; exits with 1 if nothing matches", Args: cobra.MaximumNArgs(1),
		Example: "  crawler pages grep -i 'privacy (policy|notice)'\n  crawler pages grep --file names.txt --count\n  crawler pages grep --raw -l 'googletagmanager'",
	}, func(ctx context.Context, t *target, args []string) (err error) {
		switch {
		case (file == "") == (len(args) == 0):
			return usage("give either a pattern, or a file of strings with --file")
		case file != "":
			options.Fixed, err = readStrings(file)
			if err != nil {
				return err
			}
		case fixed:
			options.Fixed = args
		default:
			options.Pattern = args[0]
		}
		counts := options.CountOnly
		options.CountOnly = counts || namesOnly
		pages, err := printRows(ctx, t, request, 0, func(out io.Writer, m *api.Match) {
			switch {
			case namesOnly:
				fmt.Fprintln(out, m.URL)
			case counts:
				fmt.Fprintf(out, "%s:%d\n", m.URL, m.Count)
			default:
				for _, line := range m.Lines {
					fmt.Fprintf(out, "%s:%s\n", m.URL, line)
				}
				if more := m.Count - len(m.Lines); more > 0 {
					fmt.Fprintf(out, "%s: and %s more\n", m.URL, count(int64(more), "line"))
				}
			}
		})
		if err == nil && pages == 0 {
			return errSilent
		}
		return err
	})
	filterFlags(cmd, &request.Filter)
	flags := cmd.Flags()
	flags.StringVarP(&file, "file", "f", "", "search for all the fixed strings of this file, one a line, in one pass")
	flags.BoolVarP(&fixed, "fixed-strings", "F", false, "take the pattern as a fixed string")
	flags.BoolVarP(&options.IgnoreCase, "ignore-case", "i", false, "match in any case")
	flags.BoolVar(&options.Raw, "raw", false, "search the bytes of the body, markup too, not the visible text")
	flags.BoolVarP(&options.CountOnly, "count", "c", false, "print each page's number of matching lines")
	flags.BoolVarP(&namesOnly, "urls-only", "l", false, "print only the URLs of the pages that match")
	return withCSV(cmd)
}

func readStrings(name string) ([]string, error) {
	file, err := openInput(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxStringsFile+1))
	if len(text) > maxStringsFile {
		return nil, fmt.Errorf("%s is larger than %s: search for its strings in several runs", inputName(name), size(maxStringsFile))
	}
	return strings.FieldsFunc(string(links.Text(text, "text/plain")), func(r rune) bool { return r == '\n' || r == '\r' }), err
}
