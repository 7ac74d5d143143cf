package extract

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/classify"
	"crawler/crawler/internal/content/extract/view"
	"crawler/scheduler/weburl"
)

// Digest returns a hash of [Document.Said], which does not depend on where lines end. A body that is
// not HTML, was not all read, or shows nothing without scripts counts whole.
func (d *Document) Digest() uint64 {
	said := d.Said()
	_, shown, _ := strings.Cut(said, "\n")
	if d.Cut || strings.TrimSpace(shown) == "" {
		return xxh3.Hash(d.body)
	}
	return xxh3.HashString(strings.ReplaceAll(said, "\n", " "))
}

// Said returns the lines that an HTML page says: its title and canonical address, and the words, link targets and images
// outside its navigation, header, footer and sidebars. Markup, tokens, tracking pixels and the time at
// which the page was made are left out.
//
// It does not ask the model, so that a price which the model takes for clutter still counts.
func (d *Document) Said() string {
	if d.tree == nil {
		return ""
	}
	root, kept := d.view()
	var said strings.Builder
	if !kept {
		classify.DropFrame(root, d.hints())
		said.WriteString("title: " + d.meta["<title>"] + " " + withoutTokens(string(d.Canonical())))
	}
	for line := range strings.SplitSeq(view.Text(root), "\n") {
		said.WriteString("\n" + withoutStamps(line))
	}
	resolve := d.resolver()
	// targets reports whether any of n is kept.
	var targets func(n *view.Node) bool
	targets = func(n *view.Node) bool {
		shown := n.First == nil
		for child := n.First; child != nil && !n.Dropped; child = child.Next {
			shown = targets(child) || shown
		}
		switch {
		case n.Dropped || !shown:
			return false
		case n.Tag == atom.A && n.First != nil && n.Attribute("href") != "" && n.Attribute("href")[0] != '#':
			said.WriteString("\nlink: " + withoutTokens(resolve(n.Attribute("href"))))
		case n.Tag == atom.Img:
			image := view.OneLine(n.Attribute("alt") + " " + picture.FindString(n.Text))
			if image != "" {
				said.WriteString("\nimage: " + image)
			}
		}
		return true
	}
	targets(root)
	return said.String()
}

var (
	// picture matches the file name of an image that is no counter or tracker, which are GIFs and scripts.
	picture = regexp.MustCompile(`(?i)[^/?#=&]+\.(?:jpe?g|png|webp|avif|svg)\b`)
	// stamp matches a phrase such as "page generated at" with the date, time or duration that follows.
	stamp = regexp.MustCompile(`(?i)(?:\b(?:generated|rendered|page (?:was )?(?:served|created|loaded|built|cached|processed)|` +
		`(?:server|current|render|generation|load|execution) time|time (?:is )?now)\b(?: by \S+(?: v?\d[\w.]*)?)?|生成于|生成时间|生成時間|当前时间)` +
		`((?:[\s,:：(/-]*(?:\d[\d:./+TZ年月日时分秒-]*|(?:at|on|in|is|with|[ap]m|utc|gmt|[a-z]{1,2}[sd]t|cet|st|nd|rd|th|[mµ]?s|(?:milli)?sec(?:ond)?s?|queries|` +
		`(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})\b))+)`)
	// moment tells those from other numbers, as in "generated 500 jobs".
	moment = regexp.MustCompile(`(?i)\d:\d\d|\d[-/.年]\d\d?[-/.月]\d|\d{10}|\d ?(?:[mµ]?s|(?:milli)?sec\w*)\b|(?:[a-z]{3} \d\d?,?|\d [a-z]{3,9}) \d{4}`)
	// stampWords spares most lines the slow search.
	stampWords = []string{"enerated", "endered", "age ", " time", " Time", "ime is now", "ime now", "ENERATED", "生成", "当前"}
)

func withoutStamps(line string) string {
	const longest = 200 // bytes at the end of a line, where a stamp stands
	start, end := line[:max(0, len(line)-longest)], line[max(0, len(line)-longest):]
	if !strings.ContainsAny(end, "0123456789") || !slices.ContainsFunc(stampWords, func(word string) bool { return strings.Contains(end, word) }) {
		return line
	}
	return start + stamp.ReplaceAllStringFunc(end, func(phrase string) string {
		if moment.MatchString(phrase) {
			return ""
		}
		return phrase
	})
}

var (
	tokenParams = weburl.NewParams(slices.Concat(weburl.DefaultParams, strings.Fields(
		"csrf* _csrf* xsrf* _xsrf* token _token authenticity_token __requestverificationtoken form_key formhash sectok sesskey nonce _nonce _wpnonce "+
			"session sessionid session_id _ cb cachebust* cache_bust* nocache bust rand rnd x-amz-* x-goog-* signature sig expires")))
	// These select content on one site and only bust caches on another: /watch?v=, /viewtopic?t=.
	versionParams = weburl.NewParams(strings.Fields("v ver version t ts time timestamp"))
	// unixTime matches one of those that holds a time, and a session's hash as forums pass it.
	unixTime = regexp.MustCompile(`\b(?:v|ver|t|ts|time|timestamp)=1\d{9}(?:\d{3})?\b|\b(?:sid|s)=[0-9a-f]{32}\b`)
)

func withoutTokens(target string) string {
	if !strings.ContainsAny(target, "?;") || !strings.HasPrefix(target, "http") {
		return target
	}
	address, fragment, _ := strings.Cut(target, "#")
	u := tokenParams.Strip(weburl.URL(address))
	if slices.Contains(strings.Fields(".pdf .zip .gz .png .jpg .jpeg .gif .webp .svg .css .js .mp3 .mp4 .csv"), path.Ext(u.Path())) {
		u = versionParams.Strip(u)
	}
	return strings.TrimSuffix(strings.TrimRight(unixTime.ReplaceAllString(string(u), ""), "?&")+"#"+fragment, "#")
}
