package cli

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
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/testweb"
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

// The old program crawls slowly, so that it is stopped half-way however busy the machine is.
const slowly, briskDelay = "--delay 700ms", 10 * time.Millisecond

func newUpgradeLab(t *testing.T) *lab {
	return newWebLab(t, testweb.Options{Hosts: 10, Pages: 60, MinGap: briskDelay, Latency: time.Millisecond})
}

func (l *lab) resumeBriskly() {
	l.run("set --delay " + briskDelay.String())
	l.run("resume")
}

func TestFoldersOfFormatOneOpenWhole(t *testing.T) {
	for story, names := range map[string][]string{"one": {"a"}, "three": {"a", "b", "c"}, "three-killed": {"a", "b", "c"}} {
		t.Run(story, func(t *testing.T) {
			t.Parallel()
			l := newUpgradeLab(t)
			old := l.formatOne()
			nodes := old.group(slowly+" --max-depth 900", names...)
			l.awaitFetched(30)
			old.run("set --exclude /nothing/ --keep-versions 5")
			pause := func() {
				old.run("pause")
				old.awaitStatus("the last answer", func(s api.Status) bool {
					return !slices.ContainsFunc(s.Members, func(m api.Member) bool { return m.Open > 0 })
				})
			}

			// Some pages get a second version, the first site's front page among them.
			pause()
			unedited, edited, front := l.web.Manifest(), 0, l.web.Seeds()[0]
			l.web.Edit()
			manifest := l.web.Manifest()
			for _, page := range lines[api.Listed](old, "pages list") {
				if manifest[string(page.URL)] != unedited[string(page.URL)] {
					edited++
				}
			}
			old.run("recrawl")
			old.run("resume")
			l.await("a second version", func() bool { return len(lines[api.Listed](old, "pages history "+front)) == 2 })
			pause()
			if story == "three-killed" {
				old.run("check") // which waits until all is committed
				for _, node := range nodes {
					node.kill()
				}
			} else {
				old.run("stop --all")
			}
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
			l.resumeBriskly()
			l.finish(edited)
			l.run("check")
		})
	}
}

func TestReleasesWithAndWithoutAGroupVersionDoNotMix(t *testing.T) {
	t.Parallel()
	l := newUpgradeLab(t)
	old := l.formatOne()
	nodes := old.group(slowly, "a", "b", "c")
	l.awaitFetched(30)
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
	l.resumeBriskly()
	l.finish(0)

	l.run("stop --all")
	before = l.digests("a")
	old.fail("start --data crawl-data-a --dashboard off", 1, "use the version that wrote it")
	if !maps.Equal(before, l.digests("a")) {
		t.Error("the old program changed an upgraded folder")
	}
}
