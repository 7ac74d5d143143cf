package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"crawler/crawler/api"
)

func TestSearchOnAStoppedFolder(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := map[string]string{
			"/":      `<title>Tea</title><p>Green tea <a href="/black">is one</a> <a href="/gbk">of</a> <a href="/gone">many</a>.`,
			"/black": "<title>=Black\x1b[2J</title><p>Black teas are oxidised.",
			"/gbk":   "<meta charset=gbk><p>\xb1\xb1\xbe\xa9\xb4\xf3\xd1\xa7",
		}[r.URL.Path]
		w.Header().Set("Content-Type", "text/html")
		if !found {
			w.WriteHeader(http.StatusNotFound)
			page = "<p>No tea here."
		}
		fmt.Fprint(w, page)
	}))
	defer site.Close()
	l := newLab(t)
	l.node("a", site.URL+" --delay 0 --until-done").succeed()

	for query, want := range map[string]string{"tea": "/ /black", "tea -green": "/black", "北京": "/gbk", "tea --status 404": "/gone", "tea --exclude -?black": "/"} {
		var got []string
		for _, r := range lines[api.SearchResult](l, "search "+query) {
			got = append(got, strings.TrimPrefix(string(r.URL), site.URL))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s finds %v, want %s", query, got, want)
		}
	}
	if out := l.run("search oxidised"); !strings.Contains(out, "/black\n    Black teas are oxidised.") || strings.Contains(out, "\x1b") {
		t.Errorf("the result is printed as %q", out)
	}
	l.fail("search coffee", 1, "No page matches")
	if _, missed, _ := strings.Cut(l.run("search --report"), "FOUND NOTHING"); !strings.Contains(missed, "coffee") || strings.Contains(missed, "tea") {
		t.Errorf("the report says that these found nothing: %s", missed)
	}
}
