package config

import (
	"crypto/x509"
	"errors"
	"strings"

	"github.com/dustin/go-humanize/english"

	"crawler/crawler/internal/crawl/fetch"
)

// The settings that shape requests are checked by the client that will use
// them, and masked here wherever they are shown.

func cleanUserAgent(text string) (string, error) { return text, fetch.Options{UserAgent: text}.Check() }
func cleanBasicAuth(text string) (string, error) { return text, Credentials{BasicAuth: text}.Check() }
func cleanCookies(text string) (string, error)   { return text, fetch.Options{Cookies: text}.Check() }
func cleanProxy(text string) (string, error)     { return text, fetch.Options{Proxy: text}.Check() }

// cleanHeader leaves the rest to Credentials.Check, whose errors count headers.
func cleanHeader(text string) (string, error) {
	name, value, found := strings.Cut(text, ":")
	if !found {
		return "", errors.New(`a header has no colon; write it as "Name: value"`)
	}
	return strings.TrimSpace(name + ": " + strings.TrimSpace(value)), nil
}

// cleanCertificates does without the client, which would read the system's certificates.
func cleanCertificates(text string) (string, error) {
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(text)) {
		return "", errors.New("the file holds no certificate; give a PEM file with a BEGIN CERTIFICATE block")
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		return "", errors.New("the file also holds a private key, which would go to every member; give one with only certificates")
	}
	return text, nil
}

const masked = "***"

func maskAll(string) string { return masked }

func maskFile(text string) string { return "a file of " + english.Plural(len(text), "byte", "") }

func maskHeader(text string) string {
	if name, _, found := strings.Cut(text, ":"); found {
		return name + ": " + masked
	}
	return masked
}

// maskProxy hides the user name too, as some proxies take their key there.
func maskProxy(text string) string {
	at := strings.LastIndexByte(text, '@')
	if at < 0 {
		return text
	}
	if scheme, _, found := strings.Cut(text[:at], "://"); found && !strings.Contains(scheme, ":") {
		return scheme + "://" + masked + text[at:]
	}
	return masked + text[at:]
}
