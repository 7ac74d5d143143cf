// Package config declares the crawler's settings and reads them from flags,
// CRAWLER_* variables and a TOML file, in that order of precedence.
//
// A setting is declared once, as a tagged field of [Settings] or [Node], and
// that gives its flag, variable, key and line of help. The tags are:
//
//	json     the name
//	help     the line of help
//	default  the default, as a user would type it
//	none     the word that stands for no value; "none" itself then works too
//	min, max the range of a number, size or duration
//	form     the entry of forms that checks a text; "size" marks a number of bytes
//	choices  the words that a text may be
//	affects  what a change makes the crawl do again; see [Effects]
//
// Files and the environment are read by [Load] alone. What it returns as
// [Changes] is self-contained, so every node that applies the same changes to
// the same settings gets the same result.
package config
