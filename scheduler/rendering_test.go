package scheduler

import (
	"slices"
	"testing"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

func TestWhatTheBrowserNeedsGoesFirstAndPastTheLimits(t *testing.T) {
	b := newRig(t, Options{}, func(p *Policy) { p.MaxPagesPerHost = 2 })
	need := func(u weburl.URL) {
		b.Edit(u.Slot(), AnyEpoch, b.now, func(e Editor) {
			e.AddLinks([]storage.Link{{URL: u, Flags: storage.AsAsset | storage.Needed, Depth: 9}})
		})
	}
	b.fill("site.test", 3)
	need("http://site.test/a/b/app.js")
	visits := b.drain(nil)
	need("http://site.test/2") // which the limit has skipped
	var got []string
	for _, v := range append(visits, b.drain(nil)...) {
		got = append(got, v.url.Target())
	}
	if want := []string{"/robots.txt", "/a/b/app.js", "/0", "/2"}; !slices.Equal(got, want) {
		t.Errorf("the requests are %q, want %q", got, want)
	}
}

func TestARenderingOfAPageThatWasQueuedMeanwhileIsDropped(t *testing.T) {
	b := newRig(t, Options{}, nil)
	edit := func(do func(Editor)) { b.Edit(page0.Slot(), AnyEpoch, b.now, do) }
	visit := func() storage.Entry {
		b.drain(func(task *Task) *Result {
			r := b.result(task, 200)
			r.Unrendered = true
			return r
		})
		return b.entry(page0)
	}
	render := func(was storage.Entry) (taken bool) {
		page := &storage.Page{PageInfo: storage.PageInfo{URL: page0, Status: 200, Rendering: storage.Rendering{Size: 1}}, DOM: []byte("x")}
		edit(func(e Editor) { taken = e.Rendered(&was, &Rendering{Page: page, First: true, Policy: b.Policy()}) })
		return taken
	}
	waiting := func() int64 { return b.store.Summary(page0.Slot()).Unrendered }

	b.add(page0)
	first := visit()
	edit(func(e Editor) { e.Revisit(page0) })
	if render(first) {
		t.Error("a page was replaced while a request for it may be open")
	}
	second := visit()
	if render(first) || waiting() != 1 || !render(second) || waiting() != 0 {
		t.Errorf("only the latest version may be rendered, and then waits no more; %d wait", waiting())
	}
	if versions := slices.Collect(b.store.Versions(page0)); len(versions) != 2 || !versions[0].Rendered() || versions[1].Seq != first.Page {
		t.Errorf("the rendering is to take the place of its response, but the versions are %+v", versions)
	}
}
