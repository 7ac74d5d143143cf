package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"crawler/scheduler/weburl"
)

// Version is the program's version. A release sets it with -ldflags.
var Version = "0.1.0-dev"

// Settings are the crawl settings, which belong to the group. A limit that is
// off is 0, but for MaxDepth, where it is -1.
type Settings struct {
	Scope           string        `json:"scope" affects:"links" default:"prefix" choices:"prefix,host,domain,any" help:"which links to follow: prefix (under a seed's folder), host, domain or any"`
	Include         []string      `json:"include" affects:"links" form:"regexp" none:"none" help:"fetch only URLs that match one of these; repeatable"`
	Exclude         []string      `json:"exclude" affects:"links" form:"regexp" none:"none" help:"never fetch URLs that match, even if included; repeatable"`
	Prefer          []string      `json:"prefer" form:"regexp" none:"none" help:"fetch URLs that match before others of their host; repeatable"`
	MaxDepth        int           `json:"max-depth" affects:"links" none:"none" min:"0" help:"fetch only pages within this many links of a seed; 0 fetches only the seeds"`
	MaxPages        int64         `json:"max-pages" none:"none" help:"stop when the group has stored this many pages"`
	MaxPagesPerHost int64         `json:"max-pages-per-host" affects:"links" none:"none" help:"store at most this many pages from each host"`
	MaxDisk         int64         `json:"max-disk" form:"size" none:"none" min:"1KiB" help:"stop when the stores of all nodes together take this much disk"`
	GiveUpAfter     time.Duration `json:"give-up-after" affects:"failures" none:"auto" help:"give up on a host that has kept failing for this long; auto is 2m if it has never answered, and else 1h"`
	Delay           time.Duration `json:"delay" default:"500ms" help:"wait at least this long after a host's answer before asking it again; 0 also drops the extra wait after slow answers"`
	PerHost         int           `json:"per-host" default:"1" min:"1" help:"how many requests may be open at one host"`
	PerIP           int           `json:"per-ip" default:"16" none:"none" help:"how many requests the whole group may have open at one IP address"`
	Replicas        int           `json:"replicas" default:"2" min:"1" help:"how many nodes keep a copy of each page, if the group has that many"`
	Sitemaps        bool          `json:"sitemaps" affects:"links" default:"on" help:"read the sitemaps that robots.txt names, and seeds that are sitemaps or feeds"`
	Assets          Assets        `json:"assets" affects:"links" form:"assets" default:"off" help:"also fetch the images, scripts and styles of pages, even past --max-depth: on (from any host), same-site or off"`
	CheckLinks      bool          `json:"check-links" since:"2" affects:"links" help:"ask once for each link that leaves the scope, to learn if it is broken; its body is neither stored nor followed"`
	Render          Render        `json:"render" since:"2" affects:"links" form:"render" default:"off" help:"run pages in an installed Chromium: on (those that need their scripts), all or off"`
	Actions         string        `json:"actions" since:"2" affects:"links" default:"skip" choices:"skip,follow" help:"what to do with links that would log out or change something: skip or follow"`
	NoFollow        bool          `json:"nofollow" since:"2" affects:"links" default:"on" help:"skip the links of pages that say nofollow"`
	Robots          bool          `json:"robots" since:"2" affects:"links,failures" default:"on" help:"obey robots.txt; off ignores it on the seeds' own hosts, and nowhere else"`
	Types           []string      `json:"types" affects:"links" form:"media type" none:"all" help:"media types to store, such as text/html,image/*"`
	DropParams      []string      `json:"drop-params" affects:"links" form:"parameter" none:"none" help:"tracking and session parameters to drop from URLs; a final * matches any ending"`
	UserAgent       string        `json:"user-agent" affects:"links,failures" form:"user agent" none:"auto" help:"the User-Agent header; auto is crawler/VERSION"`
	Headers         []string      `json:"header" affects:"failures,login" form:"header" none:"none" help:"a header to send only to the sites of the seeds on start; repeatable"`
	BasicAuth       string        `json:"basic-auth" affects:"failures,login" form:"basic auth" none:"none" help:"a login to send only to the sites of the seeds on start"`
	Cookies         string        `json:"cookies" affects:"failures,login" form:"cookies" none:"none" help:"cookies to start with, in Netscape format"`
	Proxy           string        `json:"proxy" affects:"failures" form:"proxy" none:"none" help:"an HTTP or SOCKS5 proxy for all requests"`
	CACerts         string        `json:"ca-cert" affects:"failures" form:"certificates" none:"none" help:"PEM certificates to trust besides the system's"`
	Insecure        bool          `json:"insecure" since:"2" affects:"failures" help:"accept any certificate on the seeds' own hosts, and mark those pages"`
	DNSServer       string        `json:"dns-server" affects:"failures" form:"dns server" none:"system" help:"the DNS server to ask for the addresses of hosts"`
	AllowPrivate    bool          `json:"allow-private" affects:"failures" help:"also fetch from loopback, private and link-local addresses that no seed names"`
	Traps           bool          `json:"traps" affects:"links" default:"on" help:"stop at endless URL spaces, such as calendars and repeating paths"`
	MaxSubdomains   int           `json:"max-subdomains" affects:"links" default:"10000" none:"none" help:"crawl roughly this many hosts at most under one domain"`
	MaxBody         int64         `json:"max-body" affects:"failures" form:"size" default:"1GiB" min:"1" max:"1TiB" help:"download at most this much of a body; a longer one is stored up to here and marked as truncated"`
	MaxDecoded      int64         `json:"max-decoded" affects:"links" form:"size" default:"128MiB" min:"1" help:"look for links in at most this much of a page, after decompressing it"`
	MaxHeader       int64         `json:"max-header" affects:"failures" form:"size" default:"256KiB" min:"1KiB" help:"refuse an answer whose headers are larger than this"`
	MaxLinks        int           `json:"max-links" affects:"links" default:"200000" min:"1" help:"take at most this many links from one page"`
	MaxURLLength    int           `json:"max-url-length" affects:"links" default:"8192" min:"16" max:"16000" help:"skip URLs that are longer than this many bytes"`
	Timeout         time.Duration `json:"timeout" affects:"failures" default:"30s" min:"1ms" help:"wait at most this long for a connection, or for the next bytes of an answer"`
	MaxFetchTime    time.Duration `json:"max-fetch-time" affects:"failures" default:"5m" min:"1ms" help:"cut off a very slow answer after this long; a steady download may take longer"`
	RevisitAfter    time.Duration `json:"revisit-after" none:"off" help:"fetch each page again once it is this old, with a conditional request"`
	KeepVersions    int           `json:"keep-versions" none:"all" help:"how many versions of each page to keep"`
	Index           bool          `json:"index" since:"2" help:"keep the search index; the first search turns it on, and off deletes it"`
	QueryLog        bool          `json:"query-log" since:"2" default:"on" help:"count what is searched for, with nothing about who asked; off deletes the log"`
	ForgetAfter     time.Duration `json:"forget-after" default:"30m" min:"1s" help:"drop a member that has been down for this long, once its pages are copied to others"`
}

