package config

import (
	"cmp"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// DescribeScope says in plain words what the crawl takes in, as a phrase that
// can follow "Crawling". Folders names where the seeds lie, or is "".
func (s Settings) DescribeScope(folders string) string {
	parts := []string{map[string]string{
		"prefix": "pages under " + cmp.Or(folders, "the seeds' folders"),
		"host":   "pages on the seeds' hosts",
		"domain": "pages on the seeds' domains and their subdomains",
		"any":    "pages on any host that the seeds lead to",
	}[s.Scope]}
	add := func(when bool, words ...string) {
		if when {
			parts = append(parts, strings.Join(words, " "))
		}
	}
	add(len(s.Include) > 0, "only URLs that match", strings.Join(s.Include, " or "))
	add(len(s.Exclude) > 0, "no URLs that match", strings.Join(s.Exclude, " or "))
	add(len(s.Types) > 0, "only of type", strings.Join(s.Types, " or "))
	add(s.Assets == AllAssets, "with their images, scripts and styles")
	add(s.Assets == SameSiteAssets, "with the images, scripts and styles on their own sites")
	add(s.MaxDepth == 0, "only the seeds themselves")
	add(s.MaxDepth > 0, "at most", english.Plural(s.MaxDepth, "link", ""), "from a seed")
	add(s.MaxPagesPerHost > 0, "at most", english.Plural(int(s.MaxPagesPerHost), "page", ""), "from each host")
	add(s.MaxPages > 0, "at most", english.Plural(int(s.MaxPages), "page", ""), "in all")
	add(s.MaxDisk > 0, "at most", formatSize(s.MaxDisk), "on disk")
	add(s.MaxDepth < 0 && s.MaxPagesPerHost == 0 && s.MaxPages == 0 && s.MaxDisk == 0, "with no limit on depth, pages or disk")
	return strings.Join(parts, ", ")
}
