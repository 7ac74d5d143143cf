package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// quantity is a kind of number. parse undoes format exactly.
type quantity struct {
	placeholder, example string
	parse                func(string) (int64, error)
	format               func(int64) string
}

var (
	counts    = quantity{"N", "a whole number; write digits only, such as 1000", parseCount, formatCount}
	sizes     = quantity{"SIZE", "a size; write one such as 500MB or 1.5GiB", parseSize, formatSize}
	durations = quantity{"TIME", "a duration; write one with a unit, such as 500ms, 2s, 1h30m or 7d", parseDuration, formatDuration}

	errNotQuantity = errors.New("not a quantity")
)

// ParseDuration reads a duration as settings are written, such as "90s" or "7d".
func ParseDuration(text string) (time.Duration, error) {
	n, err := durations.read(text)
	return time.Duration(n), err
}

// ParseSize reads a number of bytes as settings are written, such as "10MB" or "2GiB".
func ParseSize(text string) (int64, error) { return sizes.read(text) }

func (q quantity) read(text string) (int64, error) {
	n, err := q.parse(text)
	if err != nil || n < 0 {
		return 0, errors.New("it is not " + q.example)
	}
	return n, nil
}

func parseCount(text string) (int64, error) {
	return strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
}

func formatCount(n int64) string { return strconv.FormatInt(n, 10) }

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	// The library skips commas, and would read 1,5GB as 15GB.
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errNotQuantity
	}
	return int64(n), nil
}

// formatSize uses the largest unit that loses nothing.
func formatSize(n int64) string {
	for _, unit := range []struct {
		name  string
		bytes int64
	}{{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}} {
		if n%unit.bytes == 0 {
			return formatCount(n/unit.bytes) + unit.name
		}
	}
	return formatCount(n) + "B"
}

const day = 24 * time.Hour

// parseDuration adds a leading number of days to Go's durations.
func parseDuration(text string) (int64, error) {
	text = strings.ReplaceAll(text, " ", "")
	days, rest, found := strings.Cut(text, "d")
	if !found {
		d, err := time.ParseDuration(text)
		return int64(d), err
	}
	asHours, err := time.ParseDuration(days + "h")
	more, moreErr := time.ParseDuration(cmp.Or(rest, "0"))
	if err != nil || moreErr != nil || strings.Trim(days, "0123456789.") != "" || more < 0 || asHours > (math.MaxInt64-more)/24 {
		return 0, errNotQuantity
	}
	return int64(asHours*24 + more), nil
}

func formatDuration(n int64) string {
	switch d := time.Duration(n); {
	case d == 0:
		return "0"
	case d%day == 0:
		return formatCount(int64(d/day)) + "d"
	case d%time.Hour == 0:
		return strings.TrimSuffix(d.String(), "0m0s")
	case d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	default:
		return d.String()
	}
}

// ParseSwitch reads on or off, in any of the usual words for them.
func ParseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes", "1":
		return true, nil
	case "off", "false", "no", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off; write one of them, or true or false", text)
}

func formatSwitch(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
