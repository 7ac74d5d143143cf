package config

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"crawler/scheduler/weburl"
)

const (
	secret     = "hunter2"
	cookieFile = "example.org\tFALSE\t/\tFALSE\t0\tsession\t" + secret + "\n"
)

func mustApply(t *testing.T, s Settings, changes Changes) Settings {
	t.Helper()
	s, err := s.With(changes)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDefaults(t *testing.T) {
	equal(t, Defaults(), Settings{
		Scope: "prefix", MaxDepth: -1, Delay: 500 * time.Millisecond, PerHost: 1, PerIP: 16, Replicas: 2, Sitemaps: true, Assets: NoAssets, Render: RenderNone, Actions: "skip", NoFollow: true, Robots: true, QueryLog: true,
		DropParams: weburl.DefaultParams, Traps: true, MaxSubdomains: 10000, MaxBody: 1 << 30, MaxDecoded: 128 << 20,
		MaxHeader: 256 << 10, MaxLinks: 200000, MaxURLLength: 8192, Timeout: 30 * time.Second, MaxFetchTime: 5 * time.Minute,
		ForgetAfter: 30 * time.Minute,
	})
	equal(t, Defaults().Agent(), "crawler/"+Version)
}

func TestEveryFormTagExists(t *testing.T) {
	for _, d := range allSettings {
		if d.placeholder() == "" && !d.isSwitch() || d.help == "" {
			t.Errorf("%s lacks a known form or its help", d.name)
		}
	}
}

func TestValuesAreMadeCanonical(t *testing.T) {
	for _, c := range [][3]string{
		{"scope", "Domain", "domain"},
		{"max-depth", "0", "0"}, {"max-depth", "-1", "none"}, {"max-depth", "None", "none"},
		{"max-pages", "1_000", "1000"}, {"max-pages", "0", "none"}, {"max-pages", "010", "10"},
		{"max-disk", "10MB", "10MB"}, {"max-disk", "1.5 gib", "1536MiB"}, {"max-disk", "0", "none"}, {"max-body", "1001", "1001B"},
		{"delay", "0", "0"}, {"delay", "0.25s", "250ms"}, {"delay", "90m", "1h30m"}, {"delay", "600s", "10m"},
		{"revisit-after", "168h", "7d"}, {"revisit-after", "1.5d", "36h"}, {"revisit-after", "1d12h", "36h"}, {"revisit-after", "none", "off"},
		{"traps", "no", "off"}, {"include", "(none)", "(none)"}, {"keep-versions", "0", "all"},
		{"types", "Text/HTML, image/*,", "text/html, image/*"}, {"types", "", "all"},
		{"drop-params", "", "none"}, {"drop-params", "SID,ref_*", "sid, ref_*"},
		{"user-agent", "", "crawler/" + Version}, {"user-agent", " mine/1 ", "mine/1"},
	} {
		if got := mustApply(t, Defaults(), Changes{c[0]: {c[1]}}).Shown()[c[0]]; got != c[2] {
			t.Errorf("--%s %q gives %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestNoneClearsAList(t *testing.T) {
	narrowed := mustApply(t, Defaults(), Changes{"include": {"/docs/"}})
	equal(t, mustApply(t, narrowed, Changes{"include": {"none"}}), Defaults())
}

func TestBadValuesAreRefusedAndChangeNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"scope", "site", "prefix, host, domain or any"},
		{"exclude", "*.pdf", "not a regular expression"},
		{"max-depth", "-2", "at least 0"}, {"max-pages", "1,000", "digits only"}, {"max-pages", "9223372036854775808", "whole number"},
		{"per-host", "0", "at least 1"}, {"replicas", "none", "whole number"}, {"max-url-length", "16001", "at most 16000"},
		{"max-disk", "1,5GB", "not a size"}, {"max-disk", "10", "at least 1KiB"}, {"max-disk", "9EiB", "not a size"}, {"max-body", "2TiB", "at most 1TiB"},
		{"delay", "5", "with a unit"}, {"delay", "-1s", "at least 0"}, {"delay", "", "not a duration"}, {"timeout", "0", "at least 1ms"},
		{"revisit-after", "200000d", "not a duration"}, {"revisit-after", "1h2d", "not a duration"}, {"revisit-after", "d", "not a duration"},
		{"types", "pdf", "not a media type"}, {"types", "*/*", "or all"}, {"drop-params", "a=b", "not a parameter"},
		{"user-agent", "a\x1b[2J", "control character"}, {"user-agent", "caf\xe9", "UTF-8"},
		{"header", secret, "no colon"}, {"header", "A: " + secret + "\r\nB: c", "line break"}, {"header", "A b: " + secret, "malformed"},
		{"proxy", "ftp://a:" + secret + "@proxy", "proxy"}, {"cookies", secret, "line 1"}, {"dns-server", "udp://a", "HOST:PORT"},
		{"workers", "1", "no crawl setting"},
	} {
		got, err := Defaults().With(Changes{"assets": {"on"}, c[0]: {c[1]}})
		wantError(t, err, c[0], c[2])
		equal(t, got, Defaults())
	}
}

func TestQuantitiesSurviveFormatting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		unit := []int64{1, 1000, 1 << 20, 1e9, int64(time.Minute), int64(time.Hour), int64(day)}[r.IntN(7)]
		n := r.Int64N(math.MaxInt64/unit) >> r.IntN(63) * unit
		for _, q := range []quantity{counts, sizes, durations} {
			if back, err := q.parse(q.format(n)); back != n || err != nil {
				t.Fatalf("%d is written %q and read as %d, %v", n, q.format(n), back, err)
			}
		}
	}
}

