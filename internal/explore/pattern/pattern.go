// Package pattern holds the families of faults, and the generators of workloads: which plans
// each proposes for a baseline, how a fault is armed, and how a situation is judged.
package pattern

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store"
)

// patterns lists them, in the order of the results.
func patterns() []Pattern {
	return []Pattern{
		crash,
		lostReply,
		failedWrite,
		staleCache,
		coalesce,
		timeTravel,
		partition,
		latency,
		failover,
		drift,
		slowPods,
		podDisruption,
		slowPasses,
		overtake,
		failedRead,
		outage,
		restart,
		foregroundDelete,
		upgrade,
		memberFailure,
		etcdFailure,
		postgresFailure,
		apiServerFailure,
	}
}

// Pattern is a family of faults.
type Pattern struct {
	Name string
	// Variants are those that its faults may have, besides none.
	Variants []string
	// AtStart tells that a fault may act before the first step.
	AtStart bool
	// Plans proposes the plans for one workload.
	Plans func(*Proposals)
	// Describe tells a fault in a sentence, with no full stop.
	Describe func(plan.Fault) string
	// Needs, if set, says what a stored fault lacks, or returns "".
	Needs func(plan.Fault) string
	// Lacks, if set, says what a config lacks for a stored fault, or returns "".
	Lacks func(plan.Fault, *config.Config) string
	// Asks, if set, says what a fault needs of the stores.
	Asks func(plan.Fault) store.Needs
	// Prepare, if set, is called before the actors start.
	Prepare func(context.Context, *trial.Stage, plan.Fault) error
	// Arm is called just before the fault's first step.
	Arm func(context.Context, *trial.Stage, plan.Fault) (trial.Armed, error)
	// Oracle, if set, says how the run is compared.
	Oracle func(plan.Fault) check.Oracle
}

// fault implements [trial.Fault].
type fault struct {
	pattern Pattern
	spec    plan.Fault
}

func (f fault) Spec() plan.Fault { return f.spec }
func (f fault) String() string   { return f.pattern.Describe(f.spec) }

func (f fault) Prepare(ctx context.Context, s *trial.Stage) error {
	if f.pattern.Prepare == nil {
		return nil
	}
	return f.pattern.Prepare(ctx, s, f.spec)
}

func (f fault) Arm(ctx context.Context, s *trial.Stage) (trial.Armed, error) {
	return f.pattern.Arm(ctx, s, f.spec)
}

// Bound is a plan with what its patterns and its generator say of it.
type Bound struct {
	Faults []trial.Fault
	Oracle check.Oracle
	Needs  store.Needs
	// Expect, if set, is asked about each round from the step From on, with the steps up to its end. It returns
	// other steps that should end in the same state, or nil if the state is not compared.
	Expect func([]plan.Step) []plan.Step
	From   int
	// BySteps tells that the plan is only a way to take its steps, and so leaves no event.
	BySteps bool
}

// Bind looks up the parts of a plan that was proposed, or that [Validate] has accepted.
func Bind(p plan.Plan) Bound {
	var b Bound
	for _, spec := range p.Faults {
		pattern := find(spec.Pattern)
		b.Faults = append(b.Faults, fault{*pattern, spec})
		if pattern.Oracle != nil {
			b.Oracle = pattern.Oracle(spec)
		}
		if pattern.Asks != nil {
			b.Needs = pattern.Asks(spec)
		}
		b.BySteps = b.BySteps || pattern.Name == foregroundDelete.Name || spec.Variant == atOnce
	}
	if p.Situation == nil {
		return b
	}
	s, generator := *p.Situation, findGenerator(p.Situation.Name)
	if generator.Oracle != nil {
		b.Oracle = generator.Oracle(s)
	}
	if generator.Expect != nil {
		b.Expect, b.From = func(steps []plan.Step) []plan.Step { return generator.Expect(s, steps) }, s.Step
	}
	b.Oracle.Round, b.BySteps = plan.RoundOf(plan.Rounds(p.Steps), s.Step), true
	return b
}

// Story tells a plan's situation and faults in plain words.
func Story(p plan.Plan) string {
	if p.IsPlain() {
		return "There is no fault."
	}
	var sentences []string
	if s := p.Situation; s != nil {
		sentences = append(sentences, findGenerator(s.Name).Describe(*s))
	}
	for _, f := range p.Faults {
		sentences = append(sentences, find(f.Pattern).Describe(f))
	}
	return strings.Join(sentences, ". ") + "."
}

// Validate finds what a stored plan lacks, or needs and the config lacks. It
// gives each name its usual spelling.
func Validate(p plan.Plan, c *config.Config) error {
	if s := p.Situation; s != nil {
		if err := validateSituation(s, p.Steps); err != nil {
			return s.Place.Errorf("%w", err)
		}
	}
	for i, f := range p.Faults {
		pattern := find(f.Pattern)
		if pattern == nil {
			return f.Place.Errorf("%w", unknown(f.Pattern, Selection{Patterns: patterns()}.Names()))
		}
		p.Faults[i].Pattern = pattern.Name
		if err := pattern.validate(f, p, c); err != nil {
			return f.Place.Errorf("%w", err)
		}
	}
	return nil
}

func (pattern Pattern) validate(f plan.Fault, p plan.Plan, c *config.Config) error {
	stores := trial.StoreNames(c)
	isActor := func(name string) bool {
		return slices.ContainsFunc(c.Actors(), func(actor config.Actor) bool { return actor.Name == name })
	}
	round := plan.RoundOf(plan.Rounds(p.Steps), f.Step)
	switch {
	case f.Variant != "" && !slices.Contains(pattern.Variants, f.Variant):
		return fmt.Errorf("%s has no variant %q; it has %q", pattern.Name, f.Variant, pattern.Variants)
	case pattern.Needs != nil && pattern.Needs(f) != "":
		return fmt.Errorf("%s needs %s", pattern.Name, pattern.Needs(f))
	case pattern.Lacks != nil && pattern.Lacks(f, c) != "":
		return fmt.Errorf("this fault needs %s in %s", pattern.Lacks(f, c), c.Place.File)
	case round == 0 && !pattern.AtStart:
		return fmt.Errorf("%s cannot act in step %d", pattern.Name, f.Step)
	case !isActor(f.ActorName()) && (f.Actor != traffic.User || f.Branch == 0), f.Other != "" && !isActor(f.Other):
		return fmt.Errorf("the fault is on a program that %s does not have: %s", c.Place.File, strings.TrimSpace(f.Actor+" "+f.Other))
	case f.Store != "" && !slices.Contains(stores, f.Store):
		return fmt.Errorf("the fault is on %s, which %s does not use", f.Store, c.Place.File)
	case f.Call != nil && !slices.Contains(stores, f.Call.Store):
		return fmt.Errorf("the fault is on %s, which %s does not use", f.Call.Store, c.Place.File)
	}
	return nil
}

func needsCall(f plan.Fault) string {
	if f.Call == nil || f.Call.Store == "" || f.Call.Verb == "" || f.Call.Occurrence < 1 {
		return "a write or a read, with a store, a verb and an occurrence from 1"
	}
	return ""
}

func needsStore(f plan.Fault) string { return unless(f.Store != "", "a store") }

func unless(has bool, need string) string {
	if has {
		return ""
	}
	return need
}

// during starts a description.
func during(f plan.Fault) string {
	if f.Step == 0 {
		return "At the start, "
	}
	return fmt.Sprintf("In step %d, ", f.Step)
}

func who(f plan.Fault) string { return traffic.Title(f.ActorName()) }

var errNoCluster = errors.New("this fault needs Kubernetes")
