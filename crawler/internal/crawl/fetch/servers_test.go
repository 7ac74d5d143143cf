package fetch

import (
	"bufio"
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"crawler/scheduler/weburl"
)

const (
	page     = weburl.URL("http://site.test/")
	okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
)

// script is an in-memory network. It calls answer with each request's head, and
// hangs up when that returns false.
type script struct {
	answer      func(w io.Writer, head string) (keep bool)
	dials, open atomic.Int32
	servers     sync.WaitGroup
}

func (s *script) dial(context.Context, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	s.dials.Add(1)
	s.open.Add(1)
	s.servers.Go(func() {
		defer s.open.Add(-1)
		defer theirs.Close()
		for input := bufio.NewReader(theirs); ; {
			head := readRequestHead(input)
			if head == "" || !s.answer(theirs, head) {
				return
			}
		}
	})
	return ours, nil
}

func readRequestHead(input *bufio.Reader) (head string) {
	for !strings.HasSuffix(head, "\r\n\r\n") {
		line, err := input.ReadString('\n')
		if err != nil {
			return ""
		}
		head += line
	}
	return head
}

func scripted(t *testing.T, o Options, answer func(w io.Writer, head string) bool) (*Client, *script) {
	s := &script{answer: answer}
	o.Dial = s.dial
	t.Cleanup(s.servers.Wait)
	return newClient(t, o), s
}

func send(w io.Writer, text string) bool {
	_, err := io.WriteString(w, text)
	return err == nil
}

func always(text string) func(io.Writer, string) bool {
	return func(w io.Writer, _ string) bool { return send(w, text) }
}

func once(text string) func(io.Writer, string) bool {
	return func(w io.Writer, _ string) bool {
		send(w, text)
		return false
	}
}

// echo answers with the head of the request, and the given header lines.
func echo(lines func(head string) string) func(io.Writer, string) bool {
	return func(w io.Writer, head string) bool {
		send(w, "HTTP/1.1 200 OK\r\n"+lines(head)+"Connection: close\r\n\r\n"+head)
		return false
	}
}

func newClient(t testing.TB, o Options) *Client {
	t.Helper()
	c, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func get(t *testing.T, c *Client, u weburl.URL) *Response {
	t.Helper()
	response, err := c.Get(t.Context(), Request{URL: u})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(response.Release)
	return response
}

func wantFailure(t *testing.T, c *Client, u weburl.URL, want Error) {
	t.Helper()
	_, err := c.Get(t.Context(), Request{URL: u})
	got, ok := errors.AsType[*Error](err)
	if !ok || got.Cause != want.Cause || got.Permanent != want.Permanent || got.HostWide != want.HostWide || got.ProxyDown != want.ProxyDown {
		t.Errorf("%s: got %#v (%v), want %#v", u, err, err, want)
	}
}

// listen starts a loopback server for "HTTP/1.1", "TLS" or "HTTP/2.0". It returns
// the origin, options that reach it, and the count of its connections.
func listen(t testing.TB, protocol string, handler http.HandlerFunc) (weburl.URL, Options, *atomic.Int32) {
	server, conns := httptest.NewUnstartedServer(handler), new(atomic.Int32)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			conns.Add(1)
		}
	}
	t.Cleanup(server.Close)
	o := Options{AllowPrivate: true}
	server.EnableHTTP2 = protocol == "HTTP/2.0"
	if protocol == "HTTP/1.1" {
		server.Start()
	} else {
		server.StartTLS()
		o.CACerts = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	}
	return weburl.URL(server.URL), o, conns
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{"HTTP/1.1", "TLS", "HTTP/2.0"} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

func hello(w http.ResponseWriter, _ *http.Request) { send(w, "hello") }
