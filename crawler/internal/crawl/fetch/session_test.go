package fetch

import (
	"strings"
	"testing"

	"crawler/crawler/config"
	"crawler/scheduler/weburl"
)

func TestCredentialsAreSentButNotRecorded(t *testing.T) {
	client, _ := scripted(t, Options{UserAgent: "bot/1"}, echo(func(string) string { return "Set-Cookie: b=1\r\n" }))
	credentials, err := NewCredentials(config.Credentials{Headers: []string{"x-key:secret", "Accept: secret/*", "Cookie: a=secret"}, BasicAuth: "me:secret"})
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
		if _, err := NewCredentials(config.Credentials{Headers: c.headers, BasicAuth: c.login}); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	for _, c := range []struct {
		o    Options
		want string
	}{
		{Options{Cookies: "# Netscape\nid=secret"}, "line 2"},
		{Options{Cookies: "a.test\tTRUE\t/\tTRUE\tsecret\ta\tb"}, "expiry"},
		{Options{Proxy: "ftp://me:secret@a.test"}, "proxy"},
		{Options{Proxy: "http://me:secret%@a.test"}, "proxy"},
		{Options{Proxy: "http://me:secret@a.test:99999"}, "proxy"},
		{Options{Proxy: "a.test:3128"}, "proxy"},
		{Options{CACerts: "secret"}, "PEM"},
		{Options{MaxBody: -1}, "negative"},
	} {
		if _, err := New(c.o); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", c.o, err)
		}
	}
}
