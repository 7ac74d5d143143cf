package fetch

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
)

func TestAnswersAsServersSendThem(t *testing.T) {
	const ok, chunked = "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	for _, c := range []struct{ name, sent, head, body, truncated string }{
		{"no reason", "HTTP/1.1 200\r\n\r\nhi", "", "hi", ""},
		{"bare line feeds", "HTTP/1.0 200 OK\nb: 1\nA:2\n\nhi", "b: 1\r\nA: 2\r\n", "hi", ""},
		{"blank lines first", "\r\n\n" + ok + "\r\nhi", "", "hi", ""},
		{"lines that are no fields", ok + "junk\r\nA b: 1\r\nC: \x00\r\nD : 4\r\n\r\nhi", "D: 4\r\n", "hi", ""},
		{"identity", ok + "Transfer-Encoding: identity\r\n\r\nhi", "", "hi", ""},
		{"folded lines", ok + "A: 1\r\n 2\r\nSet-Cookie: a=\r\n b:secret\r\n\r\n", "A: 1   2\r\n", "", ""},
		{"not UTF-8", ok + "Content-Type: a/b; name=\xE9\r\n\r\n", "Content-Type: a/b; name=\xE9\r\n", "", ""},
		{"bare percent", "HTTP/1.1 302 Found\r\nLocation: /100%\r\n\r\n", "Location: /100%\r\n", "", ""},
		{"a redirect with no blank line", "HTTP/1.1 302 Found\r\nLocation: /a\r\n", "Location: /a\r\n", "", ""},
		{"early hints", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok + "\r\nhi", "", "hi", ""},
		{"long line", ok + "A: " + strings.Repeat("a", 2*readSize) + "\r\n\r\nhi", "A: " + strings.Repeat("a", 2*readSize) + "\r\n", "hi", ""},
		{"overstated length", ok + "Content-Length: 9\r\n\r\nhi", "Content-Length: 9\r\n", "hi", "disconnect"},
		{"absurd length", ok + "Content-Length: 9000000000000000000\r\n\r\nhi", "Content-Length: 9000000000000000000\r\n", "hi", "disconnect"},
		{"understated length", ok + "Content-Length: 1\r\n\r\nhi", "Content-Length: 1\r\n", "h", ""},
		{"304 with a length", "HTTP/1.1 304 x\r\nContent-Length: 9\r\n\r\n", "Content-Length: 9\r\n", "", ""},
		{"trailers", chunked + "1\r\nh\r\n1;x\r\ni\r\n0\r\nA: 1\r\n\r\n", "", "hi", ""},
		{"a length twice", ok + "Content-Length: 2, 2\r\nContent-Length: 02\r\n\r\nhi!", "Content-Length: 2, 2\r\nContent-Length: 02\r\n", "hi", ""},
		{"a length that is no number", ok + "Content-Length: -1\r\n\r\nhi", "Content-Length: -1\r\n", "hi", ""},
		{"chunked twice", ok + "Transfer-Encoding: chunked\r\nTransfer-Encoding: Chunked, chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", "", "hi", ""},
		{"chunks and a length", ok + "Content-Length: -1\r\nTransfer-Encoding: identity, chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", "Content-Length: -1\r\n", "hi", ""},
		{"chunks with line feeds", chunked + "1\nh\n1\r\ni\n0\n\n", "", "hi", ""},
		{"padded chunk sizes", chunked + "00000000000000000002 \t; a=b\r\nhi\r\n 0\r\n", "", "hi", ""},
		{"chunks in HTTP/1.0", "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", "", "hi", ""},
		{"no chunks in HTTP/1.0", "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n<p>\nhi", "", "<p>\nhi", ""},
		{"a transfer coding", ok + "Transfer-Encoding: gzip, chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", "Content-Encoding: gzip\r\n", "hi", ""},
		{"an unknown transfer coding", ok + "Transfer-Encoding: binary\r\n\r\nhi", "", "hi", ""},
		{"an odd status line", "\uFEFFhttp/2  200OK\r\n\r\nhi", "", "hi", ""},
		{"no last chunk", chunked + "2\r\nhi\r\n", "", "hi", "disconnect"},
		{"a cut chunk size", chunked + "2\r\nhi\r\n00", "", "hi", "disconnect"},
		{"a chunk too long", chunked + "2\r\nhi0\r\n\r\n", "", "hi", "disconnect"},
		{"cut chunk", chunked + "5\r\nhi", "", "hi", "disconnect"},
		{"at the limit", ok + "\r\n0123456789", "", "0123456789", ""},
		{"past the limit", ok + "\r\n0123456789a", "", "0123456789", "length"},
		{"chunks past the limit", chunked + "b\r\n0123456789a\r\n0\r\n\r\n", "", "0123456789", "length"},
		{"length past the limit", ok + "Content-Length: 11\r\n\r\n0123456789a", "Content-Length: 11\r\n", "0123456789", "length"},
	} {
		t.Run(c.name, func(t *testing.T) {
			client, _ := scripted(t, Options{MaxBody: 10}, once(c.sent))
			if r := get(t, client, page); string(r.ResponseHead) != c.head || string(r.Body) != c.body || r.Truncated != c.truncated {
				t.Errorf("got %.99q, %q, %q", r.ResponseHead, r.Body, r.Truncated)
			}
		})
	}
}

