package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
)

func TestGet(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		origin, o, conns := listen(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "id=secret")
			w.Header().Set("Content-Encoding", "gzip")
			if r.Header.Get("If-None-Match") == `"1"` && r.Header.Get("If-Modified-Since") == "then" {
				w.WriteHeader(http.StatusNotModified)
			}
			send(w, r.RequestURI+" "+r.Header.Get("Cookie"))
		})
		client := newClient(t, o)
		get(t, client, origin+"/")
		for _, target := range []weburl.URL{"//x", "/a%252Fb?", "/a|b?c=100%"} {
			r := get(t, client, origin+target)
			if string(r.Body) != string(target)+" id=secret" || !r.SetCookie || r.Address.String() != "127.0.0.1" || (r.Protocol == "HTTP/2.0") != (protocol == "HTTP/2.0") {
				t.Errorf("got %q in %+v", r.Body, r)
			}
			recorded := fmt.Sprint(string(r.RequestHead), string(r.ResponseHead), r.Header)
			if strings.Contains(recorded, "secret") || !strings.Contains(recorded, "Content-Encoding: gzip\r\n") {
				t.Errorf("recorded %q", recorded)
			}
		}
		r, err := client.Get(t.Context(), Request{URL: origin + "/", ETag: `"1"`, LastModified: "then"})
		if err != nil || r.Status != 304 || r.Truncated != "" || conns.Load() != 1 {
			t.Errorf("got %+v, %v on connection %d", r, err, conns.Load())
		}
	})
}

func TestBodiesOfEverySize(t *testing.T) {
	text := strings.Repeat("0123456789abcdef!", 3<<20/17)
	eachProtocol(t, func(t *testing.T, protocol string) {
		origin, o, _ := listen(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			size, _ := strconv.Atoi(r.URL.Path[1:])
			if r.URL.RawQuery == "told" {
				w.Header().Set("Content-Length", r.URL.Path[1:])
			}
			send(w, text[:size])
		})
		o.MaxBody = 2<<20 + 5
		client := newClient(t, o)
		for _, size := range []int{0, 1, firstGuess, smallBody + 1, o.MaxBody, o.MaxBody + 1, 7} {
			for _, query := range []string{"told", "untold"} {
				r := get(t, client, weburl.URL(fmt.Sprintf("%s/%d?%s", origin, size, query)))
				if string(r.Body) != text[:min(size, o.MaxBody)] || r.Truncated != map[bool]string{true: "length"}[size > o.MaxBody] {
					t.Errorf("%d bytes, %s: got %d, %q", size, query, len(r.Body), r.Truncated)
				}
				r.Release()
			}
		}
		if held(client) != 0 {
			t.Errorf("%d bytes were not repaid", held(client))
		}
	})
}

func TestUnwantedBodiesAreNotRead(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		origin, o, _ := listen(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "video/mp4")
			if r.URL.Path == "/gone" {
				w.WriteHeader(http.StatusGone)
			}
			for send(w, "hello") && r.URL.Path == "/endless" {
			}
		})
		client := newClient(t, o)
		for _, path := range []weburl.URL{"/endless", "/short", "/gone"} {
			r, err := client.Get(t.Context(), Request{URL: origin + path, Wanted: func(kind string) bool { return kind != "video/mp4" }})
			if err != nil || r.Unwanted != (path != "/gone") || r.Unwanted != (len(r.Body) == 0) {
				t.Errorf("%s: got %+v, %v", path, r, err)
			}
		}
	})
}

func TestCancellingEndsARequest(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		ctx, cancel := context.WithCancel(t.Context())
		origin, o, _ := listen(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			send(w, strings.Repeat("a", 1<<20))
			cancel()
			<-r.Context().Done()
		})
		client := newClient(t, o)
		if r, err := client.Get(ctx, Request{URL: origin + "/"}); r != nil || !errors.Is(err, context.Canceled) || held(client) != 0 {
			t.Errorf("got %v with %d bytes held", err, held(client))
		}
	})
}

func TestHeaderLimitAndCutBodies(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		origin, o, _ := listen(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/large" {
				w.Header()["A"] = strings.Fields(strings.Repeat(strings.Repeat("a", 100)+" ", 15))
				return
			}
			send(w, "part")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		})
		o.MaxHeader = 1000
		client := newClient(t, o)
		wantFailure(t, client, origin+"/large", Error{Cause: "header-size", Permanent: true})
		if r := get(t, client, origin+"/"); string(r.Body) != "part" || r.Truncated != "disconnect" {
			t.Errorf("got %q, %q", r.Body, r.Truncated)
		}
	})
}

