package fetch

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// framing lists the headers that describe the connection or the message's length.
var framing = []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Keep-Alive", "Proxy-Connection", "Te", "Trailer"}

// Credentials are the user's own header lines. They are sent but never recorded.
type Credentials struct{ fields []field }

// NewCredentials checks "Name: value" lines and a user:password login. It returns
// nil if both are empty. Its errors never quote a secret.
func NewCredentials(headers []string, basicAuth string) (*Credentials, error) {
	var fields []field
	for i, line := range headers {
		name, value, found := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf(`header %d is malformed: write it as "Name: value" on one line`, i+1)
		}
		if slices.Contains(framing, name) {
			return nil, fmt.Errorf("the %s header is the crawler's to set: leave it out", name)
		}
		fields = append(fields, field{name, value, true})
	}
	if basicAuth != "" {
		if !strings.Contains(basicAuth, ":") {
			return nil, errors.New("the login for basic authentication has no colon: write it as user:password")
		}
		if index(fields, "Authorization") >= 0 {
			return nil, errors.New("there is both a login for basic authentication and an Authorization header: give one of them")
		}
		fields = append(fields, field{"Authorization", basic(basicAuth), true})
	}
	if fields == nil {
		return nil, nil
	}
	return &Credentials{fields}, nil
}

// addTo appends the credentials to fields, in the place of any with the same names.
func (c *Credentials) addTo(fields []field) []field {
	if c == nil {
		return fields
	}
	fields = slices.DeleteFunc(fields, func(f field) bool { return index(c.fields, f.name) >= 0 })
	return append(fields, c.fields...)
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
