package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/folder"
	"crawler/crawler/query"
	"crawler/crawler/testweb"
)

// formatOneCommit is the last that wrote storage format 1, and had no group version.
const formatOneCommit = "5db483f"

// buildFormatOne builds that commit's program from the history, once for each user.
var buildFormatOne = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program := filepath.Join(cache, "crawler-test", "crawler-"+formatOneCommit)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	script := `set -e; dir=$(mktemp -d); trap 'rm -rf "$dir"' EXIT; git -C ../.. archive "$1" | tar -x -C "$dir"
		cd "$dir"; go build -buildvcs=false -o "$2.$$" ./cmd/crawler; mv "$2.$$" "$2"`
	if out, err := exec.Command("sh", "-c", script, "sh", formatOneCommit, program).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w: %s", formatOneCommit, err, out)
	}
	return program, nil
})

// formatOne returns the lab as a user of the old program has it.
func (l *lab) formatOne() *lab {
	if exec.Command("git", "cat-file", "-e", formatOneCommit+"^{commit}").Run() != nil {
		l.t.Skip("this needs a git clone with commit " + formatOneCommit + " in its history")
	}
	old := *l
	var err error
	old.program, err = buildFormatOne()
	l.must(err)
	return &old
}

// digests sums up every file of a node's folder.
func (l *lab) digests(name string) map[string][32]byte {
	sums := map[string][32]byte{}
	l.must(filepath.WalkDir(l.path("crawl-data-"+name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		sums[path] = sha256.Sum256(content)
		return err
	}))
	return sums
}

const upgradeDelay = 50 * time.Millisecond

func TestFoldersOfFormatOneOpenWhole(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"a", "b", "c"}} {
		t.Run(fmt.Sprint(len(names)), func(t *testing.T) {
			t.Parallel()
			l := newWebLab(t, testweb.Options{Hosts: 10, Pages: 80, MinGap: upgradeDelay, Latency: time.Millisecond})
			old := l.formatOne()
			old.group("--delay "+upgradeDelay.String()+" --max-depth 900", names...)
			l.awaitFetched(100)
			old.run("set --exclude /nothing/ --keep-versions 5")

			// The first site's front page gets a second version.
			front := l.web.Seeds()[0]
			unedited, edited := l.web.Manifest(), 0
			l.web.Edit()
			for url, digest := range l.web.Manifest() {
				if digest != unedited[url] {
					edited++
				}
			}
			old.run("recrawl --host " + front)
			l.await("a second version", func() bool { return len(lines[query.Listed](old, "pages history "+front)) == 2 })
			old.run("pause")
			old.run("recrawl") // whatever else was edited is queued, at the stop, to be fetched again
			old.run("stop --all")
			before, versions := old.status(), old.run("pages history "+front)
			if before.Queued == 0 || l.web.Report().Missing == 0 {
				t.Fatalf("the crawl was not stopped half-way: %+v", before.Counts)
			}
			if got := l.status(); got.Counts != before.Counts {
				t.Errorf("the stopped folders read as %+v, want %+v", got.Counts, before.Counts)
			}

			for _, name := range slices.Backward(names) {
				l.node(name, "")
			}
			l.settle(len(names))
			after := l.awaitStatus("all slots to be counted", func(s api.Status) bool { return s.State == api.Paused && s.Counts == before.Counts })
			if after.Group != before.Group || len(after.Members) != len(names) || after.GroupVersion != config.GroupVersions.Max {
				t.Errorf("the group is %s, at version %d, with %+v", after.Group, after.GroupVersion, after.Members)
			}
			for name, value := range before.Settings {
				if after.Settings[name] != value {
					t.Errorf("--%s is %s, and was %s", name, after.Settings[name], value)
				}
			}
			if got := l.run("pages history " + front); got != versions {
				t.Errorf("the versions are\n%swant\n%s", got, versions)
			}
			l.run("resume")
			l.finish(edited)
			l.run("check")
		})
	}
}

func TestReleasesWithAndWithoutAGroupVersionDoNotMix(t *testing.T) {
	t.Parallel()
	l := newWebLab(t, testweb.Options{Hosts: 10, Pages: 80, MinGap: upgradeDelay, Latency: time.Millisecond})
	old := l.formatOne()
	nodes := old.group("--delay "+upgradeDelay.String(), "a", "b", "c")
	l.awaitFetched(100)
	old.run("pause")
	nodes["c"].signal(syscall.SIGTERM).succeed()

	const advice = "run `crawler stop --all`"
	before := l.digests("c")
	l.fail("start --data crawl-data-c --dashboard off", 1, advice)
	if !maps.Equal(before, l.digests("c")) {
		t.Error("the refused node changed its folder")
	}
	l.fail("start --data joiner --dashboard off --listen 127.0.0.1:0 --join "+old.status().Members[0].Address, 1, advice)
	l.fail("status", 1, advice)
	l.fail("set --robots=off", 1, advice)
	l.run("stop --all")
	nodes["a"].succeed()
	nodes["b"].succeed()

	// One that was forgotten is started with the old program, and the others wait for it.
	l.node("a", "")
	note, err := folder.Folder(l.path("crawl-data-a")).Note()
	l.must(err)
	l.node("b", "")
	late := old.node("c", "")
	l.awaitStatus("the note", func(s api.Status) bool {
		return strings.Contains(fmt.Sprint(s.Notes), "c (which runs a release that cannot work")
	})
	old.fail("status --data crawl-data-a", 1, "upgrade the older")
	old.fail("start --data joiner --dashboard off --listen 127.0.0.1:0 --join "+note.Address, 1, "upgrade the older")
	late.signal(syscall.SIGTERM).succeed()
	l.node("c", "")
	l.settle(3)
	l.run("resume")
	l.finish(0)

	l.run("stop --all")
	before = l.digests("a")
	old.fail("start --data crawl-data-a --dashboard off", 1, "use the version that wrote it")
	if !maps.Equal(before, l.digests("a")) {
		t.Error("the old program changed an upgraded folder")
	}
}
