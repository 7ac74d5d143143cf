// Package fetch makes single HTTP requests for the crawler. It follows no
// redirect, decodes no body and decides nothing about when to ask.
//
// It dials no private address that the user did not name, and leaves credentials
// and cookies out of the heads that it returns. The time and memory that a server can make it spend are bounded.
//
// A request has a connection to itself. HTTP/1 runs on the caller's goroutine,
// so an idle connection costs no goroutine and no buffer of ours.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"crawler/crawler/internal/content/cookies"
	"crawler/dns"
	"crawler/scheduler/weburl"
)

// tlsSessions is how many sites can be reconnected to with a short handshake.
const tlsSessions = 4096

// MaxWaiting is how many requests may wait for silent hosts, beyond Options.Workers.
//
// Half of the file descriptors are for the workers, which may use two each, and for idle
// connections. A quarter is for these requests, a sixteenth for racing addresses, and the
// rest for the store and the group.
func MaxWaiting() int { return min(descriptorLimit()/8, 2048) }

// Client fetches URLs. It is safe for concurrent use.
type Client struct {
	options      Options
	cookies      *cookies.Jar
	proxy        *proxyServer // nil for none
	resolver     *dns.Resolver
	roots        *x509.CertPool // nil for the system's
	sessions     tls.ClientSessionCache
	issuers      *lru.Cache[weburl.URL, *issuerFetch]
	quirks       quirkCache
	http2        *http.Transport
	idle         *pool
	bodies       budget
	spareSockets *semaphore.Weighted // for racing
}

// Request says what to fetch.
type Request struct {
	URL                weburl.URL
	ETag, LastModified string // of a stored copy, for a conditional request
	MaxBody            int    // 0 for Options.MaxBody
	// Referrer is the page that led here, or "". Another origin is told only its origin.
	Referrer    weburl.URL
	Credentials *Credentials // nil for none
	// Subresource asks as the Referrer's scripts would: for any type, and naming their origin to another.
	Subresource bool
	// Insecure accepts any certificate. Its connections serve only other such requests.
	Insecure bool
	// Cookies is the latest Response.Cookies of this host name that the caller has
	// kept, or nil. They are restored unless the Client has them or later ones.
	Cookies []byte
	Spool   Spool

	// The functions may be nil. They are called on the caller's goroutine.

	// Wanted is given the Content-Type of a 2xx answer, and says whether to read its
	// body. If not, it is asked again with the type that the body's start shows.
	Wanted func(contentType string) bool
	// Admit is given the address that is about to be asked, which need not be the
	// one that Client.Address gave. If it refuses, Get ends.
	Admit func(netip.Addr) bool
	// Flowing is told each time that enough of a body has arrived to earn it more time. A few stray bytes are not enough.
	Flowing func()
	// Rest waits, for at least that long, until the host may be asked for the rest of a
	// body that broke off, and reports whether it may. Without it nothing is resumed.
	Rest func(least time.Duration) bool

	aside bool // the Client's own, with no cookies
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
	jar, cookiesErr := cookies.NewJar(o.Cookies)
	proxy, proxyErr := parseProxy(o.Proxy)
	roots, rootsErr := trustedRoots(o.CACerts)
	if err := cmp.Or(cookiesErr, proxyErr, rootsErr); err != nil {
		return nil, err
	}
	issuers, _ := lru.New[weburl.URL, *issuerFetch](cachedIssuers) // fails only for a size below 1
	return &Client{
		options:      o,
		cookies:      jar,
		proxy:        proxy,
		resolver:     dns.New(dns.Options{Server: o.DNSServer}),
		roots:        roots,
		sessions:     tls.NewLRUClientSessionCache(tlsSessions),
		issuers:      issuers,
		quirks:       newQuirkCache(),
		http2:        newHTTP2(o.MaxHeader),
		idle:         newPool(max(descriptorLimit()/2-2*o.Workers, 8), max(o.PerHost, 2)),
		bodies:       budget{each: budgetBytes},
		spareSockets: semaphore.NewWeighted(int64(descriptorLimit() / 16)),
	}, nil
}

// Close closes the idle connections. Open requests finish, and then close theirs.
func (c *Client) Close() { c.idle.close() }

// ResolverState says what is known of the name server.
func (c *Client) ResolverState() dns.State { return c.resolver.State() }

// Get fetches one URL. Any answer with a complete head is a Response, even if its body
// was cut, unless it is a bot challenge. The error is an *Error, unless ctx has ended or
// Request.Admit has refused. The caller must release the Response.
func (c *Client) Get(ctx context.Context, request Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	response, failure := c.send(ctx, request, nil)
	if failure == nil && response.Truncated != "" && request.Rest != nil {
		response, failure = c.resume(ctx, request, response)
	}
	return response, outcome(ctx, failure)
}

// send asks for a URL, or for the rest of partial. It asks again at once if the
// fault may lie with an idle connection, HTTP/2 or a renegotiation.
func (c *Client) send(ctx context.Context, request Request, partial *Response) (*Response, *Error) {
	x := &exchange{Client: c, request: request, partial: partial}
	x.fields, x.userCookie = c.fieldsFor(make([]field, 0, 12), request)
	if partial != nil {
		x.fields = append(x.fields, partial.rangeFields()...)
	}
	conn := c.idle.take(request.route())
	for fellBack := false; ; conn = nil {
		var failure *Error
		if conn == nil {
			conn, failure = c.connect(ctx, request.URL, request.Insecure)
			if failure != nil {
				return nil, failure
			}
		}
		reused := conn.reused
		response, failure := x.on(ctx, conn)
		switch {
		case failure == nil || ctx.Err() != nil:
			return response, failure
		case failure.Cause == causeTimeout:
			x.learn(failure)
			return nil, failure
		case failure.Cause != causeNetwork && failure.Cause != causeProtocol:
			return nil, failure
		case reused && !isStreamError(failure): // the server may have closed it while it was idle
		case !fellBack && x.learn(failure):
			fellBack = true
		default:
			c.quirks.change(conn.route.origin, func(q *quirks) { q.http1, q.noRenegotiation = false, false }) // that is no better
			return nil, failure
		}
	}
}
