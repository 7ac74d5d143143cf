package config

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"crawler/crawler/internal/testweb"
)

func load(addFlags func(*pflag.FlagSet), environ []string, arguments ...string) (Loaded, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addFlags(flags)
	if err := flags.Parse(arguments); err != nil {
		return Loaded{}, err
	}
	return Load(flags, environ)
}

func mustLoad(t *testing.T, addFlags func(*pflag.FlagSet), environ []string, arguments ...string) (Loaded, Settings) {
	t.Helper()
	loaded, err := load(addFlags, environ, arguments...)
	if err != nil {
		t.Fatal(err)
	}
	return loaded, mustApply(t, Defaults(), loaded.Changes)
}

func writeFile(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), secret) {
			t.Errorf("got error %v, want one with %q and no secret", err, part)
		}
	}
}

func TestFlagsWinOverVariablesOverFile(t *testing.T) {
	file := writeFile(t, t.TempDir(), "c.toml", "delay = '3s'\nper-host = 3\nreplicas = 3\nworkers = 3\nexclude = ['a', 'b']\n")
	environ := []string{"CRAWLER_CONFIG=" + file, "CRAWLER_DELAY=2s", "CRAWLER_PER_HOST=2", "CRAWLER_REPLICAS=",
		"CRAWLER_INCLUDE=x{1,2}\ny", "CRAWLER_JOIN=a, b:1", "CRAWLER_PORT=tcp://set-by-an-orchestrator"}
	loaded, _ := mustLoad(t, StartFlags, environ, "--delay", "9s", "--delay", "1000ms", "--exclude", "c", "--exclude", "d,e")
	equal(t, loaded.Changes, Changes{"delay": {"1s"}, "per-host": {"2"}, "replicas": {"3"}, "include": {"x{1,2}", "y"}, "exclude": {"c", "d,e"}})
	equal(t, loaded.Node.Workers, 3)
	equal(t, loaded.Node.Join, []string{"a", "b:1"})
	equal(t, loaded.Given, map[string]bool{"delay": true, "per-host": true, "replicas": true, "include": true, "exclude": true, "workers": true, "join": true})
}

func TestNothingGivenChangesNothing(t *testing.T) {
	loaded, _ := mustLoad(t, StartFlags, nil)
	equal(t, loaded, Loaded{Changes: Changes{}, Given: map[string]bool{},
		Node: Node{Data: "./crawl-data", Listen: ":7447", Workers: 256, Dashboard: "127.0.0.1:7448", LogFormat: "text", MinFree: 256 << 20}})
}

func TestSetTakesOnlyCrawlSettingsAndTheBlocklist(t *testing.T) {
	folder := t.TempDir()
	file := writeFile(t, folder, "c.toml", "workers = 3\ndata = 'elsewhere'\nblocklist = 'no.txt'\nassets = true\n")
	withOwnFlag := func(flags *pflag.FlagSet) {
		SetFlags(flags)
		flags.String("data", "", "the node to ask")
	}
	loaded, _ := mustLoad(t, withOwnFlag, []string{"CRAWLER_DELAY=2s"}, "--config", file, "--data", "d", "--max-pages", "none", "--exclude", "")
	equal(t, loaded.Changes, Changes{"assets": {"on"}, "max-pages": {"none"}, "exclude": {}})
	want := DefaultNode()
	want.Blocklist = filepath.Join(folder, "no.txt")
	equal(t, loaded.Node, want)
}

func TestPathsInAFileAreRelativeToIt(t *testing.T) {
	web, err := testweb.Start(testweb.Options{Hosts: 1, Pages: 4, TLS: true, OneAddress: true})
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	folder, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	writeFile(t, folder, "cookies.txt", "\ufeff"+cookieFile)
	writeFile(t, folder, "ca.pem", string(web.CACert()))
	file := writeFile(t, folder, "c.toml", "cookies = 'cookies.txt'\nca-cert = 'ca.pem'\ndata = '~/d'\nseeds = ['s.txt', '-']\n")

	loaded, settings := mustLoad(t, StartFlags, nil, "--config", file, "--token-file", "token")
	equal(t, settings.Cookies, cookieFile)
	equal(t, settings.CACerts, string(web.CACert()))
	equal(t, loaded.Node.Data, filepath.Join(home, "d"))
	equal(t, loaded.Node.Seeds, []string{filepath.Join(folder, "s.txt"), "-"})
	equal(t, loaded.Node.TokenFile, "token")

	withKey := string(web.CACert()) + string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY"}))
	_, err = load(StartFlags, nil, "--ca-cert", writeFile(t, folder, "both.pem", withKey))
	wantError(t, err, "private key")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "max-pages = 1000\ndelay = 0\nexclude = ['é']\nsitemaps = false\ntimeout = '90s'\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	want := Defaults()
	want.MaxPages, want.Delay, want.Exclude, want.Sitemaps, want.Timeout = 1000, 0, []string{"é"}, false, 90*time.Second
	for name, text := range map[string]string{
		"plain":     plain,
		"bom, crlf": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"utf-16":    utf16,
		"loose":     "  MAX_PAGES=1e3 # all\n--delay = '0'\n\nExclude = 'é'\nsitemaps = 'Off'\ntimeout = '1m 30s'",
	} {
		t.Run(name, func(t *testing.T) {
			_, settings := mustLoad(t, StartFlags, nil, "--config", writeFile(t, t.TempDir(), "c.toml", text))
			equal(t, settings, want)
		})
	}
}

func TestMistakesInAFileNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"max-page = 1":                   `there is no setting "max-page"; did you mean "max-pages"?`,
		"depth = 1":                      `did you mean "max-depth"?`,
		"headers = ['a: b']":             `did you mean "header"?`,
		"useragent = 'x'":                `did you mean "user-agent"?`,
		"[crawl]\ndelay = 0":             "top level",
		"header.accept = 'x'":            "top level",
		"header = {accept = 'x'}":        "top level",
		"per_host = 2":                   "set twice",
		"per-host = 2":                   "not valid TOML",
		"delay = 2":                      "with a unit",
		"delay = 2s":                     "not valid TOML",
		"delay = ['1s', '2s']":           "one value",
		"name = 2026-01-01":              "text in quotes",
		`exclude = "\.pdf"`:              "not valid TOML",
		`exclude = "\bcart"`:             "single quotes",
		"seeds = 'https://example.org/'": "not a URL",
		"basic-auth = " + secret:         "not valid TOML",
		"cookies = 'absent.txt'":         "absent.txt",
	} {
		file := writeFile(t, t.TempDir(), "c.toml", "# comment\nper-host = 1\n"+text+"\n")
		_, err := load(StartFlags, nil, "--config", file)
		wantError(t, err, file+" line 3", want)
	}
}

func TestMistakesNameTheirSource(t *testing.T) {
	folder := t.TempDir()
	for want, arguments := range map[string][]string{
		"--workers: 0 is too little":   {"--workers", "0"},
		"--data: the value is empty":   {"--data", ""},
		"--listen: ":                   {"--listen", "localhost"},
		"--join: ":                     {"--join", "http://node:7447"},
		"text or json":                 {"--log-format", "xml"},
		"as in --sitemaps=off":         {"--sitemaps", "off"},
		"--basic-auth: ":               {"--basic-auth", secret},
		"an Authorization header":      {"--basic-auth", "a:" + secret, "--header", "Authorization: " + secret},
		"cannot read the config file":  {"--config", filepath.Join(folder, "absent.toml")},
		"is larger than 1MiB":          {"--cookies", writeFile(t, folder, "large", strings.Repeat("#", maxFileSize+1))},
		"--ca-cert: the file holds no": {"--ca-cert", writeFile(t, folder, "ca.der", "text")},
	} {
		_, err := load(StartFlags, nil, arguments...)
		wantError(t, err, want)
	}
	_, err := load(StartFlags, []string{"CRAWLER_SITEMAPS=maybe"})
	wantError(t, err, `CRAWLER_SITEMAPS: "maybe" is neither on nor off`)
}

func TestABarePortKeepsTheDashboardOnLoopback(t *testing.T) {
	loaded, _ := mustLoad(t, StartFlags, nil, "--listen", "7000", "--dashboard", "7001")
	equal(t, []string{loaded.Node.Listen, loaded.Node.Dashboard}, []string{":7000", "127.0.0.1:7001"})
	loaded, _ = mustLoad(t, StartFlags, []string{"CRAWLER_DASHBOARD=false"})
	equal(t, loaded.Node.Dashboard, "off")
}

func TestHelpGivesPlaceholdersAndDefaults(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	StartFlags(flags)
	help := flags.FlagUsages()
	for _, want := range []string{"--delay TIME ", "(default 500ms)", "--max-body SIZE ", "--config FILE ", "--assets  ", "(default on)"} {
		if !strings.Contains(help, want) {
			t.Errorf("the help lacks %q:\n%s", want, help)
		}
	}
}
