package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// console is standard error. On a terminal its last line may show progress, which other output goes above.
var console struct {
	sync.Mutex
	progress string
}

const eraseLine = "\r\x1b[K"

// aboveProgress writes to the terminal that the progress line is on.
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
