package config

import (
	"slices"
	"strings"

	"crawler/crawler/internal/crawl/fetch"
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

// Check says what is wrong with the credentials, and quotes no secret.
func (c Credentials) Check() error {
	_, err := fetch.NewCredentials(c.Headers, c.BasicAuth)
	return err
}

// preferences start the names of the headers that say nothing of who is asking.
var preferences = []string{"accept", "cache-control", "dnt", "from", "pragma", "referer", "sec-", "user-agent"}

// SignIn reports whether a site may take the credentials for a login.
func (c Credentials) SignIn() bool {
	return c.BasicAuth != "" || slices.ContainsFunc(c.Headers, func(header string) bool {
		return !slices.ContainsFunc(preferences, func(name string) bool { return strings.HasPrefix(strings.ToLower(header), name) })
	})
}
