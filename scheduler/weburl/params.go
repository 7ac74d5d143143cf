package weburl

import (
	"slices"
	"strings"
)

// DefaultParams names tracking and session parameters that never select content.
var DefaultParams = []string{
	"utm_*", "gclid", "dclid", "gbraid", "wbraid", "fbclid", "msclkid", "yclid", "mc_cid", "mc_eid",
	"_ga", "_gl", "_hsenc", "_hsmi", "jsessionid", "phpsessid", "aspsessionid*", "cfid", "cftoken",
}

// Params is a set of parameter names to drop from URLs. The zero value drops none.
type Params struct {
	names, prefixes []string
}

// NewParams makes a set of names that match in any case. One that ends in "*" is a prefix.
func NewParams(names []string) Params {
	var p Params
	for _, name := range names {
		if prefix, ok := strings.CutSuffix(name, "*"); ok {
			p.prefixes = append(p.prefixes, prefix)
		} else if name != "" {
			p.names = append(p.names, name)
		}
	}
	return p
}

// Strip drops the set's parameters from the query of u, and from its path where they have the form
// ";name=value". The others keep their order and spelling.
func (p Params) Strip(u URL) URL {
	path, query, hasQuery := strings.Cut(u.Target(), "?")
	keptPath := p.stripPath(path)
	keptQuery := without(query, "&", p.matches)
	if keptPath == path && keptQuery == query {
		return u
	}
	if keptQuery != "" || hasQuery && query == "" {
		keptPath += "?" + keptQuery
	}
	// What is left of a segment may be "..", so normalize again.
	if stripped, err := Parse(u.Origin() + keptPath); err == nil {
		return stripped
	}
	return u
}

func (p Params) stripPath(path string) string {
	if strings.IndexByte(path, ';') < 0 {
		return path
	}
	drop := func(param string) bool { return strings.Contains(param, "=") && p.matches(param) }
	var kept []byte
	done, end := 0, -1
	for segment := range strings.SplitSeq(path, "/") {
		end += 1 + len(segment)
		_, params, _ := strings.Cut(segment, ";")
		if rest := without(params, ";", drop); rest != params {
			kept = append(kept, path[done:end-len(params)-1]...)
			if rest != "" {
				kept = append(append(kept, ';'), rest...)
			}
			done = end
		}
	}
	if done == 0 {
		return path
	}
	return string(kept) + path[done:]
}

// matches reports whether the name in "name=value" is in the set.
func (p Params) matches(param string) bool {
	name, _, _ := strings.Cut(param, "=")
	for _, n := range p.names {
		if len(n) == len(name) && strings.EqualFold(n, name) {
			return true
		}
	}
	for _, prefix := range p.prefixes {
		if len(prefix) <= len(name) && strings.EqualFold(prefix, name[:len(prefix)]) {
			return true
		}
	}
	return false
}

// without returns list less the items to drop. It allocates only if there are any.
func without(list, separator string, drop func(string) bool) string {
	if list == "" {
		return list
	}
	for item := range strings.SplitSeq(list, separator) {
		if drop(item) {
			return strings.Join(slices.DeleteFunc(strings.Split(list, separator), drop), separator)
		}
	}
	return list
}
