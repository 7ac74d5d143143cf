package filter

import (
	"errors"
	"strings"
	"time"

	"crawler/crawler/config"
)

// ParseTime reads a time, or an age that is counted back from now. A time with no zone is local.
func ParseTime(text string, now time.Time) (time.Time, error) {
	spelled := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, spelled, time.Local); err == nil {
			return t, nil
		}
	}
	if age, err := config.ParseDuration(text); err == nil {
		return now.Add(-age), nil
	}
	return time.Time{}, errors.New("give a time such as 2027-01-31 or 2027-01-31T09:30:00Z, or an age such as 2h or 7d")
}
