package cause_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// act takes one step with writes such as "Secret a: data: x", "-Secret a", or "~Pod p"
// for the cluster's own. "!" is a fault on the write before it, and "#" differs between runs.
func act(s *exploretest.Script, writes ...string) {
	s.Step()
	last := 0
	for _, write := range writes {
		object, fields, _ := strings.Cut(strings.ReplaceAll(write, "#", fmt.Sprintf("f%d0ab", s.Number)), ": ")
		if write == "!" {
			s.Fault("crash", last)
			continue
		}
		switch last = s.Position(); write[0] {
		case '-':
			s.Delete(exploretest.Operator, object[1:])
		case '~':
			s.Put(exploretest.Cluster, object[1:], fields)
		default:
			s.Put(exploretest.Operator, object, fields)
		}
	}
}

func explain(t *testing.T, reference, run []string) cause.Cause {
	base := exploretest.Learn(nil, func(s *exploretest.Script) { act(s, reference...) })
	s := exploretest.New(9)
	act(s, run...)
	in := s.Input()
	in.Reference, in.Masks = &base.Reference, base.Reference.Masks
	declared := append(check.DeclareOne(check.MatchesReference{}, in), check.DeclareOne(check.NoExtraChurn{}, in)...)
	h := s.History(append(declared, history.Event{End: &history.End{}})...)
	judged := invariants.Judge(t.Context(), h)
	NewWithT(t).Expect(judged.Violations).NotTo(BeEmpty(), judged.String())
	p := plan.Plan{Steps: base.Steps, Faults: []plan.Fault{{Pattern: "crash", Step: 1, Call: &plan.Trigger{Verb: "create", Kind: "secrets"}}}}
	return cause.Of(p, baseline.Run{Run: in.Run, History: h}, judged.Violations[0], base)
}

func TestTheFirstDifferenceIsTracedToItsWrite(t *testing.T) {
	for name, c := range map[string]struct {
		reference, run           []string
		first, damaging, omitted string
	}{
		"a write that is left out": {
			reference: []string{"Secret a", "Service z", "ConfigMap b"}, run: []string{"Secret a", "!"},
			first: "Service z is missing", omitted: "create of services z",
		},
		"a write that is left out, to a name that varies": {
			reference: []string{"Secret a", "Service z-#"}, run: []string{"Secret a", "!"},
			first: "Service z-* is missing", omitted: "create of services z-*",
		},
		"a delete that is left out": {
			reference: []string{"Secret a", "-Secret a"}, run: []string{"Secret a", "!"},
			first: "Secret a should not be there", omitted: "delete of secrets a",
		},
		"an edit that stops short": {
			reference: []string{"Secret a: x: 1", "Secret a: x: 2"}, run: []string{"Secret a: x: 1", "!"},
			first: "Secret a has x = 1", omitted: "update of secrets a",
		},
		"an edit that is undone": {
			reference: []string{"Secret a: x: 1", "Secret a: x: 2"}, run: []string{"Secret a: x: 1", "Secret a: x: 2", "!", "Secret a: x: 1"},
			first: "Secret a has x = 1", damaging: "update of secrets a number 2",
		},
		"a wrong write in place of right ones": {
			reference: []string{"Secret a", "ConfigMap b", "Service z: x: 1"}, run: []string{"Secret a", "!", "Service z: x: 2"},
			first: "Service z has x = 2", damaging: "create of services z",
		},
		"a wrong write that follows from one left out": {
			reference: []string{"Secret a", "Service z", "Secret b", "ConfigMap c: x: 1"}, run: []string{"Secret a", "!", "Secret b", "ConfigMap c: x: 2"},
			first: "Service z is missing", omitted: "create of services z",
		},
		"a replacement": {
			reference: []string{"Secret a"}, run: []string{"Secret a", "!", "-Secret a", "Secret a"},
			first: "Secret a was deleted too often", damaging: "delete of secrets a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, found := NewWithT(t), explain(t, c.reference, c.run)
			text := func(call *cause.Call) string {
				if call == nil {
					return ""
				}
				return call.String()
			}
			g.Expect(found.Differences[0]).To(HavePrefix(c.first))
			g.Expect(found.Summary).To(ContainSubstring(c.first))
			g.Expect([]string{text(found.Damaging), text(found.Omitted)}).To(Equal([]string{c.damaging, c.omitted}))
			g.Expect(found.Faulted.Fired).To(BeZero())
			g.Expect(found.Parting).To(ContainElements(HaveField("Fault", true), HaveField("Cause", true)))
		})
	}
}

func TestSideEffectsComeAfterTheirCause(t *testing.T) {
	g, run := NewWithT(t), []string{"Secret a", "!", "Service z"}
	for i := range 30 {
		run = append(run, fmt.Sprint("~Pod p", i))
	}
	found := explain(t, []string{"Secret a"}, run)
	g.Expect(found.Differences).To(HaveLen(31))
	g.Expect(found.Evidence[1].Text).To(HavePrefix("Service z should not be there"))
	g.Expect(found.Damaging.Fired).To(Equal(1))
	g.Expect(found.Parting).To(HaveExactElements(
		And(HaveField("Run", "create of secrets a"), HaveField("Reference", "create of secrets a")), HaveField("Fault", true),
		reports.ComparedRow{Run: "create of services z", Event: found.Parting[2].Event, Cause: true}))
}

func TestLikeDamageHasOneKind(t *testing.T) {
	g := NewWithT(t)
	missing := explain(t, []string{"Secret a", "ConfigMap c1"}, []string{"Secret a", "!"})
	stale := explain(t, []string{"ConfigMap c2: x: 1", "ConfigMap c2: x: 2"}, []string{"ConfigMap c2: x: 1", "!"})
	g.Expect([]string{stale.Kind, stale.Subject}).To(Equal([]string{missing.Kind, missing.Subject}))
	g.Expect(explain(t, []string{"Secret a"}, []string{"Secret a", "!", "ConfigMap c1"}).Kind).NotTo(Equal(missing.Kind))
	g.Expect(explain(t, []string{"Secret a", "Service c1"}, []string{"Secret a", "!"}).Kind).NotTo(Equal(missing.Kind))
}
