package dashboard

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"crawler/crawler/internal/peer"
)

const (
	// appPolicy allows the dashboard its own files, and no way to turn text into markup or code.
	appPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	// dataPolicy holds even if a proxy that adds the key lets a browser open an answer as a page.
	dataPolicy = "sandbox; default-src 'none'; frame-ancestors 'none'"
)

// Key opens the dashboards of one group. It is the same on every member and in every run, and does not reveal the token.
func Key(token, group string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("dashboard key of " + group))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// keyMark puts the key in a link's fragment, which browsers send to no server, not even in a Referer.
const keyMark = "/#key="

// Link opens the dashboard at an address.
func Link(address, key string) string { return "http://" + address + keyMark + key }

// Split returns the parts of a Link: the URL under which the API is, and the key.
func Split(link string) (base, key string) {
	base, key, _ = strings.Cut(link, keyMark)
	return base, key
}

// guard turns away what other sites can make a browser send: requests from
// their origin, and requests for a name of theirs that they point at this machine.
func guard(name string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", appPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !isOwnHost(r.Host, name):
			peer.Refuse(w, refusal(http.StatusForbidden, "this host name is refused: use the node's IP address or localhost, or give the name to --dashboard"))
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
			peer.Refuse(w, refusal(http.StatusForbidden, "requests from other origins are refused: use the dashboard's own page, or a program that sends no Origin"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnHost leaves the port free, for tunnels and published container ports.
func isOwnHost(hostPort, name string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	_, notIP := netip.ParseAddr(host)
	return notIP == nil || strings.EqualFold(host, "localhost") || name != "" && strings.EqualFold(host, name)
}

func needKey(key string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", dataPolicy)
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(key)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			peer.Refuse(w, refusal(http.StatusUnauthorized, "the key is missing or wrong: send the header `Authorization: Bearer KEY`, with what `crawler dashboard --key` prints"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
