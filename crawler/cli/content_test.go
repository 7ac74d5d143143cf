package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"crawler/crawler/api"
)

// shop serves pages whose token is new in each answer, and whose price is the given one.
func shop(t *testing.T, price *atomic.Int64) string {
	var token atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := map[string]string{
			"/":      "<a href=beans>1</a> <a href=beans?from=menu>2</a> <a href=cart>3</a> <a href=gone>4</a> <a href=a.pdf>5</a>",
			"/beans": fmt.Sprintf("<link rel=canonical href=/beans><h1>Beans</h1><p>A pound costs <b>%d</b>.<p class=ad>Buy seeds.", price.Load()),
			"/cart":  "<meta name=robots content=noindex><p>Empty",
		}[r.URL.Path]
		switch {
		case r.URL.Path == "/a.pdf":
			fmt.Fprint(w, "%PDF-1.7\n")
		case found:
			fmt.Fprintf(w, "<html><input type=hidden name=csrf value=%d>%s", token.Add(1), body)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestPagesAreReadByTheirContent(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	var price atomic.Int64
	site := shop(t, &price)
	l.write("seeds", site)
	l.group("--delay 0", "a")
	want := func(command, paths string) {
		t.Helper()
		var got []string
		for _, page := range lines[api.Listed](l, command) {
			got = append(got, page.URL.Target())
		}
		slices.Sort(got)
		if strings.Join(got, " ") != paths {
			t.Errorf("%s: got %q, want %s", command, got, paths)
		}
	}
	recrawl := func() (since string) {
		since = time.Now().Format(time.RFC3339Nano)
		l.run("recrawl")
		l.run("wait")
		return since
	}
	l.run("wait")
	want("pages list --indexable", "/ /a.pdf /beans")
	want("pages list --include bean --include cart --exclude menu$", "/beans /cart")
	want("pages export --format jsonl --unique --status 200", "/ /a.pdf /beans /cart")
	want("pages grep --indexable pound", "/beans")
	if got := l.run("pages export --format jsonl --markdown --drop .ad --include beans$"); !strings.Contains(got, `"markdown":"# Beans\n\nA pound costs **0**."`) {
		t.Errorf("got %s", got)
	}
	l.fail("pages grep nothing", 1, "1 PDF could not be read")
	l.fail("pages delete --include (", 2, "no regular expression")

	want("pages list --changed-since "+recrawl(), "")
	price.Store(7)
	want("pages list --changed-since "+recrawl(), "/beans /beans?from=menu")
	recrawl()
	var markupOnly []bool
	for _, version := range lines[api.Listed](l, "pages history "+site+"/beans") {
		markupOnly = append(markupOnly, !version.ChangedAt.IsZero())
	}
	if !slices.Equal(markupOnly, []bool{false, true, false, true}) {
		t.Errorf("the versions that differ only in markup are %v", markupOnly)
	}
	if got := l.run("pages diff " + site + "/beans"); !strings.Contains(got, " Beans\n-A pound costs 0.\n+A pound costs 7.\n") {
		t.Errorf("got %s", got)
	}
	if got := l.run("pages diff " + site + "/cart"); got != "" {
		t.Errorf("got %s", got)
	}

	follower := l.spawn("pages follow --from-start --include /beans$ --include /last$")
	l.run("add " + site + "/last")
	l.await("the last page", func() bool { return strings.Contains(follower.stdout.String(), "/last") })
	if got := follower.stdout.String(); strings.Count(got, "/beans") != 2 {
		t.Errorf("followed %s", got)
	}
	l.run("pages delete --indexable")
	want("pages list --status 200", "/beans?from=menu /cart")
}
