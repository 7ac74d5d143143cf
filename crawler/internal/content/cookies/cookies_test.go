package cookies

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
)

const page = weburl.URL("http://site.test/")

func jarsFrom(t *testing.T, file string) *Jar {
	c, err := NewJar(file)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func setCookies(c *Jar, u weburl.URL, lines []string) Change {
	return c.Keep(u, nil, lines)
}

func wantCookies(t *testing.T, c *Jar, want map[weburl.URL]string) {
	t.Helper()
	for u, header := range want {
		if got, _ := c.Header(u, nil); got != header {
			t.Errorf("%s: got %q, want %q", u, got, header)
		}
	}
}

func TestCookiesFile(t *testing.T) {
	wantCookies(t, jarsFrom(t, "\uFEFF# Netscape HTTP Cookie File\r\n\r\n"+
		".Site.test\tTRUE\t/\tFALSE\t0\tall\t{\"a\":1}\r\n"+
		"#HttpOnly_www.site.test\tFALSE\t/in\tTRUE\t99999999999999999.5\tid\t2\r\n"+
		"site.test\tFALSE\t/\tFALSE\t1\texpired\t3\r\n"+
		"127.0.0.1\tFALSE\t/\tFALSE\t0\tempty\n"), map[weburl.URL]string{
		"http://site.test/":            `all={"a":1}`,
		"http://www.site.test/in":      `all={"a":1}`,
		"https://www.site.test/in/a":   `id=2; all={"a":1}`,
		"https://a.www.site.test/in/a": `all={"a":1}`,
		"http://127.0.0.1:81/":         "empty=",
		"http://other.test/":           "",
	})
}

func TestCookiesStayWithTheirSite(t *testing.T) {
	c := jarsFrom(t, "")
	setCookies(c, "http://a.site.co.uk/d/p", []string{`own="1"`, "wide=2; Domain=site.co.uk; Path=/", "suffix=3; Domain=co.uk", "gone=4"})
	setCookies(c, "http://a.site.co.uk/d/q", []string{"gone=; Max-Age=0"})
	setCookies(c, "http://[2001:db8::1]/", []string{"six=6"})
	wantCookies(t, c, map[weburl.URL]string{
		"http://a.site.co.uk/d/100%": `own="1"; wide=2`,
		"http://a.site.co.uk/":       "wide=2",
		"http://b.site.co.uk/d/":     "wide=2",
		"http://other.co.uk/d/":      "",
		"http://[2001:db8::1]/":      "six=6",
		"http://[2001:db8::2]/":      "",
	})
}

func TestCookiesAreBounded(t *testing.T) {
	c := jarsFrom(t, "given.test\tFALSE\t/\tFALSE\t0\tlogin\t1")
	setCookies(c, page, []string{"session=1"})
	for i := range 1000 {
		setCookies(c, weburl.URL(fmt.Sprint(page, i)), []string{fmt.Sprint("counter=", i)})
	}
	wantCookies(t, c, map[weburl.URL]string{page: "session=1; counter=999", "http://given.test/": "login=1"})

	large := strings.Repeat("a", 4000)
	for i := range 100 {
		setCookies(c, page, []string{fmt.Sprintf("c%d=%s", i, large)})
	}
	if header, _ := c.Header(page, nil); len(header) > siteCookieSize || !strings.Contains(header, "c99=") {
		t.Errorf("%d bytes of cookies", len(header))
	}
	for i := range allCookieSize / len(large) {
		setCookies(c, weburl.URL(fmt.Sprintf("http://s%d.test/", i)), []string{"a=" + large})
	}
	wantCookies(t, c, map[weburl.URL]string{page: "", "http://given.test/": "login=1"})
	if c.size > allCookieSize {
		t.Errorf("%d bytes in all", c.size)
	}
}

func TestCookiesAreTakenAsBrowsersTakeThem(t *testing.T) {
	for line, want := range map[string]string{
		`visit={"id":1}`:                  `visit={"id":1}`,
		`g[id]=1`:                         `g[id]=1`,
		"town=München":                    "town=München",
		"town=M\xfcnchen":                 "town=M\xfcnchen",
		` a b = c, d\e ; Path = / `:       `a b=c, d\e`,
		`a="open`:                         `a="open`,
		"a==b=":                           "a==b=",
		"a=1; Domain=.SITE.test; Domain=": "a=1",
		"a=1; Path=/other; Path=x":        "a=1",
		"a=1; Expires=never":              "a=1",
		"a=1; Max-Age=1s":                 "a=1",
		"a=1; Max-Age=99999999999999999999; Expires=1 Jan 1980 0:0:0": "a=1",
		"a=1; Expires=31 Feb 1980 00:00:00":                           "a=1",
		"a=1; Domain=other.test":                                      "",
		"a=1; Domain=ite.test":                                        "",
		"a=1; Domain=test":                                            "",
		"a=1; Secure":                                                 "",
		"nameless":                                                    "",
	} {
		c := jarsFrom(t, "")
		setCookies(c, page, []string{line})
		wantCookies(t, c, map[weburl.URL]string{page: want})
	}
	for _, deletion := range []string{
		"expires=Thursday, 01-Jan-70 00:00:01 GMT", "Expires=Thu, 01 Jan 1970 00:00:00 UTC", "expires=Thu Jan  1 00:00:00 1970",
		"expires=1-january-1999 1:2:3 +0000", "EXPIRES=\"Mon, 01-Jan-1900 00:00:00 GMT\"", "Max-Age=-1", "max-age=00",
	} {
		c := jarsFrom(t, "")
		setCookies(c, page, []string{"a=1", "b=2"})
		setCookies(c, page, []string{"a=deleted; " + deletion})
		wantCookies(t, c, map[weburl.URL]string{page: "b=2"})
	}
}

const loginFile = "site.test\tFALSE\t/\tFALSE\t0\tsid\t1\nsite.test\tFALSE\t/\tFALSE\t0\tlang\ten\n"

func wantRestored(t *testing.T, c *Jar, saved []byte, want string) {
	t.Helper()
	if got, _ := c.Header(page, saved); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSavedCookiesMoveToAnotherClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := jarsFrom(t, loginFile), jarsFrom(t, loginFile)
		early := setCookies(first, page, []string{"sid=2", "brief=1; Max-Age=60"}).Saved
		saved := setCookies(first, page, []string{"lang=; Max-Age=0", "cart=é"}).Saved
		wantRestored(t, first, early, "sid=2; brief=1; cart=é")
		wantRestored(t, second, saved, "sid=2; brief=1; cart=é")

		if second.Keep(page, saved, []string{"sid=2"}).Saved != nil {
			t.Error("cookies that did not change are to be saved again")
		}
		time.Sleep(time.Minute)
		wantRestored(t, jarsFrom(t, loginFile), saved, "sid=2; cart=é")
		wantRestored(t, first, setCookies(second, page, []string{"sid=3", "cart=; Max-Age=0"}).Saved, "sid=3")
		wantRestored(t, jarsFrom(t, strings.Replace(loginFile, "sid\t1", "sid\tnew", 1)), saved, "sid=new; lang=en")
		if got, _ := jarsFrom(t, "").Header(page+"a;b/", setCookies(jarsFrom(t, ""), page+"a;b/c", []string{"odd=1"}).Saved); got != "odd=1" {
			t.Errorf("under a path with a semicolon: %q", got)
		}
		for size := range saved {
			jarsFrom(t, "").Header(page, saved[:size])
		}
	})
}

func TestSavedCookiesOutlastACrowdedSite(t *testing.T) {
	c := jarsFrom(t, loginFile)
	saved := setCookies(c, page, []string{"own=1"}).Saved
	for i := range 100 {
		setCookies(c, weburl.URL(fmt.Sprintf("http://h%d.site.test/", i)), []string{"a=" + strings.Repeat("a", 4000)})
	}
	wantRestored(t, c, saved, "sid=1; lang=en; own=1")
}
