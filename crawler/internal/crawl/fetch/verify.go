package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"

	"crawler/scheduler/weburl"
)

// maxIssuerFetches bounds the requests for the missing certificates of one chain.
const maxIssuerFetches = 4

var subjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// verify checks the certificates that host has sent. If they lead to no trusted
// authority, it fetches the issuers that they name, as browsers do.
func (c *Client) verify(ctx context.Context, host string, sent []*x509.Certificate) error {
	o := x509.VerifyOptions{DNSName: host, Roots: c.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range sent[1:] {
		o.Intermediates.AddCert(certificate)
	}
	err := verifyLeaf(sent[0], o)
	addresses := issuerAddresses(nil, sent)
	var fetchErr error
	for i := 0; i < min(len(addresses), maxIssuerFetches) && lacksIssuer(err); i++ {
		issuers, failure := c.fetchIssuers(ctx, addresses[i])
		if failure != nil {
			fetchErr = errors.Join(fetchErr, failure)
			continue
		}
		for _, certificate := range issuers {
			o.Intermediates.AddCert(certificate)
		}
		addresses, err = issuerAddresses(addresses, issuers), verifyLeaf(sent[0], o)
	}
	if err == nil {
		return nil
	}
	if fetchErr != nil && lacksIssuer(err) {
		err = fmt.Errorf("%w, and %w", err, fetchErr)
	}
	return &tls.CertificateVerificationError{UnverifiedCertificates: sent, Err: err}
}

func lacksIssuer(err error) bool {
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	_, noRoots := errors.AsType[x509.SystemRootsError](err)
	return unknown || noRoots
}

// verifyLeaf takes the common name for the host of a certificate that has no other names, as curl does.
func verifyLeaf(leaf *x509.Certificate, o x509.VerifyOptions) error {
	for _, extension := range leaf.Extensions {
		if extension.Id.Equal(subjectAltName) {
			_, err := leaf.Verify(o)
			return err
		}
	}
	named := x509.Certificate{DNSNames: []string{leaf.Subject.CommonName}}
	if leaf.Subject.CommonName != o.DNSName && named.VerifyHostname(o.DNSName) != nil {
		return fmt.Errorf("the certificate is for %.100q, not %s", leaf.Subject.CommonName, o.DNSName)
	}
	o.DNSName = ""
	chains, err := leaf.Verify(o)
	// Go holds only the other names to an authority's constraints.
	constrained := func(c *x509.Certificate) bool {
		return len(c.PermittedDNSDomains)+len(c.ExcludedDNSDomains)+len(c.PermittedIPRanges)+len(c.ExcludedIPRanges) > 0
	}
	if err == nil && !slices.ContainsFunc(chains, func(chain []*x509.Certificate) bool { return !slices.ContainsFunc(chain, constrained) }) {
		return errors.New("the certificate has only a common name, but its authority is limited to certain names")
	}
	return err
}

// issuerAddresses appends where the issuers of certificates are to be had. They
// are plain http by custom, and https would need a chain in its turn.
func issuerAddresses(addresses []weburl.URL, certificates []*x509.Certificate) []weburl.URL {
	for _, certificate := range certificates {
		for _, text := range certificate.IssuingCertificateURL {
			u, err := weburl.Parse(text)
			if err == nil && u.Scheme() == "http" && len(addresses) < maxIssuerFetches && !slices.Contains(addresses, u) {
				addresses = append(addresses, u)
			}
		}
	}
	return addresses
}
