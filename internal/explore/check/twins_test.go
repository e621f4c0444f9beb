package check_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/invariants"
)

// twinsOf has the twins of every check.
var twinsOf = map[string][]twins{
	"authorized":           authorizedTwins,
	"keeps-running":        keepsRunningTwins,
	"no-panic":             noPanicTwins,
	"matches-reference":    matchesReferenceTwins,
	"no-extra-churn":       noExtraChurnTwins,
	"keeps-claims":         keepsClaimsTwins,
	"runs-agree":           runsAgreeTwins,
	"keeps-generated":      keepsGeneratedTwins,
	"keeps-others-changes": keepsOthersChangesTwins,
	"always":               alwaysTwins,
	"eventually":           eventuallyTwins,
	"steps-succeed":        stepsSucceedTwins,
	"recovers":             recoversTwins,
	"stops-writing":        stopsWritingTwins,
	"cleans-up":            cleansUpTwins,
	"repairs-drift":        repairsDriftTwins,
	"survives-pods":        survivesPodsTwins,
	"path-independent":     pathIndependentTwins,
	"honest-status":        honestStatusTwins,
	"hot-loop":             hotLoopTwins,
	"stays-put":            staysPutTwins,

	"matches-fresh-install": matchesFreshInstallTwins,
	"upgrades-in-place":     upgradesInPlaceTwins,

	"keeps-order":    keepsOrderTwins,
	"keeps-restored": keepsRestoredTwins,
	"coexists":       coexistsTwins,
	"ends-alike":     endsAlikeTwins,
	"shares-fields":  sharesFieldsTwins,
	"misses-nothing": missesNothingTwins,
	"takes-effect":   takesEffectTwins,

	"answers":       answersTwins,
	"data":          dataTwins,
	"gets-healthy":  getsHealthyTwins,
	"rolls-in-turn": rollsInTurnTwins,
}

// twins are a run that a check passes, and a near copy that it does not.
type twins struct {
	name  string
	write func(r *run)
	// compared gives the run a reference: its twin that passes, unless there is another here.
	compared  bool
	reference func(r *run)
	// The summary of the error, or of the warning, has this text.
	fails, warns string
}

// run is one of the twins.
type run struct {
	*exploretest.Script
	flawed bool
	// isRestless tells that the last step never settled.
	isRestless bool
	// told has what a trial would tell the checks beyond the script.
	told check.Input
}

const (
	operator  = exploretest.Operator
	collector = exploretest.Collector
	user      = exploretest.User
	other     = exploretest.Other
	cluster   = exploretest.Cluster
)

// either returns the first in the run that passes, and the second in its twin.
func either[T any](r *run, sound, flawed T) T {
	if r.flawed {
		return flawed
	}
	return sound
}

// judge declares one check as a trial does, so that it is rebuilt from its JSON.
func (tw twins) judge(t *testing.T, name string, number int, flawed bool, levels check.Levels) invariants.Judgement {
	r := &run{Script: exploretest.New(number), flawed: flawed}
	tw.write(r)
	in, known := r.told, r.Input()
	known.Masks.Ignore = in.Masks.Ignore
	in.HasData = in.RealPods != nil && in.RealPods.HasData
	in.Run, in.Began, in.Finished, in.Levels = known.Run, known.Began, true, levels
	if r.isRestless {
		in.Settled = in.Settled[:len(in.Settled)-1]
	}
	in.Times = settle.Times{Patience: 2 * time.Second, Timeout: 8 * time.Second}
	if tw.compared {
		base := exploretest.Learn(nil, func(s *exploretest.Script) {
			if tw.reference == nil {
				tw.write(&run{Script: s})
			} else {
				tw.reference(&run{Script: s})
			}
		})
		in.Reference, in.Masks, in.Generated = &base.Reference, base.Reference.Masks, base.Generated
	}
	return invariants.Judge(t.Context(), r.History(append(check.DeclareOne(check.Zero(name), in), history.Event{End: &history.End{}})...))
}

