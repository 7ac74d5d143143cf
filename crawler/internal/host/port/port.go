// Package port picks and completes network addresses, so that several nodes run on one machine with no flags.
// An address that the user chose is never replaced by another.
package port

import (
	"net"
	"strconv"
	"strings"
)

// Default is the group's port.
const Default = "7447"

// tries is how many ports after a taken default are tried.
const tries = 200

// TCP listens on the real network.
func TCP(address string) (net.Listener, error) { return net.Listen("tcp", address) }

// Listen listens on address. If the user did not choose it, the port of the last
// run is tried first, if there was one, and then each from the address's on.
func Listen(listen func(string) (net.Listener, error), address string, flexible bool, last string) (net.Listener, error) {
	host, first, err := net.SplitHostPort(address)
	if err != nil || !flexible {
		return listen(address)
	}
	if _, port, err := net.SplitHostPort(last); err == nil {
		if listener, err := listenAlone(listen, host, port); err == nil {
			return listener, nil
		}
	}
	port, _ := strconv.Atoi(first)
	for i := 0; ; i++ {
		if listener, err := listenAlone(listen, host, strconv.Itoa(port+i)); err == nil || i == tries {
			return listener, err
		}
	}
}

// listenAlone takes a port only if it is free on loopback and everywhere. macOS and
// Windows would let one node's group and another's dashboard share it.
func listenAlone(listen func(string) (net.Listener, error), host, port string) (net.Listener, error) {
	other := "127.0.0.1"
	if host == other {
		other = ""
	}
	probe, err := listen(net.JoinHostPort(other, port))
	if err != nil {
		return nil, err
	}
	_ = probe.Close()
	return listen(net.JoinHostPort(host, port))
}

// WithDefault gives the group's port to the addresses that have none.
func WithDefault(addresses []string) (complete []string) {
	for _, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil && address != "" {
			address = net.JoinHostPort(strings.Trim(address, "[]"), Default)
		}
		complete = append(complete, address)
	}
	return complete
}

// Local is the address at which this machine reaches one of its listeners.
func Local(listener net.Addr) string {
	host, port, _ := net.SplitHostPort(listener.String())
	if ip := net.ParseIP(host); ip == nil || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

// FromOutside is the address to tell another machine. A node that listens
// everywhere but has met only local peers calls itself by a loopback address.
func FromOutside(address, listen string) string {
	host, port, _ := net.SplitHostPort(address)
	bound, _, _ := net.SplitHostPort(listen)
	if !net.ParseIP(host).IsLoopback() || bound != "" && !net.ParseIP(bound).IsUnspecified() {
		return address
	}
	own, _ := net.InterfaceAddrs()
	for _, a := range own {
		if network, ok := a.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return net.JoinHostPort(network.IP.String(), port)
		}
	}
	return address
}
