package fetch

import (
	"context"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"time"

	"crawler/scheduler/weburl"
)

const (
	cachedIssuers      = 128
	maxIssuerSize      = 64 << 10
	maxIssuerRedirects = 3
	issuerTimeout      = 10 * time.Second

	keepIssuer       = time.Hour
	keepIssuerFailed = 500 * time.Millisecond
)

// errIssuerLater marks a failure to fetch an issuer that may pass.
var errIssuerLater = errors.New("for now")

// issuerFetch is one fetch of an address that certificates name, which all who need it share.
type issuerFetch struct {
	done         chan struct{}
	certificates []*x509.Certificate
	err          error
	expires      time.Time
}

func (c *Client) fetchIssuers(ctx context.Context, u weburl.URL) ([]*x509.Certificate, error) {
	for ctx.Err() == nil {
		own := &issuerFetch{done: make(chan struct{})}
		shared, found, _ := c.issuers.PeekOrAdd(u, own)
		if !found {
			own.certificates, own.err = c.downloadIssuers(ctx, u)
			if own.err == nil {
				own.expires = time.Now().Add(keepIssuer)
			} else if ctx.Err() == nil {
				own.expires = time.Now().Add(keepIssuerFailed)
			}
			close(own.done)
			return own.certificates, own.err
		}
		select {
		case <-shared.done:
			if time.Now().Before(shared.expires) {
				return shared.certificates, shared.err
			}
			c.issuers.Remove(u)
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// downloadIssuers is bound by the private-address rule and the proxy like any request.
func (c *Client) downloadIssuers(ctx context.Context, u weburl.URL) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, min(issuerTimeout, c.options.Timeout/2))
	defer cancel()
	failed := func(why error, lasting bool) error {
		if lasting {
			return fmt.Errorf("its issuer cannot be had from %.200s: %s", u, why.Error())
		}
		return fmt.Errorf("its issuer cannot be had from %.200s %w: %s", u, errIssuerLater, why.Error())
	}
	for range maxIssuerRedirects + 1 {
		r, failure := c.send(ctx, Request{URL: u, MaxBody: maxIssuerSize, aside: true}, nil)
		if failure != nil {
			return nil, failed(failure, failure.Permanent)
		}
		data := r.decodedStart(maxIssuerSize)
		certificates, err := parseIssuers(data)
		r.Release()
		target, _ := u.Resolve(r.Header.Get("Location"))
		switch {
		case r.Status/100 == 3 && target != "" && target.Scheme() == "http":
			u = target
		case r.Status != http.StatusOK:
			return nil, failed(fmt.Errorf("the answer is %d", r.Status), r.Status < 500 && r.Status != http.StatusTooManyRequests)
		case err != nil:
			return nil, failed(err, r.Truncated == "" || r.Truncated == "length")
		default:
			return certificates, nil
		}
	}
	return nil, failed(errors.New("there are too many redirects"), true)
}

// parseIssuers reads a certificate or a PKCS #7 bundle (RFC 5280, 4.2.2.1), also in PEM.
func parseIssuers(data []byte) ([]*x509.Certificate, error) {
	var der []byte // the certificates point into it
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		der = append(der, block.Bytes...)
	}
	if der == nil {
		der = append(der, data...)
	}
	var bundle struct {
		Type   asn1.ObjectIdentifier
		Signed struct {
			Version          int
			Digests, Content asn1.RawValue
			Certificates     asn1.RawValue `asn1:"tag:0"`
		} `asn1:"explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(der, &bundle); err == nil {
		der = bundle.Signed.Certificates.Bytes
	}
	return x509.ParseCertificates(der)
}