func TestTwins(t *testing.T) {
	for _, name := range check.Names() {
		for _, tw := range twinsOf[name] {
			t.Run(name+"/"+tw.name, func(t *testing.T) {
				g := NewWithT(t)
				sound, flawed := tw.judge(t, name, 8, false, nil), tw.judge(t, name, 8, true, nil)
				g.Expect(sound.String()).To(Equal("held"))
				found, others := flawed.Violations, flawed.Warnings
				if tw.warns != "" {
					found, others = others, found
					g.Expect(flawed.Verdict).To(Equal(invariants.Held), flawed.String())
					g.Expect(flawed.String()).To(ContainSubstring("owner may"), "a warning says why it is no error")
				}
				g.Expect(found).To(HaveLen(1), flawed.String())
				g.Expect(others).To(BeEmpty())
				g.Expect(found[0].Summary).To(ContainSubstring(tw.fails + tw.warns))
				g.Expect(found[0].Evidence).NotTo(BeEmpty())

				again := tw.judge(t, name, 9, true, nil)
				g.Expect(slices.Concat(again.Violations, again.Warnings)).To(ConsistOf(HaveField("Damage", found[0].Damage)), "the damage is the same in another run")
			})
		}
	}
}

func TestTheUserSetsTheLevelOfEachCheck(t *testing.T) {
	for name, all := range twinsOf {
		g := NewWithT(t)
		at := func(level history.Level) invariants.Judgement {
			return all[0].judge(t, name, 8, true, check.Levels{name: level})
		}
		g.Expect(at(history.LevelError)).To(And(HaveField("Verdict", invariants.Violated), HaveField("Warnings", BeEmpty())), name)
		g.Expect(at(history.LevelWarning)).To(And(HaveField("Verdict", invariants.Held), HaveField("Warnings", HaveLen(1))), name)
		g.Expect(at(check.Off).Checked).To(BeEmpty(), name)
	}
}

func TestEveryCheckHasTwins(t *testing.T) {
	g := NewWithT(t)
	for _, name := range check.Names() {
		g.Expect(twinsOf[name]).NotTo(BeEmpty(), "%s needs twins in twinsOf", name)
	}
}

func TestWhatBindsCountsAfterAPodsFaultAndInARunThatIsSkipped(t *testing.T) {
	for _, end := range []history.End{{}, {Skipped: "it does not apply"}, {Error: "a step failed"}} {
		for _, breaks := range []bool{false, true} {
			s := exploretest.New(1)
			s.Step()
			in := s.Input()
			in.Disrupted, in.Always = s.Position(), []check.Always{{CEL: "size(objects) < 2", Audited: true}}
			in.Eventually = []check.Eventually{{CEL: fmt.Sprint(end == history.End{})}}
			if s.Put(operator, "Pod a", ""); breaks {
				s.Put(operator, "Pod b", "")
			}
			judgement := invariants.Judge(t.Context(), s.History(append(check.Declare(in), history.Event{End: &end})...))
			NewWithT(t).Expect(judgement.Broken()).To(Equal(map[bool][]string{true: {"always"}, false: {}}[breaks]), "%+v", end)
		}
	}
}

func TestNoConditionOfTheUsersSeesTheProbe(t *testing.T) {
	s := exploretest.New(1)
	s.Step()
	in := s.Input()
	in.Probe, in.Always = &check.Probe{Began: s.Position()}, []check.Always{{CEL: "size(objects) == 0", Audited: true}}
	s.Put(user, "Cache probe", "")
	judgement := invariants.Judge(t.Context(), s.History(append(check.Declare(in), history.Event{End: &history.End{}})...))
	NewWithT(t).Expect(judgement.String()).To(Equal("held"))
}

func TestMomentsOutsideTheHistoryAreInconclusive(t *testing.T) {
	write := func(s *exploretest.Script) { s.Step(); s.Put(user, "Cache demo", "") }
	for _, name := range []string{"matches-reference", "no-extra-churn", "honest-status", "cleans-up"} {
		s := exploretest.New(9)
		write(s)
		in := s.Input()
		if in.Settled[1].Events = 99; name != "cleans-up" {
			in.Reference = &exploretest.Learn(nil, write).Reference
		}
		judgement := invariants.Judge(t.Context(), s.History(append(check.DeclareOne(check.Zero(name), in), history.Event{End: &history.End{}})...))
		NewWithT(t).Expect(judgement.String()).To(MatchRegexp("^inconclusive: " + name + ": .* not within the history"))
	}
}
