package fetch

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"crawler/dns"
	"crawler/scheduler/weburl"
)

var (
	// reserved lists what is not on the public internet although
	// netip.Addr.IsGlobalUnicast says so and IsPrivate does not.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // this network
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("240.0.0.0/4"),      // future use
		netip.MustParsePrefix("2001::/32"),        // Teredo, which hides an IPv4 address
		netip.MustParsePrefix("2001:2::/48"),      // benchmarking
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
	}
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

// private reports whether address is outside the public internet. An IPv6
// address that stands for an IPv4 one is judged as that.
func private(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	switch raw := address.As16(); {
	case nat64.Contains(address):
		address = netip.AddrFrom4([4]byte(raw[12:]))
	case sixToFour.Contains(address):
		address = netip.AddrFrom4([4]byte(raw[2:6]))
	case address.Is6() && !globalIPv6.Contains(address):
		return true
	}
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(address) })
}

// Address returns the address that Get tries first for u. It is the same on every
// node that gets the same DNS records, unless another has won a race, and zero through
// a proxy. Errors are as for Get.
func (c *Client) Address(ctx context.Context, u weburl.URL) (netip.Addr, error) {
	addresses, err := c.allowedAddresses(ctx, u.Host(), u.Port())
	if err != nil {
		failure := classify(err, causeDNS)
		failure.HostWide = true
		return netip.Addr{}, outcome(ctx, failure)
	}
	if c.proxy != nil || len(addresses) == 0 {
		return netip.Addr{}, nil
	}
	if len(addresses) > 1 {
		if winner := c.quirks.of(u.Origin()).address; slices.Contains(addresses, winner) {
			return winner, nil
		}
	}
	return addresses[0], nil
}

// allowedAddresses returns the addresses of host that may be dialled, or none if
// its name is for a proxy or Options.Dial to resolve. Only what it returns is
// ever dialled, so a name cannot change its address after the check.
func (c *Client) allowedAddresses(ctx context.Context, host string, port int) (addresses []netip.Addr, err error) {
	if c.proxy != nil {
		addresses = dns.Literal(host)
	} else {
		addresses, err = c.resolve(ctx, host)
		if err != nil && len(addresses) == 0 {
			return nil, err
		}
	}
	refused := func(address netip.Addr) bool {
		return !c.options.AllowPrivate && private(address) && !c.namedAddress(address, port)
	}
	if !slices.ContainsFunc(addresses, refused) {
		return addresses, nil
	}
	if allowed := slices.DeleteFunc(slices.Clone(addresses), refused); len(allowed) > 0 {
		return allowed, nil
	}
	if err != nil {
		return nil, err // the half of the answer that is missing may have a public address
	}
	return nil, fmt.Errorf("%s %w", netip.AddrPortFrom(addresses[0], uint16(port)), errPrivate)
}

func (c *Client) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if c.options.Dial != nil && c.options.DNSServer == "" {
		return dns.Literal(host), nil
	}
	return c.resolver.Lookup(ctx, host)
}

// namedAddress reports whether a seed names this address and port.
func (c *Client) namedAddress(address netip.Addr, port int) bool {
	isSeed := c.options.NamedAddress
	if isSeed == nil {
		return false
	}
	host := address.String()
	if address.Is6() {
		host = "[" + host + "]"
	}
	return isSeed(host, port) || slices.Contains(dns.Literal("localhost"), address) && isSeed("localhost", port)
}
