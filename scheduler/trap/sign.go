package trap

import (
	"fmt"
	"strings"

	"crawler/storage"
)

const (
	maxSegments      = 40
	maxSameSegment   = 3
	maxSameNumber    = 8 // tiles and version numbers repeat honestly
	maxParameters    = 100
	maxSameParameter = 2
	maxNestedQueries = 3
	maxSameLabel     = 3
)

// Sign names what shows, if anything, that a link leads into an endless space.
func Sign(l *storage.Link) string {
	if t := l.Trail; t.Kind != unlike && t.Kind != subdomain && t.Streak >= ruleOf(t).maxStreak {
		return ruleOf(t).detail
	}
	if host := l.URL.Host(); strings.Count(host, ".") > maxSameLabel+1 {
		if label := repeated(strings.Split(host, "."), segmentLimit); label != "" {
			return fmt.Sprintf("the subdomain %q keeps repeating", label)
		}
	}
	path, query := l.URL.Path(), l.URL.Query()
	if n := strings.Count(path, "/"); n > maxSegments {
		return fmt.Sprintf("the path has over %d segments", maxSegments)
	} else if n > maxSameSegment {
		if segment := repeated(strings.Split(path, "/"), segmentLimit); segment != "" {
			return fmt.Sprintf("the path segment %q keeps repeating", segment)
		}
	}
	if n := strings.Count(query, "&"); n >= maxParameters {
		return fmt.Sprintf("the query has over %d parameters", maxParameters)
	} else if n >= maxSameParameter {
		if parameter := repeated(strings.Split(query, "&"), func(string) int { return maxSameParameter }); parameter != "" {
			return fmt.Sprintf("the query parameter %q keeps repeating", parameter)
		}
	}
	if strings.Contains(query, "%252525") || strings.Count(query, "?") > maxNestedQueries {
		return "the query nests URLs in URLs"
	}
	return ""
}

func segmentLimit(segment string) int {
	if len(segment) == 1 || isNumber(segment) {
		return maxSameNumber
	}
	return maxSameSegment
}

func repeated(parts []string, limit func(string) int) string {
	for i, part := range parts {
		same := 1
		for _, later := range parts[i+1:] {
			if later == part {
				same++
			}
		}
		if same > 1 && part != "" && same > limit(part) {
			return part
		}
	}
	return ""
}
