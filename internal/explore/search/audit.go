package search

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// uncompared tells what the comparisons leave out, besides Kubernetes' own bookkeeping.
func (s *Search) uncompared(workloads []*workload) (lines []string) {
	var masked, ignored, off []string
	for _, w := range workloads {
		if w.base == nil {
			continue
		}
		for _, name := range w.base.Reference.Masks.Names {
			masked = append(masked, "the name of "+name.String())
		}
		for _, field := range w.base.Reference.Masks.Fields {
			masked = append(masked, field.Path+" of "+field.String())
		}
	}
	for _, rule := range s.config.IgnoreRules() {
		ignored = append(ignored, rule.String())
	}
	for _, name := range slices.Sorted(maps.Keys(s.config.Checks)) {
		if s.config.Checks[name] == check.Off {
			off = append(off, name)
		}
	}
	slices.Sort(masked)
	for _, list := range []struct {
		title string
		items []string
	}{{"masked, since it varies between runs", slices.Compact(masked)}, {"ignored by the config", ignored}, {"checks that are off", off}} {
		const most = 20
		if len(list.items) > most {
			list.items = append(list.items[:most], fmt.Sprintf("and %d more, which each plan's history lists", len(list.items)-most))
		}
		if len(list.items) > 0 {
			lines = append(lines, list.title+": "+strings.Join(list.items, "; "))
		}
	}
	return lines
}

// permissions tells how much the runs used of what each service account is granted.
func (s *Search) permissions() (lines []string) {
	clients := map[string][]string{}
	for _, actor := range s.config.Actors() {
		user := s.config.Accounts[actor.Name].User()
		clients[user] = append(clients[user], actor.Clients()...)
	}
	for _, actor := range slices.Sorted(maps.Keys(s.config.Accounts)) {
		account := s.config.Accounts[actor]
		lines = append(lines, s.runner.Usage.Coverage(account, clients[account.User()])...)
	}
	return slices.Compact(lines)
}

// audit reports what makes a pass mean less than it seems to, as the runs without a fault show.
func (s *Search) audit(workloads []*workload, report *Report) {
	if slices.ContainsFunc(workloads, func(w *workload) bool { return w.base == nil }) {
		return
	}
	report.Coverage = append(report.Coverage, s.permissions()...)
	const idle = "the operator wrote nothing in any step; check the steps, and the operator's log"
	for _, w := range workloads {
		if !slices.ContainsFunc(workloads, func(w *workload) bool { return w.base.Wrote() }) {
			report.Problems = append(report.Problems, idle)
			break
		} else if !w.base.Wrote() {
			report.Notes = append(report.Notes, w.whole.Workload+": "+idle)
		}
	}
	served := workloads[0].reference.Kinds
	for _, invariant := range s.config.Invariants {
		source := invariant.Always + invariant.Eventually
		if problem := unserved(source, served); problem != "" {
			report.Problems = append(report.Problems, invariant.Place.Errorf("%q %s", invariant.Name, problem).Error())
		} else if problem, note := auditInvariant(invariant, workloads); problem != "" {
			report.Problems = append(report.Problems, invariant.Place.Errorf("%q %s", invariant.Name, problem).Error())
		} else if note != "" {
			report.Notes = append(report.Notes, invariant.Place.Errorf("%q %s", invariant.Name, note).Error())
		}
	}
	for _, w := range workloads {
		for _, step := range w.whole.Steps {
			if step.Wait != nil && unserved(step.Wait.Until, served) != "" {
				report.Problems = append(report.Problems, step.Place.Errorf("this wait %s", unserved(step.Wait.Until, served)).Error())
			}
		}
	}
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
func auditInvariant(invariant config.Invariant, workloads []*workload) (problem, note string) {
	var problems, notes []string
	for _, w := range workloads {
		run := w.reference.Run
		condition, err := state.Compile(config.Variables{config.Namespace: run.Setting.Namespace}.Expand(string(invariant.Always + invariant.Eventually)))
		if err != nil {
			return err.Error(), ""
		}
		audit := condition.NewAudit()
		if invariant.Always == "" {
			_, _ = audit.Holds(state.Replay(state.Setting{}, run.History.Events[:run.Settled[len(run.Settled)-1].Events]))
		} else {
			for _, now := range check.Commits(run.History) {
				_, _ = audit.Holds(now) // The checks have judged the result.
			}
			if err := audit.Err(); err != nil {
				problems = append(problems, err.Error())
			}
		}
		if kinds := condition.Kinds(); audit.IsVacuous() {
			notes = append(notes, "was only ever true of an empty list")
		} else if invariant.Always != "" && len(kinds) > 0 && !slices.ContainsFunc(kinds, audit.Saw) {
			notes = append(notes, "never met an object of the kind "+strings.Join(kinds, " or "))
		}
	}
	if len(problems) == len(workloads) {
		problem = problems[0]
	}
	if len(notes) == len(workloads) {
		note = notes[0]
	}
	return problem, note
}
