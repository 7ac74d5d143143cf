// Package fetch makes single HTTP requests for the crawler. It follows no
// redirect, decodes no body and decides nothing about when to ask.
//
// It dials no private address that the user did not name, sends the user's
// secrets only to origins that the user named, and leaves them out of all that
// it returns. The time and memory that a server can make it spend are bounded.
//
// A request has a connection to itself. HTTP/1 runs on the caller's goroutine,
// so an idle connection costs no goroutine and no buffer of ours.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"crawler/dns"
	"crawler/scheduler/weburl"
)

// tlsSessions is how many sites can be reconnected to with a short handshake.
const tlsSessions = 4096

// Client fetches URLs. It is safe for concurrent use.
type Client struct {
	options  Options
	named    *Credentials
	cookies  *jar
	proxy    *proxyServer // nil for none
	resolver *dns.Resolver
	tls      *tls.Config
	http2    *http.Transport
	idle     *pool
	bodies   *budget
}

// Request says what to fetch.
type Request struct {
	URL                weburl.URL
	ETag, LastModified string // of a stored copy, for a conditional request
	MaxBody            int    // 0 for Options.MaxBody
	// Referrer is the page that led here, or "". Another origin is told only its origin.
	Referrer    weburl.URL
	Credentials *Credentials // nil for none
	// Insecure accepts any certificate. Its connections serve only other such requests.
	Insecure bool
	// Cookies is the latest Response.Cookies of this host name that the caller has
	// kept, or nil. They are restored unless the Client has them or later ones.
	Cookies []byte
	// Wanted is given the Content-Type of a 2xx answer, and says whether to read
	// its body. Nil wants all.
	Wanted func(contentType string) bool
}

func (r Request) route() route { return route{r.URL.Origin(), r.Insecure} }

// New returns a Client, or says which option is wrong. It opens nothing.
func New(o Options) (*Client, error) {
	o.MaxBody = cmp.Or(o.MaxBody, defaultMaxBody)
	o.MaxHeader = cmp.Or(o.MaxHeader, defaultMaxHeader)
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.MaxTime = cmp.Or(o.MaxTime, defaultMaxTime)
	if o.MaxBody < 0 || o.MaxHeader < 0 || o.Timeout < 0 || o.MaxTime < 0 {
		return nil, errors.New("a size or time limit is negative: give a positive one")
	}
	if !httpguts.ValidHeaderFieldValue(o.UserAgent) {
		return nil, errors.New("the user agent has a control character: write it as plain text on one line")
	}
	named, headersErr := NewCredentials(o.Headers, o.BasicAuth)
	if o.Named == nil {
		named = nil
	}
	cookies, cookiesErr := newJar(o.Cookies)
	proxy, proxyErr := parseProxy(o.Proxy)
	roots, rootsErr := trustedRoots(o.CACerts)
	if err := cmp.Or(headersErr, cookiesErr, proxyErr, rootsErr); err != nil {
		return nil, err
	}
	return &Client{
		options:  o,
		named:    named,
		cookies:  cookies,
		proxy:    proxy,
		resolver: dns.New(dns.Options{Server: o.DNSServer}),
		tls:      &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions)},
		http2:    newHTTP2(o.MaxHeader),
		// Half of the descriptors are left to the store, the group and DNS.
		idle:   newPool(max(descriptorLimit()/2-o.Workers, 8), max(o.PerHost, 2)),
		bodies: newBudget(sharedBodyBytes),
	}, nil
}

// Close closes the idle connections. Open requests finish, and then close theirs.
func (c *Client) Close() { c.idle.close() }

// Get makes one request. Any answer with a complete head is a Response, even if
// its body was cut. The error is that of ctx if it has ended, else an *Error.
//
// The caller must release the Response, and must not wait for another Get while
// it holds one: large bodies share a budget.
func (c *Client) Get(ctx context.Context, request Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	fields, userCookie := c.fieldsFor(make([]field, 0, 12), request)
	response, err := c.send(ctx, request, fields)
	if err == nil {
		response.SentUserCookie = userCookie
	}
	return response, err
}

func (c *Client) send(ctx context.Context, request Request, fields []field) (*Response, error) {
	if conn := c.idle.take(request.route()); conn != nil {
		response, failure := c.exchange(ctx, conn, request, fields)
		// The server may have closed the connection while it was idle.
		if failure == nil || ctx.Err() != nil || failure.Cause != causeNetwork && failure.Cause != causeProtocol {
			return response, outcome(ctx, failure)
		}
	}
	conn, failure := c.connect(ctx, request.URL, request.Insecure)
	if failure != nil {
		if failure.Cause == causeLocal {
			c.idle.shed()
		}
		failure.HostWide = true
		return nil, outcome(ctx, failure)
	}
	response, failure := c.exchange(ctx, conn, request, fields)
	return response, outcome(ctx, failure)
}

// exchange sends the request on conn and reads the answer. Then it closes conn
// or gives it to the pool.
func (c *Client) exchange(ctx context.Context, conn *conn, request Request, fields []field) (*Response, *Error) {
	var (
		answer   answer
		err      error
		finished bool
	)
	conn.wire.watch(time.Now().Add(c.options.MaxTime))
	detach := context.AfterFunc(ctx, conn.close)
	defer func() {
		reusable, inTime, attached := answer.end(finished), conn.wire.unwatch(), detach()
		if reusable && inTime && attached {
			conn.reused = true
			c.idle.put(conn)
		} else {
			conn.close()
		}
	}()

	if conn.http2 != nil {
		answer, err = conn.askHTTP2(request.URL, fields)
	} else {
		answer, err = conn.askHTTP1(request.URL, fields, c.options.MaxHeader)
	}
	if err != nil {
		return nil, classify(conn.wire.explain(err), causeNetwork)
	}
	if answer.StatusCode == http.StatusProxyAuthRequired && conn.proxy != nil {
		return nil, &Error{Cause: causeProxy, HostWide: true, ProxyDown: true, Err: errProxyLogin}
	}
	response := &Response{
		Status:       answer.StatusCode,
		Protocol:     answer.Proto,
		Header:       answer.Header,
		RequestHead:  publicHead(request.URL, fields),
		ResponseHead: answer.head,
		Address:      conn.address,
		Unverified:   conn.unverified,
	}
	c.cookies.keep(request, answer.Header["Set-Cookie"], response)
	delete(response.Header, "Set-Cookie")
	if response.Status/100 == 2 && request.Wanted != nil && !request.Wanted(response.Header.Get("Content-Type")) {
		response.Unwanted = true
		return response, nil
	}

	response.memory.budget = c.bodies
	err = response.readBody(ctx, conn.wire, answer.body, answer.ContentLength, cmp.Or(request.MaxBody, c.options.MaxBody))
	response.Size = int64(len(response.Body))
	switch {
	case err == nil:
		finished = true
	case ctx.Err() != nil:
		response.Release()
		return nil, classify(err, causeNetwork)
	case errors.Is(err, errBodySize):
		response.Truncated = "length"
	case errors.Is(conn.wire.explain(err), errTimeout):
		response.Truncated = "time"
	default:
		response.Truncated = "disconnect"
	}
	return response, nil
}
