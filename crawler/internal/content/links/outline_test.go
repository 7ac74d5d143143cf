package links

import (
	"slices"
	"strings"
	"testing"
)

func TestALinksTextIsWhatAVisitorReads(t *testing.T) {
	var s Scanner
	for body, want := range map[string]string{
		"<a href=a>\n os.<b>path</b>&nbsp;&amp;&#x4e2d; </a> after":             "os.path &中",
		`<a href=a><h2>Title</h2><p title="a > b">1 < 2<br>3<!-- no --></a>`:    "Title 1 < 2 3",
		`<a href=a><style>no</style><script>"</a>"</script>yes<a href=b>no</a>`: "yes",
		`<a href=a title=no><img src=x alt=""><img src=x alt="Logo"></a>`:       "Logo",
		`<a href=a title="Close"><svg><path d=x /></svg></a>`:                   "Close",
		`<area href=a alt="North">no`:                                           "North",
		`<a href=a>to the end`:                                                  "to the end",
		"<meta charset=gbk><a href=a>\xd6\xd0\xce\xc4</a>":                      "中文",
		"<meta charset=utf-8><a href=a>" + strings.Repeat("中", 99):              strings.Repeat("中", 66),
	} {
		if got := s.Outline(htmlPage(body), Options{}).Links[0].Text; got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestAnOutlineHasFragmentsAndAnchors(t *testing.T) {
	page := htmlPage(`<h1 id="a&amp;b"><a name=old></a><input name=no><a href="#here">x</a><a href="#"></a><a rel="noopener UGC" href="q#1#2">y</a><a href=mailto:z>`)
	got := new(Scanner).Outline(page, Options{Anchors: true})
	want := []Link{{page.URL, "here", "x", Page, false}, {origin + "/d/q", "1#2", "y", Page, true}}
	if !slices.Equal(got.Links, want) || !slices.Equal(got.Anchors, []string{"a&b", "old"}) {
		t.Errorf("got %+v", got)
	}
}
