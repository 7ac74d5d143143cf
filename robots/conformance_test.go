package robots

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

const conformance = "../../shared/conformance/"

// exceptions are the cases of Google's suite that we decide otherwise.
var exceptions = map[string]string{
	"non-ascii-paths/3": "RFC 9309 escapes non-ASCII bytes of the URL too before comparing",
	"non-ascii-paths/5": "RFC 9309 escapes non-ASCII bytes of the URL too before comparing",
	"non-ascii-paths/6": "RFC 9309 holds %62%61%7A and baz to be the same",
	"index-page/1":      "that allowing index.html allows its folder is Google's own rule",
}

type googleCase struct {
	file, url, agent  string
	allowed, standard bool
}

var (
	quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	textField = regexp.MustCompile(`(\w+):\s*((?:` + quoted.String() + `\s*)+|\w+)`)
	origin    = regexp.MustCompile(`^\w+://[^/]*`)
)

// readGoogleCases reads as much of the protobuf text format as the suite uses.
func readGoogleCases(t *testing.T, path string) (cases []googleCase) {
	var file string
	for _, field := range textField.FindAllStringSubmatch(string(readShared(t, path)), -1) {
		var value string
		for _, piece := range quoted.FindAllString(field[2], -1) {
			text, err := strconv.Unquote(piece)
			if err != nil {
				t.Fatalf("%s: %s: %v", path, piece, err)
			}
			value += text
		}
		switch last := len(cases) - 1; field[1] {
		case "robotstxt":
			file = value
		case "testurl":
			cases = append(cases, googleCase{file: file, url: value, standard: true})
		case "useragent":
			cases[last].agent = value
		case "expected_outcome":
			cases[last].allowed = field[2] == "ALLOWED"
		case "test_type":
			cases[last].standard = field[2] != "GOOGLE_SPECIFIC"
		}
	}
	return cases
}

func readShared(t *testing.T, path string) []byte {
	if _, err := os.Stat(conformance); err != nil {
		t.Skip("the public test data is not in " + conformance)
	}
	data, err := os.ReadFile(conformance + path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestConformanceGoogle(t *testing.T) {
	const folder = "robotstxt-spec-test/correctness/"
	readShared(t, folder+"groups.textproto")
	paths, _ := filepath.Glob(conformance + folder + "*.textproto")
	passed, total := map[bool]int{}, map[bool]int{}
	for _, path := range paths {
		for i, c := range readGoogleCases(t, folder+filepath.Base(path)) {
			name := fmt.Sprintf("%s/%d", strings.TrimSuffix(filepath.Base(path), ".textproto"), i+1)
			target := "/" + strings.TrimPrefix(origin.ReplaceAllString(c.url, ""), "/")
			got, _ := Parse([]byte(c.file), c.agent).Allows(target)
			total[c.standard]++
			if got == c.allowed {
				passed[c.standard]++
			}
			if reason, excepted := exceptions[name]; excepted == (got == c.allowed) {
				t.Errorf("%s: allowed is %v for %+#v; listed as an exception: %q", name, got, c, reason)
			}
		}
	}
	t.Logf("standard: %d of %d; specific to Google: %d of %d", passed[true], total[true], passed[false], total[false])
	if total[true] != 124 {
		t.Errorf("read %d standard cases, want 124", total[true])
	}
}

// The files come without expected results; these are model-labelled.
func TestConformanceCrawlerCommons(t *testing.T) {
	for _, c := range []struct {
		file, agent, allowed, refused string
		delay                         time.Duration
		sitemaps                      int
	}{
		{"crawl-delay-group-merging", "mybot", "/login/", "/private/", 10 * time.Second, 0},
		{"crawl-delay-group-merging", "yourbot", "/", "/login/", 0, 0},
		{"crawl-delay-group-merging", "other", "/private/", "", 30 * time.Second, 0},
		{"extensions-group-merging", "mybot", "/", "/private/", 0, 0},
		{"directive-typos-robots", "bot1", "/useragent/", "/dissalow/", 0, 0},
		{"format-errors-robots", "bot2", "/", "/no-colon-useragent/", 0, 1},
		{"malformed-path", "other", "/wiki/", "/wiki/Wikipedia_talk%3Mediation_Committee/", 0, 0},
		{"merge-rules", "wget", "/foo/bar", "/tmp/bar", 0, 0},
		{"relative-sitemap-robots", "other", "/", "/files/", 0, 1},
		{"sitemap-robots-dedup", "other", "/", "", 0, 1},
		{"rfc9309-example-longest-match-robots", "foobot", "/example/page/", "/example/page/disallowed.gif", 0, 0},
		{"rfc9309-example-simple-robots", "foobot", "/example/page.html", "/example/", 0, 0},
		{"rfc9309-example-simple-robots", "other", "/publications/", "/a.gif", 0, 0},
		{"robots-with-utf8-bom", "other", "/", "/profile", 0, 1},
		{"robots-with-utf16le-bom", "other", "/", "/profile", 0, 1},
		{"robots-with-utf16be-bom", "other", "/", "/profile", 0, 1},
	} {
		rules := Parse(readShared(t, "crawler-commons/robots/"+c.file+".txt"), c.agent)
		allowed, _ := rules.Allows(c.allowed)
		leaked, _ := rules.Allows(c.refused)
		if !allowed || leaked && c.refused != "" || rules.CrawlDelay() != c.delay || len(rules.Sitemaps()) != c.sitemaps {
			t.Errorf("%+v: got %+v", c, rules)
		}
	}
}
