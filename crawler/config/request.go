package config

import (
	"crypto/x509"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/net/http/httpguts"

	"crawler/crawler/internal/content/cookies"
)

// The settings that shape requests are checked here, and masked wherever they are shown. No error quotes a secret.

func cleanUserAgent(text string) (string, error) {
	if !httpguts.ValidHeaderFieldValue(text) {
		return "", errors.New("the user agent has a control character: write it as plain text on one line")
	}
	return text, nil
}

func cleanBasicAuth(text string) (string, error) { return text, Credentials{BasicAuth: text}.Check() }

func cleanCookies(text string) (string, error) {
	_, err := cookies.NewJar(text)
	return text, err
}

func cleanProxy(text string) (string, error) {
	_, _, err := ParseProxy(text)
	return text, err
}

// ParseProxy reads the value of --proxy, and gives its port, which may be the scheme's. The URL is nil for no proxy.
func ParseProxy(text string) (u *url.URL, port int, err error) {
	if text == "" {
		return nil, 0, nil
	}
	u, err = url.Parse(text)
	if err == nil && u.Hostname() != "" {
		port = map[string]int{"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}[u.Scheme]
	}
	if port != 0 && u.Port() != "" {
		port, _ = strconv.Atoi(u.Port()) // too many digits give the largest number
	}
	if port < 1 || port > 65535 {
		return nil, 0, errors.New("the proxy is not a usable URL: write it as http://, https:// or socks5://[user:password@]host:port")
	}
	return u, port, nil
}

// cleanHeader leaves the rest to Credentials.Check, whose errors count headers.
func cleanHeader(text string) (string, error) {
	name, value, found := strings.Cut(text, ":")
	if !found {
		return "", errors.New(`a header has no colon; write it as "Name: value"`)
	}
	return strings.TrimSpace(name + ": " + strings.TrimSpace(value)), nil
}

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
