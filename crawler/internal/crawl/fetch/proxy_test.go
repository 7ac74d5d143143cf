package fetch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"crawler/scheduler/weburl"
)

// relay joins client to the test server at origin until either hangs up.
func relay(client net.Conn, origin weburl.URL) {
	defer client.Close()
	server, err := net.Dial("tcp", authority(origin))
	if err != nil {
		return
	}
	var upstream sync.WaitGroup
	defer upstream.Wait()
	upstream.Go(func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	})
	_, _ = io.Copy(client, server)
}

func TestHTTPProxies(t *testing.T) {
	// The test certificate is for example.com. The name is never looked up.
	origin, o, _ := listen(t, "HTTP/2.0", func(w http.ResponseWriter, r *http.Request) {
		send(w, "tunnelled"+r.Header.Get("Proxy-Authorization"))
	})
	for _, protocol := range []string{"HTTP/1.1", "TLS"} {
		proxy, _, _ := listen(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("Proxy-Authorization") != basic("me:p@ss"):
				w.WriteHeader(http.StatusProxyAuthRequired)
			case r.Method == http.MethodGet:
				send(w, r.RequestURI)
			case r.RequestURI != "example.com:443":
				w.WriteHeader(http.StatusBadGateway)
			default:
				client, _, _ := w.(http.Hijacker).Hijack()
				send(client, "HTTP/1.1 200 OK\r\n\r\n")
				relay(client, origin)
			}
		})
		o.AllowPrivate, o.Proxy = false, strings.Replace(string(proxy), "//", "//me:p%40ss@", 1)
		client := newClient(t, o)
		if r := get(t, client, page+"/a"); string(r.Body) != "http://site.test//a" || r.Address.IsValid() || strings.Contains(string(r.RequestHead), "Basic") {
			t.Errorf("got %q after %q", r.Body, r.RequestHead)
		}
		if r := get(t, client, "https://example.com/"); string(r.Body) != "tunnelled" || r.Protocol != "HTTP/2.0" {
			t.Errorf("got %q by %s", r.Body, r.Protocol)
		}
		if address, err := client.Address(t.Context(), page); address.IsValid() || err != nil {
			t.Errorf("got %v, %v", address, err)
		}
		wantFailure(t, client, origin+"/", refusedAsPrivate)
		wantFailure(t, client, weburl.URL("http://"+hostPort("localhost", origin.Port())+"/"), refusedAsPrivate)

		failed := Error{Cause: "proxy", HostWide: true}
		wantFailure(t, client, "https://site.test/", failed)
		o.Proxy, failed.ProxyDown = string(proxy), true
		wantFailure(t, newClient(t, o), page, failed)
		wantFailure(t, newClient(t, o), "https://example.com/", failed)
	}
}

func TestSOCKSProxy(t *testing.T) {
	var server sync.WaitGroup
	defer server.Wait()
	client := newClient(t, Options{Proxy: "socks5://me:pw@proxy.test", Dial: func(_ context.Context, address string) (net.Conn, error) {
		if address != "proxy.test:1080" {
			return nil, fmt.Errorf("dialled %s", address)
		}
		ours, theirs := net.Pipe()
		server.Go(func() {
			defer theirs.Close()
			for _, step := range [][2]string{
				{"\x05\x02\x00\x02", "\x05\x02"},
				{"\x01\x02me\x02pw", "\x01\x00"},
				{"\x05\x01\x00\x03\x09site.test\x00\x50", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
			} {
				got := make([]byte, len(step[0]))
				if _, err := io.ReadFull(theirs, got); err != nil || string(got) != step[0] {
					t.Errorf("got %q, want %q", got, step[0])
					return
				}
				send(theirs, step[1])
			}
			send(theirs, "HTTP/1.1 200 OK\r\n\r\n"+readRequestHead(bufio.NewReader(theirs)))
		})
		return ours, nil
	}})
	if r := get(t, client, page); !strings.HasPrefix(string(r.Body), "GET / ") || strings.Contains(string(r.Body), "Proxy") {
		t.Errorf("sent %q", r.Body)
	}
}
