package pattern_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

func TestPickTakesNamesInAnySpelling(t *testing.T) {
	g := NewWithT(t)
	g.Expect(picked(g).Names()).To(Equal(pattern.All().Names()))
	g.Expect(picked(g, "Vary", "Partitions", "crash", "crash").Names()).To(HaveExactElements("crash", "partition", "vary"))
	g.Expect(picked(g, "reference").Names()).To(BeEmpty())
}

func TestPickRefusesAnUnknownNameWithItsLine(t *testing.T) {
	g := NewWithT(t)
	c, _ := exploretest.Config("patterns:\n- crash\n- lost-replay", exploretest.ApplyDemo)
	g.Expect(pattern.Pick(c.Patterns)).Error().To(MatchError(`racelab.yaml:3: unknown pattern "lost-replay"; did you mean "lost-reply"?`))
	g.Expect(pattern.Pick([]config.Name{{Word: "drfit"}})).Error().To(MatchError(`unknown pattern "drfit"; did you mean "drift"?`))
}

func TestValidateRefusesAFaultWithItsLine(t *testing.T) {
	const call = "call: {store: kubernetes, verb: create, occurrence: 1}"
	c, _ := exploretest.Config("", exploretest.ApplyDemo)
	for fault, want := range map[string]string{
		"pattern: crsh, step: 1":  `unknown pattern "crsh"; did you mean "crash"?`,
		"pattern: crash, step: 1": "crash needs a write or a read",
		"pattern: crash, step: 1, call: {store: kubernetes, verb: create}":        "crash needs a write or a read",
		"pattern: outage, variant: repeated, " + call:                             "outage cannot act in step 0",
		"pattern: crash, step: 1, variant: twice, " + call:                        `crash has no variant "twice"`,
		"pattern: crash, step: 1, actor: collector, " + call:                      "the fault is on a program that racelab.yaml does not have: collector",
		"pattern: crash, step: 1, actor: user, " + call:                           "the fault is on a program that racelab.yaml does not have: user",
		"pattern: crash, step: 1, call: {store: etcd, verb: put, occurrence: 1}":  "the fault is on etcd, which racelab.yaml does not use",
		"pattern: partition, step: 1":                                             "partition needs a store",
		"pattern: partition, step: 1, store: postgres":                            "the fault is on postgres, which racelab.yaml does not use",
		"pattern: coalesce, step: 1":                                              "coalesce needs a later step",
		"pattern: time-travel, step: 2, kind: pods":                               "time-travel needs a kind, and an earlier step",
		"pattern: drift, step: 1":                                                 "drift needs an object",
		"pattern: outage, step: 1, variant: repeated, store: kubernetes":          "outage needs a write or a read",
		"pattern: restart, step: 1, variant: terminated":                          "restart needs a write or a read",
		"pattern: overtake, step: 1, " + call:                                     "overtake needs a later step",
		"pattern: overtake, step: 1, variant: delete, " + call:                    "overtake needs a later step",
		"pattern: overtake, step: 1, variant: at-once":                            "overtake needs a branch",
		"pattern: overtake, step: 1, variant: program, " + call:                   "overtake needs another program",
		"pattern: overtake, step: 1, variant: program, other: collector, " + call: "the fault is on a program that racelab.yaml does not have: collector",
	} {
		g := NewWithT(t)
		p, err := plan.Parse("plan.yaml", []byte(strings.Join([]string{
			"format: 2", "workload: w", "faults:", "- {pattern: Restarts, step: 1}", "- {" + fault + "}",
			"steps: [" + exploretest.ApplyDemo + ", " + exploretest.ResizeDemo + "]",
		}, "\n")))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pattern.Validate(p, c)).To(MatchError(HavePrefix("plan.yaml:5: "+want)), fault)
		g.Expect(p.Faults[0].Pattern).To(Equal("restart"))
	}
}

func TestValidateRefusesASituationWithItsLine(t *testing.T) {
	c, _ := exploretest.Config("", exploretest.ApplyDemo)
	for situation, want := range map[string]string{
		"name: restor, step: 1":                   `unknown situation "restor"; did you mean "restore"?`,
		"name: restore, step: 1":                  "restore needs an object",
		"name: metadata, variant: short, step: 1": `metadata has no variant "short"`,
	} {
		g := NewWithT(t)
		p, err := plan.Parse("plan.yaml", []byte("format: 4\nworkload: w\nsituation: {"+situation+"}\nsteps: ["+exploretest.ApplyDemo+"]"))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pattern.Validate(p, c)).To(MatchError(HavePrefix("plan.yaml:3: " + want)))
	}
}
