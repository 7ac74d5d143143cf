package fetch

import (
	"cmp"
	"slices"

	"golang.org/x/net/http/httpguts"

	"crawler/crawler/internal/content/coding"
	"crawler/scheduler/weburl"
)

// maxReferrer is the longest Referer that browsers send whole.
const maxReferrer = 4096

// field is a line of a request's head. A secret one is sent but not recorded.
type field struct {
	name, value string
	secret      bool
}

// fieldsFor appends to fields all that request sends but Host, and reports whether a cookie of the user's is among them.
func (c *Client) fieldsFor(fields []field, request Request) (_ []field, userCookie bool) {
	accept, origin := "text/html,application/xhtml+xml,*/*;q=0.8", ""
	if request.Subresource {
		accept = "*/*"
		if request.Referrer != "" && request.Referrer.Origin() != request.URL.Origin() {
			origin = request.Referrer.Origin()
		}
	}
	// The validators came from a server, so they are checked like any foreign text.
	for _, f := range [...]field{
		{name: "User-Agent", value: cmp.Or(c.options.UserAgent, "crawler")},
		{name: "Accept", value: accept},
		{name: "Origin", value: origin},
		{name: "Accept-Encoding", value: coding.Accepted},
		{name: "Referer", value: referrer(request.Referrer, request.URL)},
		{name: "If-None-Match", value: request.ETag},
		{name: "If-Modified-Since", value: request.LastModified},
	} {
		if f.value != "" && httpguts.ValidHeaderFieldValue(f.value) {
			fields = append(fields, f)
		}
	}
	fields = request.Credentials.addTo(fields)
	if request.aside {
		return fields, false
	}
	cookies, userCookie := c.cookies.Header(request.URL, request.Cookies)
	if cookies == "" {
		return fields, false
	}
	if i := index(fields, "Cookie"); i >= 0 {
		fields[i].value += "; " + cookies
		return fields, userCookie
	}
	return append(fields, field{"Cookie", cookies, true}), userCookie
}

// referrer is the Referer by the browsers' default policy, strict-origin-when-cross-origin.
func referrer(from, to weburl.URL) string {
	switch {
	case from == "" || from.Scheme() == "https" && to.Scheme() != "https":
		return ""
	case from.Origin() == to.Origin() && len(from) <= maxReferrer:
		return string(from)
	}
	return from.Origin() + "/"
}

// publicHead is the request's head as it may be stored.
func publicHead(u weburl.URL, fields []field) []byte {
	head := appendField(make([]byte, 0, 256), "Host", authority(u))
	for _, f := range fields {
		if !f.secret {
			head = appendField(head, f.name, f.value)
		}
	}
	return head
}

func appendField(head []byte, name, value string) []byte {
	head = append(append(head, name...), ": "...)
	return append(append(head, value...), "\r\n"...)
}

func index(fields []field, name string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.name == name })
}

// authority is the host, and the port unless it is the scheme's own.
func authority(u weburl.URL) string { return u.Origin()[len(u.Scheme())+len("://"):] }
