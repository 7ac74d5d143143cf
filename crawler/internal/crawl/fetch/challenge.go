package fetch

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"crawler/crawler/internal/content/links"
)

const (
	// A challenge is a small page. One with the status 200 is among all good pages, so only the smallest are searched.
	maxChallenge   = 64 << 10
	maxOKChallenge = 8 << 10
)

// challengeHeaders are those by which services mark their challenges.
var challengeHeaders = []struct {
	service, name string
	values        []string // nil for any, with a status from 400 up
}{
	{"AWS WAF", "X-Amzn-Waf-Action", []string{"challenge", "captcha"}},
	{"Cloudflare", "Cf-Mitigated", []string{"challenge"}},
	{"Vercel", "X-Vercel-Mitigated", []string{"challenge"}},
	{"SiteGround", "Sg-Captcha", []string{"challenge"}},
	{"DataDome", "X-Dd-B", nil},
	{"Kasada", "X-Kpsdk-Ct", nil},
}

// challengePages tells the others by texts that must all be in the page. Under the status
// 200 one of them is a tag, which a page that only tells of challenges would have escaped.
var challengePages = []struct {
	service string
	alsoOK  bool // it may come with the status 200
	marks   []string
}{
	{"Anubis", true, []string{`_challenge"`, `<script id="anubis_challenge"`}},
	{"Fastly", true, []string{"_fs-ch-", "<title>Client Challenge</title>"}},
	{"Imperva", true, []string{"_Incapsula_Resource", "<iframe", "Incapsula incident ID"}},
	{"Imperva", true, []string{"_Incapsula_Resource", `content="noindex,nofollow"`, "<body>\r\n</body>"}},
	{"Sucuri", true, []string{"_cloudproxy_js", "<title>You are being redirected"}},
	{"Akamai", true, []string{"_sec/verify?provider=interstitial", "bm-verify", "<script"}},
	{"Akamai", false, []string{"/_sec/cp_challenge/"}},
	{"AWS WAF", false, []string{"gokuProps", "awswaf.com"}},
	{"Cloudflare", false, []string{"_cf_chl_opt"}},
	{"Cloudflare", false, []string{"cf-browser-verification"}},
	{"DataDome", false, []string{"captcha-delivery.com"}},
	{"DDoS-Guard", false, []string{"/.well-known/ddos-guard/js-challenge"}},
	{"HUMAN", false, []string{"px-captcha", "_pxAppId"}},
}

// challengeByHead returns the failure for an answer that says that it is a challenge, or nil.
func (r *Response) challengeByHead() *Error {
	for _, c := range challengeHeaders {
		lines := r.Header[c.name]
		if lines != nil && (c.values == nil && r.Status >= 400 || slices.Contains(c.values, strings.ToLower(lines[0]))) {
			return r.challenge(c.service)
		}
	}
	return nil
}

// challengeByBody returns the failure for a page that is a challenge, or nil.
func (r *Response) challengeByBody() *Error {
	ok := r.Status == http.StatusOK
	if r.Size == 0 || r.Size > maxChallenge || r.Status == http.StatusNotFound || ok && !r.mayBeChallenge() {
		return nil
	}
	body := r.decodedStart(maxChallenge)
	for _, c := range challengePages {
		lacks := func(mark string) bool { return !bytes.Contains(body, []byte(mark)) }
		if (c.alsoOK || !ok) && !slices.ContainsFunc(c.marks, lacks) {
			return r.challenge(c.service)
		}
	}
	return nil
}

// mayBeChallenge spares most good pages a second decoding: a challenge must not be cached.
func (r *Response) mayBeChallenge() bool {
	return r.Size <= maxOKChallenge && links.MediaType(r.ContentType) == "text/html" &&
		(r.Header["Content-Encoding"] == nil || strings.Contains(r.Header.Get("Cache-Control"), "no-"))
}

func (r *Response) challenge(service string) *Error {
	return &Error{Cause: causeChallenge, Permanent: true, RetryAfter: r.RetryAfter(time.Now()),
		Err: fmt.Errorf("%s answered %d with a bot challenge: ask the site's owner to let the crawler in", service, r.Status)}
}
