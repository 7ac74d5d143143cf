package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"
)

func newLogger(format string) *slog.Logger {
	if format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	return slog.New(lineHandler{})
}

// lineHandler writes records as lines for people to read.
type lineHandler struct{ attrs []slog.Attr }

func (lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return lineHandler{slices.Concat(h.attrs, attrs)}
}

func (h lineHandler) WithGroup(string) slog.Handler { return h }

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	var line strings.Builder
	if r.Level >= slog.LevelError {
		line.WriteString("error: ")
	} else if r.Level >= slog.LevelWarn {
		line.WriteString("warning: ")
	}
	line.WriteString(r.Message)
	r.AddAttrs(h.attrs...)
	r.Attrs(func(a slog.Attr) bool {
		fmt.Fprintf(&line, " %s=%v", a.Key, a.Value)
		return true
	})
	say("%s %s", r.Time.Format(time.TimeOnly), oneLine(line.String()))
	return nil
}