// Defaults gives the settings of a crawl for which the user chose none.
func Defaults() Settings {
	s := defaultsOf[Settings](crawlSettings)
	s.DropParams = slices.Clone(weburl.DefaultParams)
	return s
}

// Changes holds the crawl settings that the user gave: by name, their values in
// canonical form, with the text of a file in place of its path. "none" clears a
// limit, and no value or an empty one clears a list.
type Changes map[string][]string

// With gives s after the changes, or s and an error if any of them is not valid.
// It depends on nothing but its arguments.
func (s Settings) With(changes Changes) (Settings, error) {
	changed := s
	for _, name := range changes.names() {
		d := crawlSettings.named(name)
		if d == nil {
			return s, fmt.Errorf("version %s has no crawl setting %q; did you mean %q?", Version, name, crawlSettings.nearest(name))
		}
		if err := d.set(&changed, changes[name]); err != nil {
			return s, fmt.Errorf("--%s: %w", name, err)
		}
	}
	if err := changed.Credentials().Check(); err != nil {
		return s, fmt.Errorf("--header: %w", err)
	}
	return changed, nil
}

// Effects says what must be done again after a change of settings.
type Effects struct {
	Links    bool // other links of the stored pages are followed
	Failures bool // what has failed or was refused may now go well
	Login    bool // sites may take the crawler for somebody else
}

// EffectsOf compares s with the settings that replace it.
func (s Settings) EffectsOf(next Settings) (e Effects) {
	for _, d := range crawlSettings {
		if !slices.Equal(d.get(&s), d.get(&next)) {
			e.Links = e.Links || slices.Contains(d.affects, "links")
			e.Failures = e.Failures || slices.Contains(d.affects, "failures")
			e.Login = e.Login || slices.Contains(d.affects, "login")
		}
	}
	return e
}

// Differences has a sentence, with no full stop and no secret, on each of the
// changes that would alter s.
func (s Settings) Differences(changes Changes) []string {
	var sentences []string
	for _, name := range changes.names() {
		changed, err := s.With(Changes{name: changes[name]})
		if err != nil {
			sentences = append(sentences, err.Error())
			continue
		}
		d := crawlSettings.named(name)
		switch given, ours := d.shown(&changed), d.shown(&s); {
		case slices.Equal(d.get(&changed), d.get(&s)):
		case given == ours:
			sentences = append(sentences, fmt.Sprintf("--%s differs from the group's", name))
		default:
			sentences = append(sentences, fmt.Sprintf("--%s is %s here, but %s in the group", name, given, ours))
		}
	}
	return sentences
}

// Since gives those of c that last does not have with the same values.
func (c Changes) Since(last Changes) Changes {
	fresh := Changes{}
	for name, values := range c {
		if before, had := last[name]; !had || !slices.Equal(values, before) {
			fresh[name] = values
		}
	}
	return fresh
}

func (c Changes) names() []string { return slices.Sorted(maps.Keys(c)) }

// Shown gives every setting as text, by name, with secrets masked.
func (s Settings) Shown() map[string]string {
	s.UserAgent = s.Agent()
	shown := make(map[string]string, len(crawlSettings))
	for _, d := range crawlSettings {
		shown[d.name] = d.shown(&s)
	}
	return shown
}

// Agent gives the User-Agent header to send.
func (s Settings) Agent() string { return cmp.Or(s.UserAgent, "crawler/"+Version) }
