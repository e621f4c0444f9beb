package plan_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	. "github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/plan"
)

func TestTwoStepsMergeOnlyIfTheFirstMayGoUnseen(t *testing.T) {
	const grow = "{patch: {" + Demo + ", merge: {spec: {size: 3}}}}"
	for name, c := range map[string]struct {
		steps []string
		first int
		want  string
	}{
		"a creation and an edit":    {[]string{ApplyDemo, ResizeDemo, ApplyToken}, 1, "[apply Cache demo apply Secret token] true true"},
		"a creation and a deletion": {[]string{ApplyToken, ApplyDemo, DeleteDemo}, 2, "[apply Secret token] true true"},
		"two edits":                 {[]string{ApplyDemo, ResizeDemo, grow}, 2, `[apply Cache demo patch Cache demo with {"spec":{"size":3}}] false true`},
		"an edit and a deletion":    {[]string{ApplyDemo, ResizeDemo, DeleteDemo}, 2, "[apply Cache demo delete Cache demo] false true"},
		"a replacement":             {[]string{ApplyToken, ApplyDemo, DeleteDemo, ApplyDemo}, 3, "[] false false"},
		"two objects":               {[]string{ApplyDemo, ApplyToken}, 1, "[] false false"},
		"the last step":             {[]string{ApplyDemo}, 1, "[] false false"},
	} {
		g := NewWithT(t)
		_, p := Config("", c.steps...)
		merged, creates, ok := plan.Merged(p.Steps, c.first)
		g.Expect(fmt.Sprint(merged, creates, ok)).To(Equal(c.want), name)
		if ok {
			want, _ := plan.Applied(p.Steps)
			g.Expect(plan.Applied(merged)).To(ConsistOf(want), name)
		}
	}
}
