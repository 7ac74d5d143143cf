// Package dnstest is a name server on loopback, for tests.
package dnstest

import (
	"net"
	"net/netip"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// Zone answers a question. Addresses of another type than was asked for are left out.
type Zone func(name string, kind dnsmessage.Type) (code dnsmessage.RCode, addresses []string)

// NoAnswer is the code by which a Zone leaves a question unanswered.
const NoAnswer = dnsmessage.RCode(0xffff)

// Serve answers by zone until the test ends, and returns the server's address.
func Serve(t testing.TB, zone Zone) string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var server sync.WaitGroup
	t.Cleanup(func() {
		_ = socket.Close()
		server.Wait()
	})
	server.Go(func() {
		for packet := make([]byte, 1500); ; {
			var m dnsmessage.Message
			n, from, err := socket.ReadFrom(packet)
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			zone.answer(&m)
			if m.RCode == NoAnswer {
				continue
			}
			reply, _ := m.Pack() // the client times out if it cannot be sent
			_, _ = socket.WriteTo(reply, from)
		}
	})
	return socket.LocalAddr().String()
}

func (z Zone) answer(m *dnsmessage.Message) {
	q := m.Questions[0]
	code, addresses := z(q.Name.String(), q.Type)
	m.Response, m.RecursionAvailable, m.RCode = true, true, code
	for _, text := range addresses {
		address, header := netip.MustParseAddr(text), dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
		if address.Is4() && q.Type == dnsmessage.TypeA {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: address.As4()}})
		} else if address.Is6() && q.Type == dnsmessage.TypeAAAA {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: address.As16()}})
		}
	}
}
