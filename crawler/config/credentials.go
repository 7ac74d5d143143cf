package config

import (
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Credentials are the values of --header and --basic-auth. They belong to the seeds that they were given with.
type Credentials struct {
	Headers   []string `json:"header,omitempty"` // "Name: value"
	BasicAuth string   `json:"basic-auth,omitempty"`
}

// Credentials are those for the seeds that `start` was given.
func (s Settings) Credentials() Credentials { return Credentials{s.Headers, s.BasicAuth} }

// Empty reports whether there is nothing to send.
func (c Credentials) Empty() bool { return len(c.Headers) == 0 && c.BasicAuth == "" }

// Fields yields the name and the value of each header.
func (c Credentials) Fields() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, line := range c.Headers {
			name, value, _ := strings.Cut(line, ":")
			if !yield(http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

// framing lists the headers that describe the connection or the message's length.
var framing = []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Keep-Alive", "Proxy-Connection", "Te", "Trailer"}

// Check says what is wrong with the credentials, and quotes no secret.
func (c Credentials) Check() error {
	i := 0
	for name, value := range c.Fields() {
		switch {
		case !strings.Contains(c.Headers[i], ":") || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return fmt.Errorf(`header %d is malformed: write it as "Name: value" on one line`, i+1)
		case slices.Contains(framing, name):
			return fmt.Errorf("the %s header is the crawler's to set: leave it out", name)
		case name == "Authorization" && c.BasicAuth != "":
			return errors.New("there is both a login for basic authentication and an Authorization header: give one of them")
		}
		i++
	}
	if c.BasicAuth != "" && !strings.Contains(c.BasicAuth, ":") {
		return errors.New("the login for basic authentication has no colon: write it as user:password")
	}
	return nil
}

// preferences start the names of the headers that say nothing of who is asking.
var preferences = []string{"accept", "cache-control", "dnt", "from", "pragma", "referer", "sec-", "user-agent"}

// SignIn reports whether a site may take the credentials for a login.
func (c Credentials) SignIn() bool {
	return c.BasicAuth != "" || slices.ContainsFunc(c.Headers, func(header string) bool {
		return !slices.ContainsFunc(preferences, func(name string) bool { return strings.HasPrefix(strings.ToLower(header), name) })
	})
}
