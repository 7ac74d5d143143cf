// Package testweb serves a generated web of many sites on loopback addresses,
// for tests, benchmarks and the demo, and keeps the sites' own account of how a
// crawler treated them.
//
// The same options give the same pages and links. Half of the pages are linked
// exactly once, so a crawler that drops one such link misses a page, and the
// Report shows it.
package testweb

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

const (
	maxAddressedHosts = 15_000
	maxNamedHosts     = 1_000_000
	maxPages          = 1_000_000_000
	addressesInBlock  = 250
	inMemoryPort      = 8099
)

// Options describes a web. Hosts and Pages must be set.
type Options struct {
	Hosts   int           // sites
	Pages   int           // pages on each site, at least 4
	KiB     int           // mean size of a page's text, in steps of 12; its links add 5
	Seed    uint64        // another seed gives other text and other links
	Plain   bool          // never answer with gzip
	Latency time.Duration // wait before each answer
	MinGap  time.Duration // a request that follows a site's last answer sooner is too soon
	TLS     bool          // serve https, with HTTP/2, under CACert

	// Listen stands in for TCP. The web then opens no socket at all, not even
	// its DNS server, so it can run in a testing/synctest bubble.
	Listen func(address string) (net.Listener, error)

	// Names calls the sites site-N.test and tells them apart by the Host
	// header, on up to 250 listeners. Otherwise each has an address 127.77.x.y.
	Names bool

	// OneAddress implies Names and puts all sites on 127.0.0.1, the only
	// loopback address of macOS.
	OneAddress bool
}

// Web is a running web. Its methods are safe for concurrent use.
type Web struct {
	options   Options
	graph     *graph
	audit     *audit
	authority *Authority       // nil without TLS
	addresses []netip.AddrPort // site h is served at addresses[h%len]
	origins   []string         // by site
	servers   []*http.Server
	dns       net.PacketConn // nil unless names are served
	running   sync.WaitGroup // accept loops, connections and the DNS server
}

// Start serves a web until Close.
func Start(o Options) (*Web, error) {
	o.Names = o.Names || o.OneAddress
	if err := o.check(); err != nil {
		return nil, err
	}
	w := &Web{options: o, graph: newGraph(o), audit: newAudit(o)}
	var err error
	if o.TLS {
		w.authority, err = NewAuthority()
		if err != nil {
			return nil, fmt.Errorf("make the test web's certificate authority: %w", err)
		}
	}
	listeners, err := w.listen()
	if err != nil {
		for _, l := range listeners {
			_ = l.Close()
		}
		return nil, fmt.Errorf("start the test web: %w", err)
	}
	w.origins = make([]string, o.Hosts)
	for host := range w.origins {
		w.origins[host] = w.origin(host)
	}
	for i, l := range listeners {
		w.serve(i, l)
	}
	if w.dns != nil {
		w.running.Go(w.serveDNS)
	}
	return w, nil
}

func (o Options) check() error {
	switch {
	case o.Hosts < 1 || o.Hosts > maxNamedHosts || !o.Names && o.Hosts > maxAddressedHosts:
		return fmt.Errorf("a test web has 1 to %d hosts, or up to %d with names, not %d", maxAddressedHosts, maxNamedHosts, o.Hosts)
	case o.Pages < 4 || o.Pages > maxPages/o.Hosts:
		return fmt.Errorf("a test web of %d hosts has 4 to %d pages on each, not %d", o.Hosts, maxPages/o.Hosts, o.Pages)
	case o.KiB < 0:
		return errors.New("a test web's page size cannot be negative")
	}
	return nil
}

// listen opens the web's sockets. It returns the open listeners with an error too.
func (w *Web) listen() (listeners []net.Listener, err error) {
	o := w.options
	for _, ip := range o.listenerIPs() {
		var l net.Listener
		address := netip.AddrPortFrom(ip, inMemoryPort)
		if o.Listen != nil {
			l, err = o.Listen(address.String())
		} else {
			l, err = net.Listen("tcp", net.JoinHostPort(ip.String(), "0"))
			if err == nil {
				address = netip.AddrPortFrom(ip, l.Addr().(*net.TCPAddr).AddrPort().Port())
			}
		}
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, l)
		w.addresses = append(w.addresses, address)
	}
	if o.Names && o.Listen == nil {
		w.dns, err = net.ListenPacket("udp", "127.0.0.1:0")
	}
	return listeners, err
}

func (o Options) listenerIPs() []netip.Addr {
	if o.OneAddress {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	count := o.Hosts
	if o.Names {
		count = min(count, addressesInBlock)
	}
	ips := make([]netip.Addr, count)
	for i := range ips {
		ips[i] = netip.AddrFrom4([4]byte{127, 77, byte(i / addressesInBlock), byte(i%addressesInBlock + 1)})
	}
	return ips
}

func (w *Web) address(host int) netip.AddrPort { return w.addresses[host%len(w.addresses)] }

func (w *Web) origin(host int) string {
	address := w.address(host)
	scheme, name := "http://", address.Addr().String()
	if w.options.TLS {
		scheme = "https://"
	}
	if w.options.Names {
		name = siteName(host)
	}
	return scheme + name + ":" + strconv.Itoa(int(address.Port()))
}

func (w *Web) serve(index int, l net.Listener) {
	server := &http.Server{
		Handler:  http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { w.route(index, out, r) }),
		ErrorLog: log.New(io.Discard, "", 0), // crawlers under test are killed in mid-handshake
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				w.running.Add(1)
			case http.StateClosed:
				w.running.Done()
			}
		},
	}
	if w.authority != nil {
		l = tls.NewListener(l, w.authority.ServerConfig(w.addresses[index].Addr()))
	}
	w.servers = append(w.servers, server)
	w.running.Go(func() { _ = server.Serve(l) })
}

// Close drops every connection and returns when the web has stopped.
func (w *Web) Close() {
	for _, server := range w.servers {
		_ = server.Close()
	}
	if w.dns != nil {
		_ = w.dns.Close()
	}
	w.running.Wait()
}
