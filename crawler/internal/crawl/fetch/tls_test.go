package fetch

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"crawler/scheduler/weburl"
)

var testKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue signs a certificate; with no parent it signs itself. One whose name ends in CA is an authority's.
func issue(name string, parent *x509.Certificate, change func(*x509.Certificate)) *x509.Certificate {
	c := &x509.Certificate{SerialNumber: big.NewInt(0x7f7e7d7c), Subject: pkix.Name{CommonName: name}, SubjectKeyId: []byte(name),
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, IsCA: strings.HasSuffix(name, "CA")}
	if !c.IsCA {
		c.DNSNames = []string{name}
	}
	if change != nil {
		change(c)
	}
	if parent == nil {
		parent = c
	}
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, c, parent, testKey().Public(), testKey()))))
}

func inPEM(c *x509.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
}

// serveTLS answers each connection once, with the request's head, and hangs up with no close_notify.
func serveTLS(t *testing.T, config *tls.Config, leaf *x509.Certificate) (weburl.URL, *atomic.Int32) {
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: testKey()}}
	listener, conns := must(net.Listen("tcp", "127.0.0.1:0")), new(atomic.Int32)
	var server sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		server.Wait()
	})
	server.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			conns.Add(1)
			server.Go(func() {
				defer socket.Close()
				conn := tls.Server(socket, config)
				send(conn, "HTTP/1.1 200 OK\r\n\r\n"+readRequestHead(bufio.NewReader(conn)))
			})
		}
	})
	return weburl.URL("https://" + hostPort("localhost", listener.Addr().(*net.TCPAddr).Port) + "/"), conns
}

func TestOldTLS(t *testing.T) {
	leaf := issue("localhost", nil, nil)
	picky := func(refuse func(*tls.ClientHelloInfo) bool) *tls.Config {
		return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if refuse(hello) {
				return nil, errors.ErrUnsupported
			}
			return nil, nil
		}}
	}
	only := func(suite uint16) *tls.Config {
		return &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite}}
	}
	for name, c := range map[string]struct {
		config *tls.Config
		conns  int32
	}{
		"modern":           {&tls.Config{}, 1},
		"RSA key exchange": {only(tls.TLS_RSA_WITH_AES_128_GCM_SHA256), 2},
		"CBC with SHA-256": {only(tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256), 2},
		"3DES":             {only(tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA), 2},
		"TLS 1.0":          {&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10}, 2},
		"TLS 1.1":          {&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}, 2},
		"swallows a large hello": {picky(func(h *tls.ClientHelloInfo) bool {
			large := slices.Contains(h.SupportedCurves, tls.X25519MLKEM768)
			if large {
				_, _ = io.Copy(io.Discard, h.Conn)
			}
			return large
		}), 2},
		"chokes on TLS 1.3": {picky(func(h *tls.ClientHelloInfo) bool { return slices.Contains(h.SupportedVersions, tls.VersionTLS13) }), 3},
		"chokes on ALPN":    {picky(func(h *tls.ClientHelloInfo) bool { return h.SupportedProtos != nil }), 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, conns := serveTLS(t, c.config, leaf)
			o := Options{AllowPrivate: true}
			if name == "swallows a large hello" {
				o.Timeout = 3 * time.Second
			}
			wantFailure(t, newClient(t, o), u, Error{Cause: causeTLS, Permanent: true, HostWide: true})
			o.CACerts = inPEM(leaf)
			conns.Store(0)
			client := newClient(t, o)
			for _, want := range []int32{c.conns, 1} {
				if r := get(t, client, u); r.Truncated != "" || !strings.HasPrefix(string(r.Body), "GET") || conns.Swap(0) != want {
					t.Errorf("got %q, %q; want it on connection %d", r.Body, r.Truncated, want)
				}
			}
		})
	}
}

