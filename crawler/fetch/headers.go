package fetch

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"crawler/crawler/coding"
	"crawler/scheduler/weburl"
)

// field is a line of a request's head. A secret one is sent but not recorded.
type field struct {
	name, value string
	secret      bool
}

// headers holds the fields that do not change from request to request.
type headers struct {
	public []field // for any origin
	named  []field // for origins that the user named; nil if they are the same
}

// framing lists the headers that describe the connection or the message's length.
var framing = []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Keep-Alive", "Proxy-Connection", "Te", "Trailer"}

func newHeaders(o Options) (headers, error) {
	if !httpguts.ValidHeaderFieldValue(o.UserAgent) {
		return headers{}, errors.New("the user agent has a control character: write it as plain text on one line")
	}
	h := headers{public: []field{
		{name: "User-Agent", value: cmp.Or(o.UserAgent, "crawler")},
		{name: "Accept", value: "text/html,application/xhtml+xml,*/*;q=0.8"},
		{name: "Accept-Encoding", value: coding.Accepted},
	}}
	var extra []field
	for i, line := range o.Headers {
		name, value, found := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return headers{}, fmt.Errorf(`header %d is malformed: write it as "Name: value" on one line`, i+1)
		}
		if slices.Contains(framing, name) {
			return headers{}, fmt.Errorf("the %s header is the crawler's to set: leave it out", name)
		}
		extra = append(extra, field{name, value, true})
	}
	if o.BasicAuth != "" {
		if !strings.Contains(o.BasicAuth, ":") {
			return headers{}, errors.New("the login for basic authentication has no colon: write it as user:password")
		}
		if index(extra, "Authorization") >= 0 {
			return headers{}, errors.New("there is both a login for basic authentication and an Authorization header: give one of them")
		}
		extra = append(extra, field{"Authorization", basic(o.BasicAuth), true})
	}
	if len(extra) > 0 && o.Named != nil {
		kept := slices.DeleteFunc(slices.Clone(h.public), func(f field) bool { return index(extra, f.name) >= 0 })
		h.named = append(kept, extra...)
	}
	return h, nil
}

// fieldsFor appends to fields all that request sends but Host.
func (c *Client) fieldsFor(fields []field, request Request) []field {
	if c.headers.named != nil && c.options.Named(request.URL) {
		fields = append(fields, c.headers.named...)
	} else {
		fields = append(fields, c.headers.public...)
	}
	// The validators came from a server, so they are checked like any foreign text.
	for _, f := range [...]field{{name: "If-None-Match", value: request.ETag}, {name: "If-Modified-Since", value: request.LastModified}} {
		if f.value != "" && httpguts.ValidHeaderFieldValue(f.value) {
			fields = append(fields, f)
		}
	}
	if cookies := c.cookies.header(request.URL); cookies != "" {
		if i := index(fields, "Cookie"); i >= 0 {
			fields[i].value += "; " + cookies
		} else {
			fields = append(fields, field{"Cookie", cookies, true})
		}
	}
	return fields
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

func appendField[Text string | []byte](head []byte, name, value Text) []byte {
	head = append(append(head, name...), ": "...)
	return append(append(head, value...), "\r\n"...)
}

func index(fields []field, name string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.name == name })
}

// authority is the host, and the port unless it is the scheme's own.
func authority(u weburl.URL) string { return u.Origin()[len(u.Scheme())+len("://"):] }

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
