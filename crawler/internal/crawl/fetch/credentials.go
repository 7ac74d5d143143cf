package fetch

import (
	"encoding/base64"
	"slices"

	"crawler/crawler/config"
)

// Credentials are the user's own header lines. They are sent but never recorded.
type Credentials struct{ fields []field }

// NewCredentials returns nil if there is nothing to send.
func NewCredentials(given config.Credentials) (*Credentials, error) {
	if err := given.Check(); err != nil || given.Empty() {
		return nil, err
	}
	var fields []field
	for name, value := range given.Fields() {
		fields = append(fields, field{name, value, true})
	}
	if given.BasicAuth != "" {
		fields = append(fields, field{"Authorization", basic(given.BasicAuth), true})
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
