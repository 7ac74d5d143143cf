package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"syscall"
	"time"
	"unicode"

	"crawler/dns"
)

const (
	causeDNS        = "dns"
	causeRefused    = "refused"
	causeTimeout    = "timeout"
	causeTLS        = "tls"
	causePrivate    = "private-address"
	causeProtocol   = "protocol"
	causeHeaderSize = "header-size"
	causeProxy      = "proxy"
	causeNetwork    = "network"
	causeChallenge  = "challenge"
	causeLocal      = "local"
)

// Winsock has its own numbers, which package syscall does not name.
const (
	winsockTooManySockets = syscall.Errno(10024)
	winsockRefused        = syscall.Errno(10061)
)

var (
	errTimeout     = errors.New("the server did not answer in time")
	errHeaderSize  = errors.New("the answer's header is larger than the limit")
	errProtocol    = errors.New("the answer is not valid HTTP")
	errNotAdmitted = errors.New("the caller has no room at the server's address")
	errPrivate     = errors.New("is a private address: give it as a seed, or use --allow-private")
)

// Error says why there is no answer.
type Error struct {
	// Cause is "dns", "refused", "timeout", "tls", "private-address", "protocol",
	// "header-size", "proxy", "challenge" or "network"; or "local" if this machine ran
	// out of file descriptors, socket memory or disk, which is no fault of the host.
	Cause        string
	Permanent    bool          // trying again is pointless
	HostWide     bool          // the request never reached the host, so any other URL would fail too
	ProxyDown    bool          // the proxy cannot be reached or refuses the login, so any other host would fail too
	ResolverDown bool          // the name server answers for no name
	DiskFull     bool          // the body could not be spooled
	RetryAfter   time.Duration // that a challenge asked for
	Err          error
}

// Error drops control characters, as a certificate's names may be quoted.
func (e *Error) Error() string {
	return strings.Join(strings.FieldsFunc(e.Err.Error(), unicode.IsControl), " ")
}

func (e *Error) Unwrap() error { return e.Err }

// classify names the cause of err, which is otherwise if nothing in it tells more.
func classify(err error, otherwise string) *Error {
	e := &Error{Cause: otherwise, Err: err}
	var (
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
		network     net.Error
	)
	switch {
	case isAny(err, syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, winsockTooManySockets):
		e.Cause = causeLocal
	case errors.Is(err, errSpool):
		e.Cause, e.DiskFull = causeLocal, true
	case otherwise == causeProxy: // the kinds below would blame the host
		e.ProxyDown = errors.Is(err, errProxyLogin) || errors.Is(err, errProxyDown)
	case errors.Is(err, errPrivate):
		e.Cause, e.Permanent = causePrivate, true
	case errors.As(err, &lookup):
		e.Cause, e.Permanent, e.ResolverDown = causeDNS, lookup.IsNotFound, errors.Is(err, dns.ErrDown)
	case errors.As(err, &certificate):
		e.Cause, e.Permanent = causeTLS, !errors.Is(err, errIssuerLater)
	case errors.As(err, &notTLS):
		e.Cause, e.Permanent = causeTLS, true
	case errors.Is(err, errHeaderSize):
		e.Cause, e.Permanent = causeHeaderSize, true
	case errors.Is(err, errProtocol):
		e.Cause = causeProtocol
	case isAny(err, syscall.ECONNREFUSED, winsockRefused):
		e.Cause = causeRefused
	case errors.Is(err, errTimeout), errors.As(err, &network) && network.Timeout():
		e.Cause = causeTimeout
	}
	return e
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// outcome is the error to give a caller: once ctx has ended, a failure is more
// likely its effect than the host's fault.
func outcome(ctx context.Context, failure *Error) error {
	if failure == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if errors.Is(failure, errNotAdmitted) {
		return errNotAdmitted
	}
	return failure
}
