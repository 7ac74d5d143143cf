package testweb

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"
	"time"
)

// CACert gives, as PEM, the certificate that signs those of the sites. It is nil without TLS.
func (w *Web) CACert() []byte {
	if w.authority == nil {
		return nil
	}
	return w.authority.PEM()
}

// PEM is the authority's own certificate.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

// Authority issues a certificate at each handshake, so that a million sites
// cost nothing until they are visited. One key, never saved, serves for all.
type Authority struct {
	key  *ecdsa.PrivateKey
	root *x509.Certificate
}

// NewAuthority makes an authority with a key of its own.
func NewAuthority() (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	root := certificateFor("test web authority")
	root.IsCA, root.KeyUsage = true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	if err != nil {
		return nil, err
	}
	root, err = x509.ParseCertificate(der)
	return &Authority{key, root}, err
}

func certificateFor(subject string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: subject},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		BasicConstraintsValid: true,
	}
}

// ServerConfig is for the listener at ip.
func (a *Authority) ServerConfig(ip netip.Addr) *tls.Config {
	return &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			leaf := certificateFor("test web site")
			leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
			leaf.IPAddresses = []net.IP{ip.AsSlice()}
			if hello.ServerName != "" {
				leaf.DNSNames = []string{hello.ServerName}
			}
			der, err := x509.CreateCertificate(rand.Reader, leaf, a.root, a.key.Public(), a.key)
			return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.key}, err
		},
	}
}
