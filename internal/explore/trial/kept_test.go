package trial

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
)

func TestABodyWithKeptValuesStaysJSON(t *testing.T) {
	k := kept{values: map[string]keptValue{"ID": {text: "7", isNumber: true}, "NAME": {text: `a "b"`}}}
	body := plan.JSON{Value: map[string]any{
		"ids":    []any{"${ID}", "no. ${ID}", "$${ID}", 8},
		"name":   "${NAME} in ${NAMESPACE}",
		"counts": map[string]any{"${ID}": 1},
		"quote":  `"${ID}`,
	}}

	NewWithT(t).Expect(k.inJSON(body, config.Variables{config.Namespace: "run"})).To(MatchJSON(
		`{"ids": [7, "no. 7", "${ID}", 8], "name": "a \"b\" in run", "counts": {"7": 1}, "quote": "\"7"}`))
}
