package judge

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/reports"
)

// Coverage tells what the runs that were judged have shown, and what no comparison
// looks at, as of the latest call of [Judge.Judge].
func (j *Judge) Coverage() reports.Coverage {
	workloads := j.current
	c := reports.Coverage{Pruned: map[string]int{}}
	if j.isAnyMade && j.policy.Replays == nil { // A failed start or a replay leaves nearly everything unused.
		c.Accounts, c.ErrorPaths = j.accounts(), j.errorPaths()
	}
	isIdleAlone := slices.ContainsFunc(workloads, func(w *workload) bool { return !w.isIdle() })
	for _, w := range workloads {
		for reason, n := range w.pruned {
			c.Pruned[reason] += n
		}
		notes := w.notes
		if l := w.own.best(); l != nil && l.base != nil {
			notes = slices.Concat(l.base.Doubts(), notes)
			for _, name := range l.base.Reference.Masks.Names {
				c.Masked = append(c.Masked, "the name of "+name.String())
			}
			for _, field := range l.base.Reference.Masks.Fields {
				c.Masked = append(c.Masked, field.Path+" of "+field.String())
			}
		}
		if w.isIdle() && isIdleAlone && w.replay == nil {
			notes = append(notes, idle)
		}
		if n := w.sampled(); n > 0 {
			notes = append(notes, shorten.Count(n, "plan")+" ran on a sample of the objects that differ only in name")
		}
		for _, note := range notes {
			c.Notes = append(c.Notes, w.whole.Workload+": "+note)
		}
		w.countPlans(&c)
	}
	slices.Sort(c.Masked)
	c.Masked, c.Notes = slices.Compact(c.Masked), append(c.Notes, j.auditConditions().notes...)
	config := j.policy.Config
	for _, rule := range config.IgnoreRules() {
		c.Ignored = append(c.Ignored, rule.String())
	}
	for _, name := range slices.Sorted(maps.Keys(config.Checks)) {
		if config.Checks[name] == check.Off {
			c.ChecksOff = append(c.ChecksOff, name)
		}
	}
	return c
}

func (w *workload) sampled() (plans int) {
	for _, e := range w.entries {
		if e.IsSampled && e.IsJudged() {
			plans++
		}
	}
	return plans
}

func (w *workload) countPlans(c *reports.Coverage) {
	for _, e := range w.entries {
		if e.IsPlain() {
			continue
		}
		share := &c.OneFault
		switch {
		case e.IsOnGenerated():
			share = &c.OnGenerated
		case e.Situation != nil:
			share = &c.Generated
		case len(e.Plan.Faults) > 1:
			share = &c.TwoFaults
		}
		if share.Proposed++; e.IsJudged() {
			share.Judged++
		}
		if e.Edit == nil {
			continue
		}
		varied := reports.Varied{Workload: e.Workload, Object: e.Edit.Object.String(), Fields: e.Edit.Fields}
		if e.IsJudged() {
			varied.Edits, varied.Covered = 1, []string{e.Edit.Field}
		}
		c.AddVaried(varied)
	}
}

// errorPaths tells which of the operator's no run has entered, if it counts that.
func (j *Judge) errorPaths() []reports.ErrorPaths {
	program := j.policy.Config.Operator.Covered
	if program == nil || len(j.news.reached) == 0 {
		return nil
	}
	paths := reports.ErrorPaths{Program: program.Package, Unreached: []reports.ErrorPath{}}
	for i, spot := range program.Spots {
		if !spot.IsErrorPath {
			continue
		}
		if paths.Total++; !j.news.reached.Has(i) {
			file := pathBelow(spot.File, filepath.Dir(j.policy.Config.Path), program.Module)
			paths.Unreached = append(paths.Unreached, reports.ErrorPath{File: file, Line: spot.Line, Function: spot.Function})
		}
	}
	if paths.Total == 0 {
		return nil
	}
	return []reports.ErrorPaths{paths}
}

// pathBelow returns a file's path from a folder if it lies in that, and else from the other.
func pathBelow(file, dir, other string) string {
	relative, err := filepath.Rel(dir, file)
	if err != nil || !filepath.IsLocal(relative) {
		relative, _ = filepath.Rel(other, file) // Both are absolute.
	}
	return filepath.ToSlash(relative)
}

// accounts tells how much the runs used of what each service account is granted.
func (j *Judge) accounts() (accounts []reports.Account) {
	config, clients := j.policy.Config, map[string][]string{}
	for _, actor := range config.Actors() {
		user := config.Accounts[actor.Name].User()
		clients[user] = append(clients[user], actor.Clients()...)
	}
	stored := func(permissions []access.Permission) (all []reports.Permission) {
		for _, p := range permissions {
			all = append(all, reports.Permission{Verb: p.Verb, Resource: p.String()})
		}
		slices.SortFunc(all, func(a, b reports.Permission) int {
			return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Verb, b.Verb))
		})
		return slices.Compact(all)
	}
	for _, actor := range slices.Sorted(maps.Keys(config.Accounts)) {
		account := config.Accounts[actor]
		if !slices.ContainsFunc(accounts, func(a reports.Account) bool { return a.Name == account.Name }) {
			unused, local := j.usage.Coverage(account, clients[account.User()])
			accounts = append(accounts, reports.Account{Name: account.Name, Unused: stored(unused), Local: stored(local)})
		}
	}
	return accounts
}
