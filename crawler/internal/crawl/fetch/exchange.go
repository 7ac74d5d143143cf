package fetch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"crawler/crawler/internal/content/links"
)

const (
	// A body earns a second beyond Options.MaxTime with each honestRate bytes, so only a
	// slower one runs out of time. One of no stated length needs twice that, which is more
	// than a radio stream brings.
	honestRate = 32 << 10

	// How much of a body is awaited to judge its type, and how much if it is compressed:
	// zstd gives nothing before the end of a block.
	sniffPlain = 64
	sniffCoded = 160 << 10
)

// exchange is one request and its answer.
type exchange struct {
	*Client
	request    Request
	fields     []field
	userCookie bool
	partial    *Response // that it is to continue, or nil

	// Of the latest try:
	conn   *conn
	answer answer
	credit int // bytes of the body that have not yet earned time
}

// on sends the request on conn and reads the answer. Then it closes conn or gives it to the pool.
func (x *exchange) on(ctx context.Context, conn *conn) (_ *Response, failure *Error) {
	if !x.admits(conn) {
		conn.reused = true
		x.idle.put(conn)
		return nil, &Error{Cause: causeLocal, Err: errNotAdmitted}
	}
	timeLeft := x.options.MaxTime
	if x.partial != nil {
		timeLeft = x.partial.timeLeft
	}
	x.conn, x.answer = conn, answer{}
	conn.wire.watch(time.Now().Add(timeLeft))
	detach := context.AfterFunc(ctx, conn.close)
	defer func() {
		reusable, inTime, attached := x.answer.body != nil && x.answer.body.end(), conn.wire.unwatch(), detach()
		if reusable && inTime && attached && (conn.http2 == nil || !x.quirks.of(conn.route.origin).http1) {
			conn.reused = true
			x.idle.put(conn)
		} else {
			conn.close()
		}
	}()

	var err error
	if conn.http2 != nil {
		x.answer, err = conn.askHTTP2(x.request.URL, x.fields)
	} else {
		x.answer, err = conn.askHTTP1(x.request.URL, x.fields, x.options.MaxHeader)
	}
	if err != nil {
		return nil, classify(conn.wire.explain(err), causeNetwork)
	}
	if x.answer.status == http.StatusProxyAuthRequired && conn.proxy != nil && !x.request.aside && x.proxyWantsLogin(ctx) {
		return nil, &Error{Cause: causeProxy, HostWide: true, ProxyDown: true, Err: errProxyLogin}
	}
	return x.receive(ctx)
}

// admits asks for room at an address that the caller did not expect.
func (x *exchange) admits(conn *conn) bool {
	if x.request.Admit == nil || x.request.Admit(conn.address) {
		return true
	}
	x.quirks.change(conn.route.origin, func(q *quirks) { q.address = conn.address })
	return false
}

// receive makes a Response of the answer, or adds it to the one that it continues.
func (x *exchange) receive(ctx context.Context) (*Response, *Error) {
	a := &x.answer
	r := &Response{
		Status: a.status, Protocol: a.protocol, Header: a.header, ContentType: a.contentType(),
		ResponseHead: a.head, Address: x.conn.address, length: a.length, budget: &x.bodies, spool: x.request.Spool,
	}
	if failure := r.challengeByHead(); failure != nil {
		return nil, failure
	}
	end := a.length
	r.RequestHead = publicHead(x.request.URL, x.fields)
	if x.partial != nil {
		r.RequestHead, r.Unverified, r.DeletedUserCookies = x.partial.RequestHead, x.partial.Unverified, x.partial.DeletedUserCookies
		if partEnd, length, continues := x.partial.continuedBy(a); continues {
			r, end = x.partial, partEnd
			r.length = length
		} else if a.status == http.StatusPartialContent {
			return r, nil // its body is of no use
		}
	}
	if !x.request.aside {
		change := x.cookies.Keep(x.request.URL, x.request.Cookies, a.header["Set-Cookie"])
		r.SetCookie, r.DeletedUserCookies = r.SetCookie || change.Set, append(r.DeletedUserCookies, change.DeletedUsers...)
		if change.Saved != nil {
			r.Cookies = change.Saved
		}
	}
	delete(a.header, "Set-Cookie")
	r.Unverified, r.SentUserCookie = r.Unverified || x.conn.unverified, r.SentUserCookie || x.userCookie

	err := x.readBody(r, end)
	r.timeLeft = x.conn.wire.timeLeft()
	var failure *Error
	switch {
	case err == nil && r.Size < r.length && !r.Unwanted:
		r.Truncated = "disconnect" // the server chose to send a shorter range
	case err == nil:
		r.Truncated = ""
	case ctx.Err() != nil, errors.Is(err, errSpool):
		failure = classify(err, causeNetwork)
	case errors.Is(err, errBodySize):
		r.Truncated = "length"
	case errors.Is(x.conn.wire.explain(err), errTimeout):
		r.Truncated = "time"
	default:
		r.Truncated = "disconnect"
		x.learn(err)
	}
	if failure == nil && !r.Unwanted {
		failure = r.challengeByBody()
	}
	if failure != nil {
		r.Release()
		return nil, failure
	}
	return r, nil
}

// readBody reads r's body up to end, which is -1 if unknown, unless the caller does not want it.
func (x *exchange) readBody(r *Response, end int64) error {
	limit, wanted := int64(cmp.Or(x.request.MaxBody, x.options.MaxBody)), x.request.Wanted
	if r.Status/100 == 2 && r.Size == 0 && wanted != nil && !wanted(r.ContentType) {
		least, most := int64(sniffPlain), int64(links.SniffSize)
		if r.Header["Content-Encoding"] != nil {
			least, most = sniffCoded, sniffCoded
		}
		err := r.fill(x, min(least, limit), min(most, limit), 0)
		r.ContentType = links.TypeOf(r.ContentType, r.Header.Get("X-Content-Type-Options"), r.decodedStart(links.SniffSize))
		switch {
		case errors.Is(err, errSpool):
			return err
		case !wanted(r.ContentType):
			r.Release()
			r.Size, r.Unwanted = 0, true
			return nil
		case err != nil && !errors.Is(err, io.EOF):
			return err
		}
	}
	return r.readBody(x, end, limit)
}

// Read reads the answer's body, and gives it the time that it earns.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.answer.body.Read(p)
	rate := honestRate
	if x.answer.length < 0 {
		rate *= 2
	}
	x.credit += n
	if x.credit >= rate {
		x.conn.wire.extend(time.Duration(x.credit/rate)*time.Second, x.options.MaxTime)
		x.credit %= rate
		if x.request.Flowing != nil {
			x.request.Flowing()
		}
	}
	return n, err
}

// learn gives the origin a quirk that may mend the latest try's error, and reports whether there is one.
func (x *exchange) learn(err error) (learnt bool) {
	x.quirks.change(x.conn.route.origin, func(q *quirks) {
		switch {
		case x.conn.http2 != nil:
			q.http1, learnt = true, true
		case brokeRenegotiation(err):
			q.noRenegotiation, learnt = true, true
		}
	})
	return learnt
}
