package config

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/settings.md, and configs/reference.toml")

const (
	manualPath    = "../../docs/settings.md"
	referencePath = "../../configs/reference.toml"
)

func TestManualListsEverySetting(t *testing.T) {
	manual := mustRead(t, manualPath)
	for marker, section := range map[string]declarations{"<!-- node settings -->\n": nodeSettings, "<!-- crawl settings -->\n": crawlSettings} {
		before, rest, started := strings.Cut(manual, marker)
		_, after, ended := strings.Cut(rest, "<!-- end -->")
		if !started || !ended {
			t.Fatalf("%s lacks the markers for %q", manualPath, marker)
		}
		manual = before + marker + manualTable(section) + "<!-- end -->" + after
	}
	checkInStep(t, manualPath, manual)
}

func manualTable(section declarations) string {
	node, crawl := DefaultNode(), Defaults()
	var table strings.Builder
	table.WriteString("| Flag | Default | Meaning |\n|---|---|---|\n")
	for _, d := range section {
		usage := strings.TrimSpace("--" + d.name + " " + d.placeholder())
		meaning := strings.ReplaceAll(sentence(d), "*", `\*`)
		fmt.Fprintf(&table, "| `%s` | `%s` | %s |\n", usage, d.shown(d.owner(&node, &crawl)), meaning)
	}
	return table.String()
}

func sentence(d *declaration) string {
	text := strings.ToUpper(d.help[:1]) + d.help[1:] + "."
	if d.max != "" {
		text += " At most " + d.max + "."
	}
	return text
}

func TestReferenceListsEverySetting(t *testing.T) {
	node, crawl := DefaultNode(), Defaults()
	var reference strings.Builder
	reference.WriteString("# Every setting with its default. Remove the # before those that you change, and run\n#\n" +
		"#   crawler start --config FILE URL\n#\n# Flags and CRAWLER_* variables win over this file. Paths are relative to it.\n")
	headings := map[*declaration]string{nodeSettings[0]: "This node", crawlSettings[0]: "The crawl, for the whole group"}
	for _, d := range allSettings {
		if heading, starts := headings[d]; starts {
			fmt.Fprintf(&reference, "\n## %s\n", heading)
		}
		fmt.Fprintf(&reference, "\n# %s\n#%s = %s\n", sentence(d), d.name, tomlValue(d, d.owner(&node, &crawl)))
	}
	checkInStep(t, referencePath, reference.String())
}

func tomlValue(d *declaration, owner any) string {
	shown := d.shown(owner)
	switch _, notNumber := strconv.Atoi(shown); {
	case d.isList() && len(d.get(owner)) == 0:
		return "[]"
	case d.isList():
		return `["` + strings.Join(d.get(owner), `", "`) + `"]`
	case d.kind == reflect.Bool:
		return strconv.FormatBool(shown == "on")
	case notNumber == nil:
		return shown
	}
	return strconv.Quote(shown)
}

func checkInStep(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if mustRead(t, path) != want {
		t.Errorf("%s is out of step with the declarations; run: go test ./crawler/config -update", path)
	}
}

func mustRead(t *testing.T, path string) string {
	t.Helper()
	text, err := readText(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

func TestReferenceUncommentedGivesTheDefaults(t *testing.T) {
	text := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(mustRead(t, referencePath), "$1")
	path := writeFile(t, t.TempDir(), "all.toml", text)
	loaded, settings := mustLoad(t, StartFlags, nil, "--config", path)
	if len(loaded.Given) != len(allSettings) {
		t.Errorf("the reference gives %d settings of %d", len(loaded.Given), len(allSettings))
	}
	node := DefaultNode()
	node.Data = filepath.Join(filepath.Dir(path), "crawl-data")
	equal(t, loaded.Node, node)
	equal(t, settings, Defaults())
}

func TestExamplesLoad(t *testing.T) {
	examples, _ := filepath.Glob("../../configs/*.toml")
	if len(examples) < 3 {
		t.Fatalf("found only %v", examples)
	}
	for _, example := range examples {
		started, _ := mustLoad(t, StartFlags, nil, "--config", example)
		set, _ := mustLoad(t, SetFlags, nil, "--config", example)
		equal(t, set.Changes, started.Changes)
	}
}
