package fetch

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"time"
)

// What a zero in Options stands for.
const (
	defaultMaxBody   = 1 << 30
	defaultMaxHeader = 256 << 10
	defaultTimeout   = 30 * time.Second
	defaultMaxTime   = 5 * time.Minute
)

// Options configures a Client. The zero value is usable and safe.
type Options struct {
	UserAgent    string
	Cookies      string // the text of a Netscape cookies file
	Proxy        string // an http, https or socks5 URL
	CACerts      string // PEM, trusted besides the system's authorities
	DNSServer    string // HOST[:PORT]; "" for the system's
	AllowPrivate bool   // lifts the private-address rule

	// NamedAddress reports whether the user gave a seed with this port and this
	// host, which is "localhost" or an IP address as weburl writes it. Such an
	// address is dialled although it is private.
	NamedAddress func(host string, port int) bool

	MaxBody   int           // bytes as sent; a longer body is kept, truncated
	MaxHeader int           // bytes before the body
	Timeout   time.Duration // for connecting, and for silence
	MaxTime   time.Duration // for an answer that drips; its body is kept, truncated
	PerHost   int           // requests that the caller opens at one host
	Workers   int           // requests that the caller opens in all

	// Dial replaces TCP. Unless DNSServer is set it replaces DNS too, and is
	// given host names as they stand in URLs.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// trustedRoots returns the system's authorities with those in pem added, or nil
// for the system's alone.
func trustedRoots(pem string) (*x509.CertPool, error) {
	if pem == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, errors.New("the CA file holds no certificate: give a PEM file with a BEGIN CERTIFICATE block")
	}
	return roots, nil
}