func TestOddCertificates(t *testing.T) {
	root := issue("root CA", nil, nil)
	limited := issue("limited CA", nil, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"other.test"} })
	nameless := func(c *x509.Certificate) { c.DNSNames = nil }
	// Go signs no negative serial number, but it checks no signature of a certificate that it trusts.
	negative := &x509.Certificate{Raw: []byte(strings.Replace(string(issue("localhost", nil, nil).Raw), "\x7f\x7e\x7d\x7c", "\x8f\x7e\x7d\x7c", 1))}
	for name, c := range map[string]struct {
		leaf *x509.Certificate
		good bool
	}{
		"a negative serial number":   {negative, true},
		"only a common name":         {issue("localhost", root, nameless), true},
		"another common name":        {issue("other.test", root, nameless), false},
		"a common name out of reach": {issue("localhost", limited, nameless), false},
		"another name":               {issue("localhost", root, func(c *x509.Certificate) { c.DNSNames = []string{"other.test"} }), false},
		"expired":                    {issue("localhost", root, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }), false},
	} {
		u, _ := serveTLS(t, &tls.Config{}, c.leaf)
		client := newClient(t, Options{AllowPrivate: true, CACerts: inPEM(root) + inPEM(limited) + inPEM(negative)})
		if _, err := client.Get(t.Context(), Request{URL: u}); (err == nil) != c.good {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func inPKCS7(c *x509.Certificate) []byte {
	wrap := func(class, tag int, parts ...[]byte) []byte {
		return must(asn1.Marshal(asn1.RawValue{Class: class, Tag: tag, IsCompound: true, Bytes: slices.Concat(parts...)}))
	}
	kind := func(n int) []byte { return must(asn1.Marshal(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, n})) }
	signed := wrap(0, asn1.TagSequence, must(asn1.Marshal(1)), wrap(0, asn1.TagSet), wrap(0, asn1.TagSequence, kind(1)),
		wrap(asn1.ClassContextSpecific, 0, c.Raw), wrap(0, asn1.TagSet))
	return wrap(0, asn1.TagSequence, kind(2), wrap(asn1.ClassContextSpecific, 0, signed))
}

func TestMissingIntermediatesAreFetched(t *testing.T) {
	var files sync.Map
	var asked atomic.Int32
	origin, _, _ := listen(t, "HTTP/1.1", func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		file, found := files.Load(r.URL.Path)
		switch {
		case r.Header.Get("Cookie") != "":
			t.Error("a cookie went with the request for a certificate")
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/der", http.StatusFound)
		case r.URL.Path == "/endless":
			for send(w, strings.Repeat("a", 1000)) {
			}
		case found:
			send(w, file.(string))
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	at := func(path string) func(*x509.Certificate) {
		return func(c *x509.Certificate) { c.IssuingCertificateURL = []string{"ldap://x", string(origin) + path} }
	}
	root, stranger := issue("root CA", nil, nil), issue("other CA", nil, at("/stranger"))
	upper := issue("upper CA", root, nil)
	lower := issue("lower CA", upper, at("/der"))
	for path, file := range map[string]string{"/der": string(upper.Raw), "/pem": inPEM(upper), "/p7c": string(inPKCS7(upper)),
		"/lower": string(lower.Raw), "/stranger": string(stranger.Raw)} {
		files.Store(path, file)
	}
	o := Options{AllowPrivate: true, CACerts: inPEM(root), Cookies: "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t1"}
	for path, c := range map[string]struct {
		issuer *x509.Certificate
		asked  int32
	}{"/der": {upper, 1}, "/pem": {upper, 1}, "/p7c": {upper, 1}, "/moved": {upper, 2}, "/lower": {lower, 2}} {
		client := newClient(t, o)
		for range 2 {
			u, _ := serveTLS(t, &tls.Config{SessionTicketsDisabled: true}, issue("localhost", c.issuer, at(path)))
			get(t, client, u)
		}
		if got := asked.Swap(0); got != c.asked {
			t.Errorf("%s took %d requests", path, got)
		}
	}
	for path, permanent := range map[string]bool{"/stranger": true, "/endless": true, "/busy": false} {
		u, _ := serveTLS(t, &tls.Config{}, issue("localhost", stranger, at(path)))
		wantFailure(t, newClient(t, o), u, Error{Cause: causeTLS, Permanent: permanent, HostWide: true})
	}

	asked.Store(0)
	u, _ := serveTLS(t, &tls.Config{}, issue("localhost", upper, at("/der")))
	o.AllowPrivate, o.NamedAddress = false, func(_ string, port int) bool { return port == u.Port() }
	if _, err := newClient(t, o).Get(context.Background(), Request{URL: u}); err == nil || !strings.Contains(err.Error(), "private") || asked.Load() > 0 {
		t.Errorf("an issuer at a private address: %v after %d requests", err, asked.Load())
	}
}

func TestAServerThatRefusesHTTP2IsAskedInHTTP1(t *testing.T) {
	for name, refuse := range map[string]func(f *http2.Framer, stream uint32) error{
		"HTTP_1_1_REQUIRED": func(f *http2.Framer, stream uint32) error {
			return f.WriteRSTStream(stream, http2.ErrCodeHTTP11Required)
		},
		"REFUSED_STREAM": func(f *http2.Framer, stream uint32) error {
			return f.WriteRSTStream(stream, http2.ErrCodeRefusedStream)
		},
		"PROTOCOL_ERROR":    func(f *http2.Framer, stream uint32) error { return f.WriteRSTStream(stream, http2.ErrCodeProtocol) },
		"GOAWAY":            func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeHTTP11Required, nil) },
		"a malformed frame": func(f *http2.Framer, stream uint32) error { return f.WriteRawFrame(http2.FramePing, 0, stream, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(hello))
			server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
			server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
				_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
				framer := http2.NewFramer(conn, conn)
				for err := framer.WriteSettings(); err == nil; {
					var frame http2.Frame
					frame, err = framer.ReadFrame()
					if request, is := frame.(*http2.HeadersFrame); is {
						err = refuse(framer, request.StreamID)
					}
				}
			}}
			server.StartTLS()
			t.Cleanup(server.Close)
			client := newClient(t, Options{AllowPrivate: true, CACerts: inPEM(server.Certificate())})
			if r := get(t, client, weburl.URL(server.URL+"/")); string(r.Body) != "hello" || r.Protocol != "HTTP/1.1" {
				t.Errorf("got %q in %s", r.Body, r.Protocol)
			}
		})
	}
}

func TestBrokenHTTP2IsLeftAlone(t *testing.T) {
	for _, sent := range []string{"", "part"} {
		var resets atomic.Int32
		origin, o, _ := listen(t, "HTTP/2.0", func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 1 || r.URL.Path == "/robots.txt" {
				hello(w, r)
				return
			}
			resets.Add(1)
			if sent != "" {
				send(w, sent)
				w.(http.Flusher).Flush()
			}
			panic(http.ErrAbortHandler)
		})
		client := newClient(t, o)
		get(t, client, origin+"/robots.txt")
		if sent != "" {
			get(t, client, origin+"/") // whose retry is the caller's
		}
		for range 3 {
			if r := get(t, client, origin+"/"); string(r.Body) != "hello" || resets.Load() != 1 {
				t.Errorf("got %q after %d resets", r.Body, resets.Load())
			}
		}
	}
}
