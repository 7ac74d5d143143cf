package weburl

import (
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/publicsuffix"
)

// Slots is the number of parts into which hosts are divided.
const Slots = 1024

// Slot is the part of the URL space that holds everything about a host. It is below [Slots].
type Slot uint16

// SlotOf returns the slot of a host as [URL.Host] spells it. A final dot names the same server,
// so it does not change the slot.
func SlotOf(host string) Slot {
	return Slot(xxh3.HashString(strings.TrimSuffix(host, ".")) % Slots)
}

// Domain returns the registrable domain of a host by the Public Suffix List. An IP address, a
// single label and a public suffix are their own domain.
func Domain(host string) string {
	host = strings.TrimSuffix(host, ".")
	if strings.HasPrefix(host, "[") {
		return host
	}
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return domain
	}
	return host
}
