package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"unicode"

	"crawler/crawler/internal/peer"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// harmless replaces what a terminal would take for a command.
func harmless(r rune) rune {
	if r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return unicode.ReplacementChar
	}
	return r
}

// oneLine makes text from a page or a user safe to print as a field.
func oneLine(s string) string { return strings.Map(harmless, strings.Join(strings.Fields(s), " ")) }

// withOutput runs write on standard output, buffered. On a terminal, control codes are replaced.
func withOutput(write func(*peer.Buffer) error) error {
	var to io.Writer = os.Stdout
	if isTerminal(os.Stdout) {
		isReturn := runes.Predicate(func(r rune) bool { return r == '\r' })
		filtered := transform.NewWriter(aboveProgress{os.Stdout}, transform.Chain(runes.Remove(isReturn), runes.Map(harmless)))
		defer filtered.Close()
		to = filtered
	}
	out := peer.NewBuffer(to, nil)
	if err := write(out); err != nil {
		_ = out.Close()
		return err
	}
	return out.Close()
}

func printJSON(v any) error {
	return withOutput(func(out *peer.Buffer) error {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(v)
	})
}