func TestTheLastOfSeveralTypesWins(t *testing.T) {
	for lines, want := range map[string]string{
		"text/plain|text/html": "text/html", "text/html|*/*|junk": "text/html",
		"text/html; charset=gbk|TEXT/html": "text/html; charset=gbk", "text/html|text/html; charset=gbk": "text/html; charset=gbk",
	} {
		client, _ := scripted(t, Options{}, once("HTTP/1.1 200 OK\r\nContent-Type: "+strings.ReplaceAll(lines, "|", "\r\nContent-Type: ")+"\r\n\r\n"))
		if got := get(t, client, page).ContentType; got != want {
			t.Errorf("%s is %s", lines, got)
		}
	}
}

func TestAnswersThatAreRefused(t *testing.T) {
	tooLarge := Error{Cause: "header-size", Permanent: true}
	for sent, want := range map[string]Error{
		"":                               {Cause: "network"},
		"HTTP/1.1 200 OK\r\nA: 1":        {Cause: "network"},
		"HTTP/1.1 200 OK\r\nA: 1\r\n":    {Cause: "network"},
		"HTTP/1.1 302 x\r\nLocation: /a": {Cause: "network"},
		"SSH-2.0\r\n":                    {Cause: "protocol"},
		"HTTP/1.1 two\r\n\r\n":           {Cause: "protocol"},
		"HTTP/1.1 101 Switching\r\n\r\n": {Cause: "protocol"},
		"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n": {Cause: "protocol"},
		"HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", 200):                 tooLarge,
		strings.Repeat("HTTP/1.1 100 Go on\r\n\r\n", 20):                    tooLarge,
		strings.Repeat("\r\n", 200):                                         tooLarge,
	} {
		client, _ := scripted(t, Options{MaxHeader: 100}, once(sent))
		wantFailure(t, client, page, want)
	}
}

func TestRequestLineIsExact(t *testing.T) {
	client, _ := scripted(t, Options{}, echo(func(string) string { return "" }))
	for _, target := range []string{"/100%", "//x", "/a%252Fb?", "/a|b^?c=%zz"} {
		want := "GET " + target + " HTTP/1.1\r\nHost: [2001:db8::1]:81\r\n"
		if r := get(t, client, weburl.URL("http://[2001:db8::1]:81"+target)); !strings.HasPrefix(string(r.Body), want) {
			t.Errorf("sent %q", r.Body)
		}
	}
}

func TestWhenAConnectionIsReused(t *testing.T) {
	for sent, dials := range map[string]int32{
		okAnswer:                       1,
		"HTTP/1.1 204 Nothing\r\n\r\n": 1,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n": 1,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n":     3,
		"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n":                              3,
		okAnswer + "HTTP/1.1 404 Smuggled\r\n\r\n":                                  3,
	} {
		client, network := scripted(t, Options{}, always(sent))
		for range 3 {
			if r := get(t, client, page); r.Status/100 != 2 || r.Truncated != "" {
				t.Errorf("%q: got %+v", sent, r)
			}
		}
		if got := network.dials.Load(); got != dials {
			t.Errorf("%q: %d connections, want %d", sent, got, dials)
		}
	}
}

func TestAConnectionThatWentStaleIsReplaced(t *testing.T) {
	for _, farewell := range []string{"", "HTTP/1.1 408 Timeout\r\n\r\n", "junk\r\n"} {
		used := make(chan io.Writer, 1)
		used <- nil
		client, network := scripted(t, Options{}, func(w io.Writer, _ string) bool {
			last := <-used
			used <- w
			if last == w {
				return once(farewell)(w, "")
			}
			return send(w, okAnswer)
		})
		get(t, client, page)
		if r := get(t, client, page); r.Status != 200 || network.dials.Load() != 2 {
			t.Errorf("%q: status %d on connection %d", farewell, r.Status, network.dials.Load())
		}
	}
}

func TestTimeLimits(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\n"
	for _, c := range []struct {
		name, first string
		drip, took  time.Duration
		body        string // "" for a failure
	}{
		{"silence", "HTTP/1.1", time.Hour, 10 * time.Second, ""},
		{"dripping head", "HTTP/1.1", 7 * time.Second, time.Minute, ""},
		{"silence in the body", head + "hi", time.Hour, 10 * time.Second, "hi"},
		{"dripping body", head, 7 * time.Second, time.Minute, "........"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := scripted(t, Options{Timeout: 10 * time.Second, MaxTime: time.Minute}, func(w io.Writer, _ string) bool {
				for text := c.first; send(w, text); text = "." {
					time.Sleep(c.drip)
				}
				return false
			})
			start := time.Now()
			if c.body == "" {
				wantFailure(t, client, page, Error{Cause: "timeout"})
			} else if r := get(t, client, page); string(r.Body) != c.body || r.Truncated != "time" {
				t.Errorf("%s: got %q, %q", c.name, r.Body, r.Truncated)
			}
			if took := time.Since(start); took != c.took {
				t.Errorf("%s: took %v", c.name, took)
			}
		})
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(okAnswer)
	f.Add("\nHTTP/1.1 100 x\n\nHTTP/1.1 200\n a\nSet-Cookie : a\r\n\tb\nTransfer-Encoding: chunked\n\n1\r\na\r\n0\r\n\r\n")
	f.Fuzz(func(t *testing.T, sent string) {
		r := http1Reader{input: bufio.NewReaderSize(strings.NewReader(sent), 16)}
		a, err := r.readAnswer(1000)
		if err != nil {
			return
		}
		for line := range strings.Lines(string(a.head)) {
			field, ended := strings.CutSuffix(line, "\r\n")
			if !ended || !strings.Contains(field, ": ") || strings.ContainsFunc(field, control) || strings.HasPrefix(strings.ToLower(field), "set-cookie:") {
				t.Errorf("stored %q", line)
			}
		}
	})
}
