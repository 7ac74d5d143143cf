package transport

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"time"
)

// alpn tells a node with another token from a server of another kind.
const alpn = "gcs"

// NewToken returns a secret for a new group.
func NewToken() string { return rand.Text() }

// tlsFromToken returns the configuration for both ends of a connection. Everyone
// who has the token derives the same key, and accepts no other.
func tlsFromToken(token string) (*tls.Config, error) {
	if token == "" {
		return nil, errors.New("the group's token is empty")
	}
	seed, err := hkdf.Key(sha256.New, []byte(token), nil, "gcs tls key", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<33, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		NextProtos:             []string{alpn},
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // there are no names or authorities: the key is checked below
		VerifyConnection: func(state tls.ConnectionState) error {
			if state.NegotiatedProtocol != alpn {
				return errors.New("another kind of server is listening")
			}
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return ErrWrongToken
			}
			return nil
		},
	}, nil
}
