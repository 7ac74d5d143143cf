package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"time"
)

// helloKind is a kind of ClientHello. Each is tried only if the one before has
// failed, and the certificate is verified in the same way under all.
type helloKind uint8

const (
	modernHello helloKind = iota // Go's own: TLS 1.2 and 1.3 with forward secrecy
	// wideHello adds old versions and ciphers. It has no post-quantum key, and so fits in one packet.
	wideHello
	// oldHello is for servers that choke on TLS 1.3 or ALPN being offered at all.
	oldHello
)

// modernHelloShare is the part of the time-out in which a server must begin to answer the
// modern hello. Some firewalls swallow it for its size.
const modernHelloShare = 6

// oldCiphers is all that Go has but RC4, which no browser has kept.
var oldCiphers = func() (ids []uint16) {
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		if !strings.Contains(suite.Name, "RC4") {
			ids = append(ids, suite.ID)
		}
	}
	return ids
}()

// secure starts TLS with the origin, and HTTP/2 if the server picks it.
func (c *Client) secure(ctx context.Context, conn *conn, host string, port int, q quirks) error {
	config := c.tlsConfig(ctx, conn, host, conn.route.insecure)
	config.NextProtos = []string{"h2", "http/1.1"}
	if q.http1 {
		config.NextProtos = config.NextProtos[1:]
	}
	if q.hello < wideHello {
		conn.wire.expectWithin(c.options.Timeout / modernHelloShare)
	} else {
		config.MinVersion, config.CipherSuites = tls.VersionTLS10, oldCiphers
		config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	}
	if q.hello == oldHello {
		config.MaxVersion, config.NextProtos, config.ClientSessionCache = tls.VersionTLS12, nil, nil
	}
	if q.noRenegotiation {
		config.Renegotiation = tls.RenegotiateNever
	}
	secured, err := conn.handshake(config)
	if q.noRenegotiation {
		conn.stream = declining{secured}
	}
	if err == nil && secured.ConnectionState().NegotiatedProtocol == "h2" {
		conn.http2, err = startHTTP2(c.http2, secured, hostPort(host, port))
	}
	return err
}

func (c *Client) tlsConfig(ctx context.Context, conn *conn, host string, insecure bool) *tls.Config {
	host = strings.Clone(strings.Trim(host, "[]"))
	config := &tls.Config{
		ServerName: host,
		// Some servers renegotiate to ask for a client's certificate. Go lets them keep only the one that they have.
		Renegotiation: tls.RenegotiateFreelyAsClient,
		// VerifyConnection does it instead, since it can fetch what the chain lacks.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if state.DidResume {
				return nil
			}
			conn.wire.watch(time.Now().Add(c.options.Timeout))
			err := c.verify(ctx, host, state.PeerCertificates)
			if insecure {
				conn.unverified = err != nil
				return nil
			}
			return err
		},
	}
	if !insecure { // so only verified sessions are resumed
		config.ClientSessionCache = c.sessions
	}
	return config
}

func (c *conn) handshake(config *tls.Config) (*tls.Conn, error) {
	secured := tls.Client(c.stream, config)
	c.stream = secured
	return secured, secured.Handshake()
}

// brokeRenegotiation reports whether data came in the middle of a handshake. Go's alerts differ only in their text.
func brokeRenegotiation(err error) bool {
	return strings.Contains(err.Error(), "local error: tls: unexpected message")
}

// declining reads on after Go has declined to renegotiate, which it reports as an error.
type declining struct{ *tls.Conn }

func (d declining) Read(p []byte) (int, error) {
	n, err := d.Conn.Read(p)
	if n == 0 && err != nil && strings.Contains(err.Error(), "local error: tls: no renegotiation") {
		return d.Conn.Read(p)
	}
	return n, err
}

// mayMend reports whether the next kind of hello is worth a try after this one has failed so.
func (k helloKind) mayMend(failure *Error) bool {
	if failure.Cause == causeTimeout {
		return k == modernHello
	}
	return k < oldHello && failure.Cause == causeTLS && !failure.Permanent && !isCertificate(failure)
}

func isCertificate(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}
