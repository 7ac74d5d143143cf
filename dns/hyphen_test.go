package dns

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"crawler/dns/dnstest"
)

func TestLabelsMayStartAndEndWithAHyphen(t *testing.T) {
	names := []string{"my-.site.test", "-my.site.test", "a-.-b.test", "-.test."}
	r := New(Options{Server: dnstest.Serve(t, func(name string, _ dnsmessage.Type) (dnsmessage.RCode, []string) {
		if slices.Contains(names, name) || slices.Contains(names, strings.TrimSuffix(name, ".")) {
			return dnsmessage.RCodeSuccess, []string{"192.0.2.7"}
		}
		return dnsmessage.RCodeNameError, nil
	})})
	for _, name := range names {
		if addresses, err := r.Lookup(t.Context(), name); err != nil || len(addresses) != 1 || addresses[0].String() != "192.0.2.7" {
			t.Errorf("%s is %v (%v)", name, addresses, err)
		}
	}
	if _, err := r.Lookup(t.Context(), "gone-.test"); !isMissing(err) || !strings.Contains(err.Error(), "gone-.test") {
		t.Errorf("a missing name gives %v", err)
	}
}
