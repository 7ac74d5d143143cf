package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"crawler/crawler/api"
)

// remedy is what helps against a cause. It is not offered once its setting has the given value.
type remedy struct{ advice, setting, value string }

const newLogin = "what asks for a login needs --cookies, --basic-auth or --header that the site takes"

var remedies = map[string]remedy{
	"nofollow":           {advice: "--nofollow=off follows the links of pages that say nofollow"},
	"robots":             {"--robots=off ignores robots.txt on the seeds' own hosts, if you may", "robots", "off"},
	"crawl-delay":        {advice: "a longer --give-up-after puts up with the site's Crawl-delay"},
	"scope":              {"for pages outside the seeds' folders, use --scope host or give more seeds", "scope", "host"},
	"action":             {advice: "`crawler errors --cause action` lists the links that might log out or change something, and --actions=follow requests them all the same"},
	"exclude":            {advice: "--include and --exclude say which URLs are fetched"},
	"max-depth":          {advice: "a higher --max-depth goes further"},
	"max-pages-per-host": {advice: "a higher --max-pages-per-host goes further"},
	"types":              {advice: "--types says which types are stored"},
	"trap":               {advice: "--traps=off follows what looks endless"},
	"tls":                {"--ca-cert FILE trusts a private certificate, and --insecure any on the seeds' own hosts", "insecure", "on"},
	"private-address":    {advice: "--allow-private lets the crawler into private networks"},
	"dns":                {advice: "check the host's name, or give --dns-server"},
	"refused":            {advice: "check that the server runs, and its port"},
	"timeout":            {advice: "check that the host can be reached from here, or raise --timeout"},
	"proxy":              {advice: "check --proxy"},
	"local":              {advice: "make room on this node's disk, or lower --max-body"},
	"header-size":        {advice: "a higher --max-header reads larger headers"},
	"challenge":          {advice: "the site keeps robots out with a challenge, so ask its owner to let the crawler in"},
	"session":            {advice: "the site has ended the session, so log in again and give the new --cookies or credentials"},
	"login":              {advice: newLogin},
	"http-401":           {advice: newLogin},
	"http-403":           {advice: "the site may want a login (--cookies, --basic-auth) or another --user-agent"},
	"http-429":           {advice: "a longer --delay spares the site"},
	"truncated":          {advice: "--max-body and --max-fetch-time limit a download"},
	"scripts":            {advice: "--render runs the pages that are empty without scripts in a browser"},
	"render-timeout":     {advice: "a higher --timeout gives a page's scripts more time"},
}

// outcome says what a crawl has come to, and what would get more out of it.
func outcome(s api.Status) string {
	t := s.Tally
	parts := []string{count(t.OK, "page") + " (2xx)"}
	if t.Redirects > 0 {
		parts = append(parts, count(t.Redirects, "redirect"))
	}
	for _, group := range []struct {
		causes map[string]int64
		words  func(n int64) string
	}{
		{t.Flawed, func(n int64) string { return humanize.Comma(n) + " stored with a flaw" }},
		{t.Errors, func(n int64) string { return count(n, "error answer") }},
		{t.Failed, func(n int64) string { return count(n, "failed URL") }},
		{t.Skipped, func(n int64) string { return humanize.Comma(n) + " skipped" }},
	} {
		if n := total(group.causes); n > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", group.words(n), mainCauses(group.causes)))
		}
	}
	return strings.Join(slices.Concat([]string{strings.Join(parts, ", ")}, advice(s), s.Notes), "; ")
}

func total(causes map[string]int64) (sum int64) {
	for _, n := range causes {
		sum += n
	}
	return sum
}

func largestFirst(causes map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(causes), func(a, b string) int { return cmp.Or(cmp.Compare(causes[b], causes[a]), cmp.Compare(a, b)) })
}

func mainCauses(causes map[string]int64) string {
	names := largestFirst(causes)
	if len(names) == 1 {
		return names[0]
	}
	shown := names[:min(len(names), 3)]
	for i, name := range shown {
		shown[i] = humanize.Comma(causes[name]) + " " + name
	}
	return strings.Join(shown, ", ")
}

// advice has the remedy for the largest cause of trouble, and that for the largest cause of skips.
func advice(s api.Status) (sentences []string) {
	trouble := map[string]int64{}
	for _, causes := range []map[string]int64{s.Tally.Flawed, s.Tally.Errors, s.Tally.Failed} {
		for cause, n := range causes {
			trouble[cause] += n
		}
	}
	for _, causes := range []map[string]int64{trouble, s.Tally.Skipped} {
		for _, cause := range largestFirst(causes) {
			if r, known := remedies[cause]; known && (r.setting == "" || s.Settings[r.setting] != r.value) {
				sentences = append(sentences, r.advice)
				break
			}
		}
	}
	switch quiet := len(sentences) == 0 && len(trouble) == 0; {
	case quiet && s.Tally.Reached && s.Tally.OK == 0 && s.Settings["types"] != "all":
		sentences = append(sentences, "no page has a type among --types "+s.Settings["types"])
	case quiet && s.Tally.OK == 1 && s.Settings["max-depth"] != "0" && s.Settings["max-pages"] != "1" && s.Settings["scope"] != "any":
		sentences = append(sentences, "no link led to another page in scope, and links to other hosts need --scope domain or any")
	case len(trouble) > 0:
		sentences = append(sentences, "`crawler errors` says more")
	case !s.Tally.Reached:
		sentences = append(sentences, "`crawler errors --all` says more")
	}
	return sentences
}
