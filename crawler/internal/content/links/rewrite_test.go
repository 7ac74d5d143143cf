package links

import (
	"strings"
	"testing"

	"crawler/scheduler/weburl"
)

func TestRewrite(t *testing.T) {
	// Whatever has "in" in its URL is stored.
	locate := func(u weburl.URL) string {
		if !strings.Contains(u.Target(), "in") {
			return ""
		}
		return "L" + strings.ReplaceAll(u.Target(), "#", "@")
	}
	for _, c := range [][3]string{
		{"text/html", `<A HREF=in#f>x</A> <a href="out?a&amp;b#f"><a href=#f><a href='mailto:a@b'><P Class=x>`,
			`<a href="L/d/in#f">x</A> <a href="http://site.test/d/out?a&amp;b#f"><a href=#f><a href='mailto:a@b'><P Class=x>`},
		{"text/html", `<base href=/b/><img src=in srcset="in,1 1x, out 2x" data-src=in><div data-src=x data-bg=red>`,
			`<base><img src="L/b/in" srcset="L/b/in,1 1x, http://site.test/b/out 2x" data-src="L/b/in"><div data-src=x data-bg=red>`},
		{"text/html", `<style>a{b:url(in)}/*url(in)*/</style><p style="b:url('o(t')">url(in)<!-- <a href=in> --><script>"<a href=in>"</script>`,
			`<style>a{b:url(L/d/in)}/*url(in)*/</style><p style="b:url(&#39;http://site.test/d/o%28t&#39;)">url(in)<!-- <a href=in> --><script>"<a href=in>"</script>`},
		{"text/html", `<link rel=stylesheet href=in integrity=x crossorigin><link rel=modulepreload href=in><script type=module src=in></script>`,
			`<link rel="stylesheet" href="L/d/in"><link href="L/d/in"><script src="L/d/in" type="text/plain"></script>`},
		{"text/html", `<meta http-equiv=refresh content="0; url=in"><form action=in><noscript><img src=in></noscript><a href`,
			`<meta http-equiv="refresh" content="0; url=L/d/in"><form action="http://site.test/d/in"><noscript><img src="L/d/in"></noscript><a href`},
		{"text/html; charset=latin1", "caf\xe9<a href=?\xe9>", `café<a href="http://site.test/d/p?%E9">`},
		{"application/xhtml+xml", `<script src="in"/><a href="in"/>`, `<script src="L/d/in"/><a href="L/d/in"/>`},
		{"text/css", `@import "i\6e"; a{b:url( data:,x );c:url(#f);d:image-set("out" 1x)}`, `@import "L/d/in"; a{b:url( data:,x );c:url(#f);d:image-set("http://site.test/d/out" 1x)}`},
		{"text/html; rendered", `<a href=#/in><a href=#/in?id=h><a href=#/out><script>go()</script>`,
			`<a href="L/d/p@/in"><a href="L/d/p@/in?id=h"><a href="http://site.test/d/p#/out"><script type="text/plain">go()</script>`},
	} {
		var out strings.Builder
		err := Rewrite(&out, Document{URL: "http://site.test/d/p", ContentType: c[0], Body: []byte(c[1])}, strings.HasSuffix(c[0], "rendered"), locate)
		if err != nil || out.String() != "\ufeff"+c[2] {
			t.Errorf("%s:\n got %s, %v\nwant %s", c[1], out.String(), err, c[2])
		}
	}
}

func TestAssetsThatScriptsLoad(t *testing.T) {
	for _, c := range [][3]string{
		{"text/html", `<img src="data:," data-src=a data-srcset="b 2x"><div data-src=no data-background-image=c.png><p data-bg="url(d)"><p data-bg=red><img data-src="{{no}}">`, "a b c.png d"},
		{"text/html", `<script type=module>import "./a"</script><script type=text/template>import "./no"</script><script>import("./b")</script>`, "./a ./b"},
		{"text/html", `<script type=importmap>{"imports":{"x":"/a","y/":"/no/"},"scopes":{"/":{"z":"/b"}}}</script><link rel=modulepreload href=c.lean.js>`, "/a /b c.lean.js c.js"},
		{"text/javascript", `import x,{y} from"./a";export * from '../b';import "react";import(` + "`./c`" + `).then(f);import("./no"+x);new URL("d.wasm",import.meta.url)`, "./a ../b ./c d.wasm"},
		{"text/javascript", `/* import "./no" */ s='import "./no"'; r=/["']/; x=a/2; t=` + "`${x} import './no'`" + `; o.import("./no"); import "./a"`, "./a"},
	} {
		var got []string
		for _, ref := range new(Scanner).Scan(Document{URL: "http://site.test/", ContentType: c[0], Body: []byte(c[1])}, Options{Assets: true}).Refs {
			got = append(got, string(ref.Text))
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s: got %q", c[1], got)
		}
	}
}
