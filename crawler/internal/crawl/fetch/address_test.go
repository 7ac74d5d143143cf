package fetch

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawler/crawler/internal/testweb"
	"crawler/scheduler/weburl"
)

var refusedAsPrivate = Error{Cause: "private-address", Permanent: true, HostWide: true}

func TestPrivate(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255
			192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1
			64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 fc00::1 fd12::1 fe80::1%eth0 fec0::1 ff02::1`,
		false: `9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.32.0.0 192.0.2.1 ::ffff:192.0.2.1
			64:ff9b::c000:201 2002:c000:201:: 2001:db8::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if private(netip.MustParseAddr(address)) != want {
				t.Errorf("private(%s) is not %v", address, want)
			}
		}
	}
}

func TestOnlyANamedPrivateAddressIsDialled(t *testing.T) {
	origin, _, conns := listen(t, "HTTP/1.1", hello)
	port := origin.Port()
	at := func(host string) weburl.URL { return weburl.URL("http://" + hostPort(host, port) + "/") }
	seeded := func(host string, port int) *Client {
		return newClient(t, Options{NamedAddress: func(h string, p int) bool { return h == host && p == port }})
	}
	for _, client := range []*Client{newClient(t, Options{}), seeded("127.0.0.1", port+1), seeded("127.0.0.2", port)} {
		for _, host := range []string{"127.0.0.1", "localhost", "app.localhost", "[::ffff:7f00:1]"} {
			wantFailure(t, client, at(host), refusedAsPrivate)
			if _, err := client.Address(t.Context(), at(host)); err == nil {
				t.Errorf("%s has an address", host)
			}
		}
	}
	if conns.Load() != 0 {
		t.Error("a refused address was dialled")
	}
	for _, client := range []*Client{seeded("127.0.0.1", port), seeded("localhost", port)} {
		for _, host := range []string{"127.0.0.1", "localhost"} {
			if address, err := client.Address(t.Context(), at(host)); address != get(t, client, at(host)).Address {
				t.Errorf("%s: got %v, %v", host, address, err)
			}
		}
	}
}

func TestOtherAddressesAreTriedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dialled := make(chan string, 2)
		network := &script{answer: once(okAnswer)}
		client := newClient(t, Options{AllowPrivate: true, Dial: func(ctx context.Context, address string) (net.Conn, error) {
			dialled <- address
			if address == "127.0.0.1:80" {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return network.dial(ctx, address)
		}})
		start := time.Now()
		r := get(t, client, "http://localhost/")
		tried := []string{<-dialled, <-dialled}
		if !slices.Equal(tried, []string{"127.0.0.1:80", "[::1]:80"}) || r.Address != netip.IPv6Loopback() || time.Since(start) != attemptDelay {
			t.Errorf("tried %v in %v", tried, time.Since(start))
		}
	})
}

func TestTheRuleHoldsForWhatDNSAnswers(t *testing.T) {
	web, err := testweb.Start(testweb.Options{Hosts: 1, Pages: 4, OneAddress: true})
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	site := weburl.URL(web.Seeds()[0])
	// A seed that is a name exempts nothing, whatever it resolves to.
	o := Options{DNSServer: web.DNSServer(), NamedAddress: func(host string, _ int) bool { return host == site.Host() }}
	wantFailure(t, newClient(t, o), site, refusedAsPrivate)
	wantFailure(t, newClient(t, o), "http://unknown.test/", Error{Cause: "dns", Permanent: true, HostWide: true})
	o.AllowPrivate = true
	if r := get(t, newClient(t, o), site); r.Status != 200 || r.Address.String() != "127.0.0.1" {
		t.Errorf("got %d from %v", r.Status, r.Address)
	}
}
