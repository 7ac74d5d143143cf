package fetch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
)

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

func wantRestored(t *testing.T, c *jar, saved []byte, want string) {
	t.Helper()
	if got, _ := c.header(page, saved); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSavedCookiesMoveToAnotherClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := jarsFrom(t, loginFile), jarsFrom(t, loginFile)
		early := setCookies(first, page, []string{"sid=2", "brief=1; Max-Age=60"}).Cookies
		saved := setCookies(first, page, []string{"lang=; Max-Age=0", "cart=é"}).Cookies
		wantRestored(t, first, early, "sid=2; brief=1; cart=é")
		wantRestored(t, second, saved, "sid=2; brief=1; cart=é")

		var same Response
		second.keep(Request{URL: page, Cookies: saved}, []string{"sid=2"}, &same)
		if same.Cookies != nil {
			t.Error("cookies that did not change are to be saved again")
		}
		time.Sleep(time.Minute)
		wantRestored(t, jarsFrom(t, loginFile), saved, "sid=2; cart=é")
		wantRestored(t, first, setCookies(second, page, []string{"sid=3", "cart=; Max-Age=0"}).Cookies, "sid=3")
		wantRestored(t, jarsFrom(t, strings.Replace(loginFile, "sid\t1", "sid\tnew", 1)), saved, "sid=new; lang=en")
		if got, _ := jarsFrom(t, "").header(page+"a;b/", setCookies(jarsFrom(t, ""), page+"a;b/c", []string{"odd=1"}).Cookies); got != "odd=1" {
			t.Errorf("under a path with a semicolon: %q", got)
		}
		for size := range saved {
			jarsFrom(t, "").header(page, saved[:size])
		}
	})
}

func TestSavedCookiesOutlastACrowdedSite(t *testing.T) {
	c := jarsFrom(t, loginFile)
	saved := setCookies(c, page, []string{"own=1"}).Cookies
	for i := range 100 {
		setCookies(c, weburl.URL(fmt.Sprintf("http://h%d.site.test/", i)), []string{"a=" + strings.Repeat("a", 4000)})
	}
	wantRestored(t, c, saved, "sid=1; lang=en; own=1")
}

func TestResponseTellsOfTheUsersCookies(t *testing.T) {
	var lines string
	client, _ := scripted(t, Options{Cookies: loginFile}, echo(func(string) string { return lines }))
	for _, step := range []struct {
		lines   string
		sent    bool
		deleted []string
	}{
		{"Set-Cookie: sid=; Max-Age=0\r\nSet-Cookie: sid=2\r\nSet-Cookie: own=1\r\n", true, nil},
		{"Set-Cookie: lang=\r\n", true, []string{"lang"}},
		{"Set-Cookie: sid=x; Max-Age=0\r\nSet-Cookie: lang=; Max-Age=0\r\n", true, []string{"sid"}},
		{"Set-Cookie: own=; Max-Age=0\r\n", false, nil},
	} {
		lines = step.lines
		if r := get(t, client, page); r.SentUserCookie != step.sent || !slices.Equal(r.DeletedUserCookies, step.deleted) {
			t.Errorf("%q: sent %t, deleted %q", lines, r.SentUserCookie, r.DeletedUserCookies)
		}
	}
}

func TestReferrerPolicy(t *testing.T) {
	for _, c := range [][3]weburl.URL{
		{"https://a.test/p?q", "https://a.test/i", "https://a.test/p?q"},
		{"https://a.test/p?q", "https://a.test:8443/i", "https://a.test/"},
		{"http://a.test/p?q", "https://a.test/i", "http://a.test/"},
		{"https://a.test/p?q", "http://a.test/i", ""},
		{"https://a.test/" + weburl.URL(strings.Repeat("p", maxReferrer)), "https://a.test/i", "https://a.test/"},
		{"", "http://a.test/", ""},
	} {
		if got := referrer(c[0], c[1]); got != string(c[2]) {
			t.Errorf("from %.40s to %s: %q", c[0], c[1], got)
		}
	}
}

func TestInsecureServesNoOtherRequest(t *testing.T) {
	for _, protocol := range []string{"TLS", "HTTP/2.0"} {
		origin, trusting, _ := listen(t, protocol, hello)
		client := newClient(t, Options{AllowPrivate: true})
		for c, unverified := range map[*Client]bool{client: true, newClient(t, trusting): false} {
			for range 2 {
				if r, err := c.Get(t.Context(), Request{URL: origin + "/", Insecure: true}); err != nil || r.Unverified != unverified {
					t.Fatalf("got %+v, %v", r, err)
				}
			}
		}
		wantFailure(t, client, origin+"/", Error{Cause: causeTLS, Permanent: true, HostWide: true})
	}
}
