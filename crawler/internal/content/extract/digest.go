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

// Digest returns a hash of what a page says: its title, and the words, link targets and described
// images outside its navigation, header, footer and sidebars. Markup, tokens, tracking pixels and
// the time at which the page was made do not count. A body that is not HTML counts whole.
//
// It does not ask the model, so that a price which the model takes for clutter still counts, and a
// new model changes no digest.
func (d *Document) Digest() uint64 {
	if d.tree == nil {
		return xxh3.Hash(d.body)
	}
	root, kept := d.view()
	var said strings.Builder
	if !kept {
		classify.DropFrame(root, d.hints())
		said.WriteString(d.meta["<title>"] + "\x00")
	}
	for line := range strings.SplitSeq(view.Text(root), "\n") {
		said.WriteString(withoutStamps(line))
		said.WriteByte(' ')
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
			said.WriteString("\x00" + withoutTokens(resolve(n.Attribute("href"))))
		case n.Tag == atom.Img && n.Attribute("alt") != "":
			said.WriteString("\x00" + n.Attribute("alt"))
		}
		return true
	}
	targets(root)
	if d.Cut {
		said.Write(d.body) // what was not read may have changed
	}
	return xxh3.HashString(said.String())
}

var (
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
