package api

import "crawler/scheduler/weburl"

// LinkOptions narrow a scan of Links. Its URLs, if it has any, name the one page whose links are meant.
type LinkOptions struct {
	// To picks the links to any of these URLs. With Broken, it also picks those that redirects lead there.
	To     []weburl.URL `json:"to,omitempty"`
	Broken bool         `json:"broken,omitempty"`
	// Redirects picks only the redirects, and leaves out what became of their targets.
	Redirects bool `json:"redirects,omitempty"`
}

// Link is a link of the latest version of a page.
type Link struct {
	From     weburl.URL `json:"from"`
	To       weburl.URL `json:"to"`
	Fragment string     `json:"fragment,omitempty"`
	Text     string     `json:"text"`
	Kind     string     `json:"kind"` // link, asset or redirect
	NoFollow bool       `json:"nofollow,omitempty"`
	Target
}

// Target is what a link comes to, after any redirects.
type Target struct {
	Status int        `json:"status"` // 0 with no answer
	State  string     `json:"state"`  // as in a URLState
	Cause  string     `json:"cause"`  // as in a URLState, or CauseFragment
	Broken bool       `json:"broken"`
	Final  weburl.URL `json:"final,omitempty"` // where the redirects end, if there are any
}

// CauseFragment marks a link to a place that its target lacks.
const CauseFragment = "fragment"

// Probe is a question about a URL, which a node asks the one that keeps it.
type Probe struct {
	URL      weburl.URL `json:"url"`
	Fragment string     `json:"fragment,omitempty"` // does its page lack this?
	Refresh  bool       `json:"refresh,omitempty"`  // a page's refresh counts as a redirect, as it does for a seed
	LinksTo  weburl.URL `json:"links_to,omitempty"` // does its page link there? Nothing else is then answered.
}

// Probed is the answer to a Probe. It follows no redirect.
type Probed struct {
	Target
	Redirect Probe `json:"redirect,omitzero"`
	Unlinked bool  `json:"unlinked,omitempty"` // the page does not link there
}