func TestServerThatClosesAfterEachAnswer(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		origin, o, conns := listen(t, protocol, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") })
		client := newClient(t, o)
		for range 5 {
			get(t, client, origin+"/")
		}
		if conns.Load() != 5 {
			t.Errorf("%d connections", conns.Load())
		}
	})
}

func TestTLSFailures(t *testing.T) {
	secured, o, _ := listen(t, "TLS", hello)
	plain, _, _ := listen(t, "HTTP/1.1", hello)
	want := Error{Cause: "tls", Permanent: true, HostWide: true}
	wantFailure(t, newClient(t, Options{AllowPrivate: true}), secured+"/", want)
	wantFailure(t, newClient(t, o), "https"+plain[len("http"):]+"/", want)
	synctest.Test(t, func(t *testing.T) {
		silent, _ := scripted(t, Options{}, always(""))
		wantFailure(t, silent, "https://site.test/", Error{Cause: "timeout", HostWide: true})
	})
}

func TestDialFailures(t *testing.T) {
	for _, c := range []struct {
		err  error
		want Error
	}{
		{os.NewSyscallError("connect", syscall.ECONNREFUSED), Error{Cause: "refused"}},
		{os.NewSyscallError("socket", syscall.EMFILE), Error{Cause: "local"}},
		{os.NewSyscallError("connect", syscall.EHOSTUNREACH), Error{Cause: "network"}},
		{context.DeadlineExceeded, Error{Cause: "timeout"}},
		{&net.DNSError{IsNotFound: true}, Error{Cause: "dns", Permanent: true}},
		{&net.DNSError{IsTimeout: true}, Error{Cause: "dns"}},
	} {
		c.want.HostWide = true
		dial := func(context.Context, string) (net.Conn, error) { return nil, &net.OpError{Op: "dial", Err: c.err} }
		wantFailure(t, newClient(t, Options{Dial: dial}), page, c.want)
	}
}

func TestIdleConnectionsAreBoundedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, network := scripted(t, Options{}, always(okAnswer))
		client.idle.limit = 5
		visit := func(from, to int, dials, open int32) {
			t.Helper()
			for i := from; i < to; i++ {
				get(t, client, weburl.URL(fmt.Sprintf("http://s%d.test/", i)))
			}
			synctest.Wait()
			if d, o := network.dials.Swap(0), network.open.Load(); d != dials || o != open {
				t.Errorf("%d dialled and %d open, want %d and %d", d, o, dials, open)
			}
		}
		visit(0, 8, 8, 5)
		visit(0, 8, 3, 5) // those that fit are reused
		time.Sleep(stillWarm)
		visit(10, 15, 5, 5)
		visit(10, 15, 0, 5) // new sites took the place of cold ones
		time.Sleep(idleTimeout + sweepEvery)
		visit(0, 0, 0, 0)
		visit(0, 2, 2, 2)
		client.Close()
		visit(0, 1, 1, 0)
	})
}

func held(c *Client) int64 { return c.bodies.small.Load() + c.bodies.large.Load() }

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	in := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, c := range []struct {
		value, date string
		want        time.Duration
	}{
		{"", "", 0}, {"soon", "", 0}, {"-5", "", 0}, {"120", "", 2 * time.Minute},
		{"99999999999999999999", "", maxRetryAfter},
		{in(time.Minute), "", time.Minute},
		{in(-time.Minute), "", 0},
		{in(-time.Minute), in(-time.Hour), 59 * time.Minute},
	} {
		r := Response{Header: http.Header{"Retry-After": {c.value}, "Date": {c.date}}}
		if got := r.RetryAfter(now); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

// BenchmarkGet times a request for 12 KiB beside http.Transport. The server runs
// in this process, so its share is in both figures.
func BenchmarkGet(b *testing.B) {
	body := make([]byte, 12<<10)
	origin, o, _ := listen(b, "HTTP/1.1", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	})
	b.Run("Client", func(b *testing.B) {
		client := newClient(b, o)
		for b.Loop() {
			r, err := client.Get(b.Context(), Request{URL: origin + "/"})
			if err != nil {
				b.Fatal(err)
			}
			r.Release()
		}
	})
	b.Run("Transport", func(b *testing.B) {
		transport, into := &http.Transport{ReadBufferSize: readSize}, make([]byte, len(body))
		defer transport.CloseIdleConnections()
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, string(origin), nil)
		for b.Loop() {
			r, err := transport.RoundTrip(request)
			if err != nil {
				b.Fatal(err)
			}
			_, _ = io.ReadFull(r.Body, into)
			r.Body.Close()
		}
	})
}
