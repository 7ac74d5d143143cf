package fetch

import (
	"slices"
	"strings"
	"testing"

	"crawler/scheduler/weburl"
)

const loginFile = "site.test\tFALSE\t/\tFALSE\t0\tsid\t1\nsite.test\tFALSE\t/\tFALSE\t0\tlang\ten\n"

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
