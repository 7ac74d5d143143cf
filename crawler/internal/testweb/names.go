package testweb

import (
	"errors"
	"net"
	"strconv"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

const nameTTL = 3600 // seconds

// DNSServer gives the address of the UDP server that resolves the sites' names,
// and no others. It is "" for a web that has no names or no sockets.
func (w *Web) DNSServer() string {
	if w.dns == nil {
		return ""
	}
	return w.dns.LocalAddr().String()
}

func siteName(host int) string { return "site-" + strconv.Itoa(host) + ".test" }

// siteNamed is the inverse of siteName.
func (w *Web) siteNamed(name string) (host int, exists bool) {
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	host, _ = strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "site-"), ".test"))
	return host, host >= 0 && host < w.graph.hosts && name == siteName(host)
}

func (w *Web) serveDNS() {
	packet := make([]byte, 1500)
	for {
		n, client, err := w.dns.ReadFrom(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var query dnsmessage.Message
		if err != nil || query.Unpack(packet[:n]) != nil || len(query.Questions) != 1 {
			continue
		}
		if reply, err := w.resolve(query).Pack(); err == nil {
			_, _ = w.dns.WriteTo(reply, client) // the client asks again
		}
	}
}

func (w *Web) resolve(query dnsmessage.Message) *dnsmessage.Message {
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true},
		Questions: query.Questions,
	}
	question := query.Questions[0]
	switch host, exists := w.siteNamed(question.Name.String()); {
	case !exists:
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: nameTTL},
			Body:   &dnsmessage.AResource{A: w.address(host).Addr().As4()},
		}}
	}
	return reply
}
