package cli

import (
	"strings"
	"testing"

	"crawler/crawler/api"
)

func TestACellNeverBecomesAFormula(t *testing.T) {
	for text, want := range map[string]string{
		`=HYPERLINK("x")`: `"'=HYPERLINK(""x"")"`, "+1": "'+1", "-v": "'-v", "@a": "'@a", " \n=1": "\"' \n=1\"", "\tx": "'\tx", "＝1": "'＝1",
		"a=b": "a=b", "a,=b": `"a,=b"`, "": "",
	} {
		var out strings.Builder
		err := newCSVTable[api.Link](&out).write(&api.Link{From: "http://a/", To: "http://b/", Text: text, Kind: "link", Target: api.Target{Status: 200}})
		want = "from,to,fragment,text,kind,nofollow,status,state,cause,broken,final\nhttp://a/,http://b/,," + want + ",link,false,200,,,false,\n"
		if err != nil || out.String() != want {
			t.Errorf("%q gives %q (%v), want %q", text, out.String(), err, want)
		}
	}
}
