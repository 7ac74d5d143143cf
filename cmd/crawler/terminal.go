package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"crawler/crawler/query"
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
func withOutput(write func(*query.Buffer) error) error {
	var to io.Writer = os.Stdout
	if isTerminal(os.Stdout) {
		isReturn := runes.Predicate(func(r rune) bool { return r == '\r' })
		filtered := transform.NewWriter(aboveProgress{os.Stdout}, transform.Chain(runes.Remove(isReturn), runes.Map(harmless)))
		defer filtered.Close()
		to = filtered
	}
	out := query.NewBuffer(to, nil)
	if err := write(out); err != nil {
		_ = out.Close()
		return err
	}
	return out.Close()
}

func printJSON(v any) error {
	return withOutput(func(out *query.Buffer) error {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(v)
	})
}

// console is standard error. On a terminal its last line may show progress, which other output goes above.
var console struct {
	sync.Mutex
	progress string
}

const eraseLine = "\r\x1b[K"

type aboveProgress struct{ to io.Writer }

func (a aboveProgress) Write(p []byte) (int, error) {
	console.Lock()
	defer console.Unlock()
	if console.progress == "" {
		return a.to.Write(p)
	}
	_, _ = os.Stderr.WriteString(eraseLine)
	n, err := a.to.Write(p)
	if len(p) > 0 && p[len(p)-1] == '\n' {
		_, _ = os.Stderr.WriteString(console.progress)
	} else {
		console.progress = ""
	}
	return n, err
}

// say prints a line for the user on standard error.
func say(format string, args ...any) {
	_, _ = fmt.Fprintln(aboveProgress{os.Stderr}, strings.Map(harmless, fmt.Sprintf(format, args...)))
}

// showProgress replaces the progress line. It does nothing where standard error is no terminal.
func showProgress(line string) {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil {
		return
	}
	if shown := []rune(line); width > 1 && len(shown) >= width {
		line = string(shown[:width-1])
	}
	console.Lock()
	defer console.Unlock()
	if line != console.progress {
		console.progress = line
		_, _ = os.Stderr.WriteString(eraseLine + line)
	}
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func size(n int64) string { return humanize.IBytes(uint64(max(0, n))) }

// errEnough ends a scan that has given as many rows as were asked for.
var errEnough = errors.New("enough rows")
