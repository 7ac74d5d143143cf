package export

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

func TestAnUpdateTouchesOnlyWhatChangedAndIsItsOwn(t *testing.T) {
	o := SinkOptions{ExportOptions: api.ExportOptions{Format: Files}, Path: filepath.Join(t.TempDir(), "out"), Update: true}
	at := func(name string) string { return filepath.Join(o.Path, "site.test", name) }
	update := func(bodies map[string]string) Changes {
		var items []Item
		for name, body := range bodies {
			items = append(items, page(weburl.URL("http://site.test/"+name), "text/plain", body))
		}
		sink := fill(t, o, items...)
		must(sink.Commit())
		return *sink.Changes
	}
	update(map[string]string{"same": "1", "changed": "1", "old/gone": "1", "edited": "1", "edited-and-gone": "1", "now-a-folder": "1"})
	for _, name := range []string{"edited", "edited-and-gone", "notes", "taken"} {
		if err := os.WriteFile(at(name), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	same := must(os.Stat(at("same")))

	got := update(map[string]string{"same": "1", "changed": "2", "edited": "2", "taken": "2", "now-a-folder/new": "2"})
	want := Changes{Added: 1, Changed: 1, Removed: 2, Unchanged: 1, Foreign: 2, ForeignNames: []string{"site.test/edited", "site.test/taken"}}
	if !reflect.DeepEqual(got, want) || !os.SameFile(same, must(os.Stat(at("same")))) || exists(at("old")) {
		t.Errorf("got %+v, want %+v, the same file as before, and no empty folder", got, want)
	}
	files := map[string]string{"same": "1", "changed": "2", "now-a-folder/new": "2", "edited": "mine", "edited-and-gone": "mine", "notes": "mine", "taken": "mine"}
	if got := contents(at("")); !maps.Equal(got, files) || len(must(os.ReadDir(o.Path))) != 2 {
		t.Errorf("the folder has %v, in %v", got, must(os.ReadDir(o.Path)))
	}
	o.Format = Markdown
	if _, err := NewSink(o); err == nil {
		t.Error("an export of another format was to be updated")
	}
}