var withSecrets = Changes{
	"header": {"X-Key: " + secret}, "basic-auth": {"me:" + secret}, "cookies": {cookieFile},
	"proxy": {"socks5://me:" + secret + "@proxy.test:1080"},
}

func TestSettingsAndChangesSurviveJSON(t *testing.T) {
	s := mustApply(t, mustApply(t, Defaults(), withSecrets), Changes{"drop-params": {}, "max-depth": {"0"}, "max-pages": {"9007199254740993"}})
	encoded, err := json.Marshal(s)
	var back Settings
	if err != nil || json.Unmarshal(encoded, &back) != nil || !strings.Contains(string(encoded), `"max-depth":0`) {
		t.Fatalf("%s: %v", encoded, err)
	}
	equal(t, back, s)

	all := Changes{}
	for _, d := range crawlSettings {
		all[d.name] = d.get(&s)
	}
	equal(t, mustApply(t, Defaults(), all), s)
}

func TestSecretsAreNeverShown(t *testing.T) {
	s := mustApply(t, Defaults(), withSecrets)
	if all := fmt.Sprint(s.Shown(), s.DescribeScope(""), Defaults().Differences(withSecrets)); strings.Contains(all, secret) {
		t.Errorf("a secret shows in %s", all)
	}
	equal(t, s.Shown()["header"], "X-Key: ***")
	equal(t, s.Shown()["proxy"], "socks5://***@proxy.test:1080")
	equal(t, s.Headers, withSecrets["header"])
}

func TestDifferences(t *testing.T) {
	group := mustApply(t, Defaults(), withSecrets)
	equal(t, group.Differences(withSecrets), nil)
	equal(t, group.Differences(Changes{"delay": {"1s"}, "per-host": {"1"}, "exclude": {}, "basic-auth": {"me:other"}}),
		[]string{"--basic-auth differs from the group's", "--delay is 1s here, but 500ms in the group"})
}

func TestSince(t *testing.T) {
	last := Changes{"delay": {"1s"}, "per-host": {"2"}, "assets": {"on"}, "include": nil}
	now := Changes{"delay": {"1s"}, "per-host": {"3"}, "exclude": {}, "include": {}}
	equal(t, now.Since(last), Changes{"per-host": {"3"}, "exclude": {}})
	equal(t, now.Since(nil), now)
}

func TestDescribeScope(t *testing.T) {
	equal(t, Defaults().DescribeScope(""), "pages under the seeds' folders, with no limit on depth, pages or disk")
	s := mustApply(t, Defaults(), Changes{"scope": {"host"}, "exclude": {"a", "b"}, "max-depth": {"1"}, "max-pages": {"5000"}, "max-disk": {"2GB"}})
	equal(t, s.DescribeScope(""), "pages on the seeds' hosts, no URLs that match a or b, at most 1 link from a seed, at most 5,000 pages in all, at most 2GB on disk")
}
