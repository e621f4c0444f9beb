package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// audit is what the runs without a fault show of the user's conditions.
type audit struct{ problems, notes []string }

// auditConditions finds those that say less than they seem to, once every workload has its references.
func (j *Judge) auditConditions() audit {
	var runs []baseline.Run
	for _, w := range j.workloads {
		l := w.own.lessons[references]
		if l == nil || l.base == nil || w.replay != nil {
			return audit{}
		}
		runs = append(runs, l.base.Example)
	}
	if j.audited != nil {
		return *j.audited
	}
	j.audited = &audit{}
	found, served := j.audited, j.workloads[0].own.lessons[references].entries[0].Record.Kinds
	for _, invariant := range j.policy.Config.Invariants {
		problem, note := unserved(invariant.Always+invariant.Eventually, served), ""
		if problem == "" {
			problem, note = auditInvariant(invariant, runs)
		}
		if problem != "" {
			found.problems = append(found.problems, invariant.Place.Errorf("%q %s", invariant.Name, problem).Error())
		} else if note != "" {
			found.notes = append(found.notes, invariant.Place.Errorf("%q %s", invariant.Name, note).Error())
		}
	}
	for _, w := range j.workloads {
		for _, step := range w.whole.Steps {
			if step.Wait != nil && unserved(step.Wait.Until, served) != "" {
				found.problems = append(found.problems, step.Place.Errorf("this wait %s", unserved(step.Wait.Until, served)).Error())
			}
		}
	}
	return *found
}

func unserved(source plan.Condition, served []string) string {
	condition, _ := state.Compile(string(source)) // It compiled when it was read.
	for _, kind := range condition.Kinds() {
		if !slices.Contains(served, kind) {
			if closest := yamlfile.Closest(kind, served); closest != "" {
				return fmt.Sprintf("names the kind %s, which the cluster does not serve; did you mean %q?", kind, closest)
			}
			return fmt.Sprintf("names the kind %s, which the cluster does not serve", kind)
		}
	}
	return ""
}

// auditInvariant finds fault only with what no workload makes good.
func auditInvariant(invariant config.Invariant, runs []baseline.Run) (problem, note string) {
	var problems, notes []string
	for _, run := range runs {
		condition, err := state.Compile(config.Variables{config.Namespace: run.Setting.Namespace}.Expand(string(invariant.Always + invariant.Eventually)))
		if err != nil {
			return err.Error(), ""
		}
		seen := condition.NewAudit()
		if invariant.Always == "" {
			_, _ = seen.Holds(state.Replay(state.Setting{}, run.History.Events[:run.Settled[len(run.Settled)-1].Events]))
		} else {
			for _, now := range check.Commits(run.History) {
				_, _ = seen.Holds(now) // The checks have judged the result.
			}
			if err := seen.Err(); err != nil {
				problems = append(problems, err.Error())
			}
		}
		if kinds := condition.Kinds(); seen.IsVacuous() {
			notes = append(notes, "was only ever true of an empty list")
		} else if invariant.Always != "" && len(kinds) > 0 && !slices.ContainsFunc(kinds, seen.Saw) {
			notes = append(notes, "never met an object of the kind "+strings.Join(kinds, " or "))
		}
	}
	if len(problems) == len(runs) {
		problem = problems[0]
	}
	if len(notes) == len(runs) {
		note = notes[0]
	}
	return problem, note
}
