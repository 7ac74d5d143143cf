package linkgraph

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"crawler/crawler/config"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/pages/feed"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const site = "http://site.test/"

var slot = weburl.URL(site).Slot()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a running node's store and graph.
type rig struct {
	t     testing.TB
	store *storage.Store
	dir   string
	rules Rules
	*Keeper
}

func newRig(t testing.TB) *rig {
	store, err := storage.Open(t.TempDir(), storage.Options{NoSync: true})
	must(t, err)
	r := &rig{t: t, store: store, dir: filepath.Join(t.TempDir(), Name), rules: RulesOf(config.Defaults())}
	r.start()
	t.Cleanup(func() { must(t, errors.Join(r.Close(false), store.Close())) })
	return r
}

func (r *rig) start() {
	r.Keeper = Keep(r.dir, feed.Options{Store: r.store, Owned: func(weburl.Slot) storage.Epoch { return 1 }})
}

func (r *rig) write(name, body string) {
	info := storage.PageInfo{URL: weburl.URL(site + name), Status: 200, ContentType: "text/html", Size: len(body)}
	r.store.Log(slot).Append(1, &storage.Change{Page: &storage.Page{PageInfo: info, Body: []byte(body)}})
}

func (r *rig) delete(name string) {
	var change storage.Change
	for v := range r.store.Versions(weburl.URL(site + name)) {
		change.Erased = append(change.Erased, storage.Version{URL: v.URL, Seq: v.Seq})
	}
	r.store.Log(slot).Append(1, &change)
	r.commit()
}

func (r *rig) commit() {
	must(r.t, r.store.Sync())
	r.store.Commit([]storage.CommitPoint{{Slot: slot, Seq: r.store.Marks(slot).Head}})
}

func (r *rig) sources(name string) ([]weburl.URL, error) {
	r.commit()
	g, err := r.Graph(r.t.Context(), r.rules)
	must(r.t, err)
	if err := g.CatchUp(r.t.Context(), weburl.AllSlots()); err != nil {
		return nil, err
	}
	sources, err := g.Sources(r.t.Context(), []weburl.URL{weburl.URL(site + name)}, false)
	return sources[slot], err
}

func (r *rig) wantSources(name string, want ...weburl.URL) {
	r.t.Helper()
	got, err := r.sources(name)
	if err != nil || !slices.Equal(got, want) {
		r.t.Fatalf("%s is linked from %v (%v), want %v", name, got, err, want)
	}
}

func (r *rig) runs() []string {
	paths, _ := filepath.Glob(filepath.Join(r.dir, "*.run"))
	return paths
}

func (r *rig) holds(text string) bool {
	return slices.ContainsFunc(r.runs(), func(path string) bool {
		content, _ := os.ReadFile(path)
		return bytes.Contains(content, []byte(text))
	})
}

// saved is a graph whose files have the text "secret" of the page a.
func saved(t *testing.T) *rig {
	r := newRig(t)
	r.write("a", `<a href=x>secret</a>`)
	r.write("b", `<a href=x?utm_source=b>plain</a>`)
	r.wantSources("x", site+"a", site+"b")
	must(t, r.Close(true))
	if !r.holds("secret") {
		t.Fatal("the graph was not saved")
	}
	return r
}

func TestNothingIsWrittenUntilItIsAskedFor(t *testing.T) {
	r := newRig(t)
	r.write("a", `<a href=x>`)
	r.commit()
	must(t, r.Close(true))
	if _, err := os.Stat(r.dir); err == nil {
		t.Error("there is a graph")
	}
}

func TestADeletedPageLeavesTheFiles(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"while running": func(r *rig) { time.Sleep(5 * time.Second) },
		"at a stop":     func(r *rig) { must(r.t, r.Close(true)) },
		"after a kill":  func(r *rig) { must(r.t, r.Close(false)); r.start(); time.Sleep(5 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := saved(t)
				r.start()
				r.write("a", "no links in this version")
				r.wantSources("x", site+"b")
				r.delete("a")
				end(r)
				if r.holds("secret") || !r.holds("plain") {
					t.Error("the files should have only the other page")
				}
			})
		})
	}
}

func TestDamagedFilesAreBuiltAnew(t *testing.T) {
	for name, spoil := range map[string]func(*rig) error{
		"a missing run":  func(r *rig) error { return os.Remove(r.runs()[0]) },
		"a cut manifest": func(r *rig) error { return os.Truncate(filepath.Join(r.dir, manifestName), 9) },
		"a changed byte": func(r *rig) error {
			content, _ := os.ReadFile(r.runs()[0])
			return os.WriteFile(r.runs()[0], bytes.ReplaceAll(content, []byte("secret"), []byte("sacred")), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := saved(t)
			must(t, spoil(r))
			r.start()
			if _, err := r.sources("x"); !errors.Is(err, ErrDiscarded) {
				must(t, err)
			}
			r.wantSources("x", site+"a", site+"b")
		})
	}
}

func TestARenderedPageHasTheLinksOfItsDOM(t *testing.T) {
	const dom = `<h1 id=here></h1><a href="#/next">next</a><a href="#here">fine</a><a href="#lost">lost</a>`
	page := &storage.Page{PageInfo: storage.PageInfo{URL: site + "#/guide", Status: 200}, Body: []byte(`<a href=no>`), DOM: coding.Pack(nil, []byte(dom))}
	page.Rendering.Size = len(dom)
	got, err := RulesOf(config.Defaults()).Read(&feed.Page{Page: page})
	if want := []Link{{To: site + "#/next", Text: "next"}, {To: page.URL, Fragment: "lost", Text: "lost"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

func TestOtherRulesBuildItAnew(t *testing.T) {
	r := saved(t)
	r.start()
	r.rules.DropParams = nil
	r.wantSources("x", site+"a")
}
