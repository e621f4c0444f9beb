package kubelet

import (
	"fmt"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/cache"
)

func TestAddressesAreDistinctAndFollowFromNames(t *testing.T) {
	g, within := NewWithT(t), netip.MustParsePrefix("198.18.0.0/24")
	full, seen := newAddresses(within), map[netip.Addr]bool{NodeAddress(within, 0): true}
	for i := range 253 {
		address := full.of(cache.NewObjectName("a", fmt.Sprint("web-", i)))
		g.Expect(within.Contains(address) && !seen[address]).To(BeTrue(), "%s", address)
		seen[address] = true
	}

	one, other := newAddresses(within), newAddresses(within)
	other.of(cache.NewObjectName("b", "earlier"))
	db := cache.NewObjectName("a", "db-0")
	first := one.of(db)
	g.Expect(other.of(cache.NewObjectName("b", "db-0"))).To(Equal(first))
	g.Expect(one.of(db)).To(Equal(first))
	one.retire(db)
	g.Expect(one.of(db)).NotTo(Equal(first))
}
