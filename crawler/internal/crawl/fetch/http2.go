package fetch

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"crawler/scheduler/weburl"
)

// securedKey is the context key under which the transport finds its connection.
type securedKey struct{}

// newHTTP2 returns a transport that only speaks on connections given to it.
func newHTTP2(maxHeader int) *http.Transport {
	return &http.Transport{
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return ctx.Value(securedKey{}).(*tls.Conn), nil
		},
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: int64(maxHeader),
		// What a server may send ahead lies outside the budget for bodies.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: smallBody, MaxReadFrameSize: 16 << 10},
	}
}

func startHTTP2(transport *http.Transport, secured *tls.Conn, address string) (*http.ClientConn, error) {
	return transport.NewClientConn(context.WithValue(context.Background(), securedKey{}, secured), "https", address)
}

// askHTTP2 sends a request and reads the head of the answer. It takes no
// context, as closing the connection is how a request is ended early.
func (c *conn) askHTTP2(u weburl.URL, fields []field) (answer, error) {
	header := make(http.Header, len(fields))
	for _, f := range fields {
		header[f.name] = append(header[f.name], f.value)
	}
	// An opaque URL is sent untouched. One that starts with two slashes is taken
	// for an absolute one, from which the origin is removed again.
	host, target := authority(u), u.Target()
	if strings.HasPrefix(target, "//") {
		target = "//" + host + target
	}
	response, err := c.http2.RoundTrip(&http.Request{ //nolint:bodyclose // answer.end closes it
		Method: http.MethodGet,
		URL:    &url.URL{Scheme: "https", Host: host, Opaque: target},
		Header: header,
	})
	if err != nil {
		if strings.Contains(err.Error(), "header list larger") { // net/http does not export it
			err = errHeaderSize
		}
		return answer{}, err
	}
	if response.StatusCode == http.StatusNoContent || response.StatusCode == http.StatusNotModified {
		response.ContentLength = 0 // any length is that of a body not sent
	}
	head := bytes.NewBuffer(make([]byte, 0, 512))
	_ = response.Header.WriteSubset(head, map[string]bool{"Set-Cookie": true}) // a Buffer cannot fail
	return answer{status: response.StatusCode, protocol: response.Proto, header: response.Header, head: head.Bytes(),
		length: response.ContentLength, body: http2Body{response.Body}}, nil
}

type http2Body struct{ io.ReadCloser }

// end cancels the stream alone.
func (b http2Body) end() (reusable bool) { return b.Close() == nil }

// isStreamError reports whether the server has reset the stream. net/http does not export its type.
func isStreamError(err error) bool { return strings.Contains(err.Error(), "stream error") }
