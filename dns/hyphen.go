package dns

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strings"
)

var edgeHyphen = regexp.MustCompile(`(^|\.)-|-(\.|$)`)

// askHyphenated looks up a name such as my-.example.org, which browsers can open. Package net refuses a label that
// starts or ends with a hyphen. So it is given underscores there, and the packets are corrected on their way.
func (r *Resolver) askHyphenated(ctx context.Context, network, host string) ([]netip.Addr, error) {
	standIn := host
	for edgeHyphen.MatchString(standIn) { // two such hyphens may share a dot
		standIn = edgeHyphen.ReplaceAllString(standIn, "${1}_${2}")
	}
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(network, "udp") {
			return nil, errors.New("the answer is too large for a name with a hyphen at the edge of a label")
		}
		conn, err := r.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return renaming{conn.(*net.UDPConn), labels(standIn), labels(host)}, nil
	}}
	addresses, err := resolver.LookupNetIP(ctx, network, standIn)
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		failure.Name = host
	}
	return addresses, err
}

// labels spells a name as packets do, less its end.
func labels(name string) (wire []byte) {
	for label := range strings.SplitSeq(strings.TrimSuffix(name, "."), ".") {
		wire = append(append(wire, byte(len(label))), label...)
	}
	return wire
}

// renaming asks for the real name in place of its stand-in, which is as long.
type renaming struct {
	*net.UDPConn
	standIn, real []byte
}

func (c renaming) Write(packet []byte) (int, error) {
	return c.UDPConn.Write(bytes.Replace(packet, c.standIn, c.real, 1))
}

func (c renaming) Read(packet []byte) (int, error) {
	n, err := c.UDPConn.Read(packet)
	copy(packet, bytes.Replace(packet[:n], c.real, c.standIn, 1))
	return n, err
}
