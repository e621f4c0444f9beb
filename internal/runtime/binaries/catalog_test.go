package binaries

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEveryPinIsEmbeddedAndRequiresItsRelease(t *testing.T) {
	g := NewWithT(t)
	keys := map[string]bool{}
	for _, pin := range append(Catalog(), LabNode, Runc) {
		files := pin.files()
		g.Expect(files["go.sum"]).NotTo(BeEmpty(), pin.String())
		if pin.Name != "relay" && pin != LabNode {
			g.Expect(strings.Fields(string(files["go.mod"]))).To(ContainElements("v"+pin.Release, pin.pkg), pin.String())
		}
		keys[pin.Key(Platform{"linux", "amd64"})], keys[pin.Key(Platform{"linux", "arm64"})] = true, true
	}
	g.Expect(keys).To(HaveLen(2 * (len(Catalog()) + 2)))
}
