package fetch

import (
	"fmt"
	"strings"
	"testing"

	"crawler/scheduler/weburl"
)

func TestCredentialsAreSentButNotRecorded(t *testing.T) {
	client, _ := scripted(t, Options{UserAgent: "bot/1"}, echo(func(string) string { return "Set-Cookie: b=1\r\n" }))
	credentials, err := NewCredentials([]string{"x-key:secret", "Accept: secret/*", "Cookie: a=secret"}, "me:secret")
	if err != nil {
		t.Fatal(err)
	}
	for _, other := range []weburl.URL{"http://other.test/", "http://site.test:81/"} {
		if r := get(t, client, other); string(r.Body) != "GET / HTTP/1.1\r\n"+string(r.RequestHead)+"\r\n" {
			t.Errorf("sent %q, recorded %q", r.Body, r.RequestHead)
		}
	}
	r, err := client.Get(t.Context(), Request{URL: page, Credentials: credentials, ETag: "1\r\nInjected: 1"})
	if err != nil {
		t.Fatal(err)
	}
	const public = "Host: site.test\r\nUser-Agent: bot/1\r\nAccept-Encoding: gzip, deflate, br, zstd\r\n"
	const secret = "X-Key: secret\r\nAccept: secret/*\r\nCookie: a=secret; b=1\r\nAuthorization: Basic bWU6c2VjcmV0\r\n"
	if string(r.RequestHead) != public || string(r.Body) != "GET / HTTP/1.1\r\n"+public+secret+"\r\n" {
		t.Errorf("sent %q, recorded %q", r.Body, r.RequestHead)
	}
}

func TestCheckNamesTheFaultButNoSecret(t *testing.T) {
	for _, c := range []struct {
		headers     []string
		login, want string
	}{
		{[]string{"A: 1", "Bearer secret"}, "", "header 2"},
		{[]string{"A: secret\r\nB: 1"}, "", "header 1"},
		{[]string{"host: secret"}, "", "Host"},
		{[]string{"Authorization: secret"}, "a:secret", "one of them"},
		{nil, "secret", "user:password"},
	} {
		if _, err := NewCredentials(c.headers, c.login); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	for _, c := range []struct {
		o    Options
		want string
	}{
		{Options{UserAgent: "a\nb"}, "user agent"},
		{Options{Cookies: "# Netscape\nid=secret"}, "line 2"},
		{Options{Cookies: "a.test\tTRUE\t/\tTRUE\tsecret\ta\tb"}, "expiry"},
		{Options{Proxy: "ftp://me:secret@a.test"}, "proxy"},
		{Options{Proxy: "http://me:secret%@a.test"}, "proxy"},
		{Options{Proxy: "http://me:secret@a.test:99999"}, "proxy"},
		{Options{Proxy: "a.test:3128"}, "proxy"},
		{Options{CACerts: "secret"}, "PEM"},
		{Options{MaxBody: -1}, "negative"},
	} {
		if err := c.o.Check(); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", c.o, err)
		}
	}
}

func jarsFrom(t *testing.T, file string) *jar {
	c, err := newJar(file)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func setCookies(c *jar, u weburl.URL, lines []string) *Response {
	response := new(Response)
	c.keep(Request{URL: u}, lines, response)
	return response
}

func wantCookies(t *testing.T, c *jar, want map[weburl.URL]string) {
	t.Helper()
	for u, header := range want {
		if got, _ := c.header(u, nil); got != header {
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
	if header, _ := c.header(page, nil); len(header) > siteCookieSize || !strings.Contains(header, "c99=") {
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
