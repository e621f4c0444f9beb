package plan

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestACreateInPostgresIsNotSaidToMakeItsTable(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Trigger{Store: history.Postgres, Verb: "create", Kind: "entries", Occurrence: 2}.String()).To(Equal("CREATE statement on entries number 2"))
	g.Expect(Trigger{Store: history.Kubernetes, Verb: "create", Kind: "secrets", Name: "a"}.String()).To(Equal("create of secrets a"))
}
