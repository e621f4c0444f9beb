package judge

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/reports"
)

// workload is the search of one list of steps, at one pace.
type workload struct {
	j        *Judge
	whole    plan.Plan
	pace     settle.Times
	patterns pattern.Selection
	// replay, if set, is the one plan to run, for as long as it applies.
	replay *candidate

	// own studies its steps, and studies any others.
	own     *study
	studies map[studyKey]*study
	// patient is the same workload at the pace of a program that acts on a timer.
	patient       *workload
	isPatient     bool
	stalls        map[*ledger.Record][]string
	causes        map[causeKey]*explanation
	confirmations map[*ledger.Record]*confirmation
	anticipated   map[*ledger.Record][]*ledger.Request
	// foreseen has the keys of the runs whose doubts have been followed.
	foreseen []string

	proposed   *pattern.Proposals
	candidates []*candidate

	standing
}

// standing is what the judge has made of a workload in its latest call.
type standing struct {
	entries []*Entry
	slots   []*slot
	// suspects are the entries that some plans will have, unless a witness clears them.
	suspects []*Entry
	// unfaulted are the damages that its own steps show without any fault.
	unfaulted []Damage
	// tried has the likenesses of its plans, and plans counts this shard's with one fault.
	tried map[string]bool
	plans int
	// isOpen tells that its plans may run. If they may not, obstacle may say why.
	isOpen   bool
	obstacle *reports.Problem
	pruned   map[string]int
	notes    []string
}

func (j *Judge) newWorkload(whole plan.Plan, pace settle.Times) *workload {
	w := &workload{j: j, whole: whole, pace: pace, patterns: j.policy.Patterns, isPatient: pace != j.policy.Config.Settle}
	w.own = w.newStudy(ledger.Request{Plan: whole, Probes: true}, true)
	return w
}

// replayOf returns the workload of a plan that a user has kept.
func (j *Judge) replayOf(p plan.Plan) *workload {
	whole := p.Plain()
	if bound := pattern.Bind(p); bound.Expect != nil {
		whole.Steps, whole.Partial = p.Steps[:bound.From-1], true
	}
	w := j.newWorkload(whole, j.policy.Config.Settle)
	w.setReplay(p)
	return w
}

func (w *workload) setReplay(p plan.Plan) {
	w.replay = &candidate{Candidate: pattern.Candidate{Plan: p, ID: p.Workload + "/" + p.Patterns() + "/1"}, workload: w}
	w.patterns = pattern.All().Only(strings.Split(p.Patterns(), "+")...)
}

func (w *workload) config() *config.Config { return w.j.policy.Config }

// atItsPace returns the workload itself, or its patient twin if its runs were too quick.
func (w *workload) atItsPace() *workload {
	if l := w.own.best(); l == nil || !l.isHasty {
		return w
	}
	if w.patient == nil {
		pace := w.pace.Patient()
		if pace.Lenient { // What comes only just within the deadline must not be late by chance.
			pace = pace.WithDeadline(2 * pace.Deadline)
		}
		w.patient = w.j.newWorkload(w.whole, pace)
		if w.replay != nil {
			w.patient.setReplay(w.replay.Plan)
		}
	}
	return w.patient
}

// judge works out its standing. earlier are the workloads whose plans go ahead of equal ones,
// and turn is that of the runs which it needs before it has any plan.
func (w *workload) judge(earlier []*workload, mayPropose bool, turn ledger.Turn) {
	w.standing = standing{tried: map[string]bool{}, pruned: map[string]int{}}
	if w.replay == nil { // A replay that holds needs no witness.
		w.own.learn(withPatient, turn)
		w.screenEdits(turn)
	}
	if w.own.learn(references, turn) == nil {
		return
	}
	if w.own.best().disagrees {
		w.own.learn(withWitnesses, ledger.Always)
	}
	l := w.own.best()
	w.unfaulted = l.damages()
	w.listRuns(l, nil, nil)
	if w.isOpen = l.base != nil && w.isSound(); !w.isOpen {
		return
	}
	switch {
	case w.replay != nil && (w.replay.IsPlain() || w.judgeReplay()):
	case w.replay != nil:
		w.judgePlans(nil)
	case mayPropose:
		w.judgePlans(earlier)
	}
	w.anticipate()
	slices.SortStableFunc(w.entries, func(a, b *Entry) int { return a.Order - b.Order })
}

// listRuns lists one run of a lesson for each damage that is not known, and any that
// could not be made. name, if set, gives each the id that it is listed under.
func (w *workload) listRuns(l *lesson, known []Damage, name func(*Entry)) {
	listed := false
	for _, run := range l.entries {
		damages := leading(without(damagesOf(run.Judgement), known))
		isBroken := name == nil && !listed && !run.IsJudged() && run.Ended != ledger.Cut
		if len(damages) == 0 && !isBroken {
			continue
		}
		e := *run
		e.damages, e.Reproduced.Runs = damages, len(l.entries)
		for _, other := range l.entries {
			if len(without(damages, damagesOf(other.Judgement))) == 0 {
				e.Reproduced.Hits++
			}
		}
		if e.Reproduced.Hits < e.Reproduced.Runs {
			e.Random = "Nothing was held, so it comes down to the programs' own timing."
		}
		if name != nil {
			name(&e)
		}
		w.entries, known, listed = append(w.entries, &e), slices.Concat(known, damagesOf(e.Judgement)), true
	}
	if name == nil && !listed && w.replay != nil && w.replay.IsPlain() {
		w.entries = append(w.entries, new(*l.entries[0]))
	}
}

// listOthers lists the runs of other steps without a fault that show something of their
// own. Each is named after the first plan that needs it.
func (w *workload) listOthers(needer *candidate, lessons []*lesson) {
	for _, l := range lessons {
		if len(without(l.damages(), w.unfaulted)) == 0 {
			continue
		}
		w.listRuns(l, w.listedWithoutFault(), func(e *Entry) {
			id := fmt.Sprintf("%s/%s+%s/%s", needer.Workload, needer.Patterns(), plan.Reference, path.Base(needer.ID))
			for slices.ContainsFunc(w.entries, func(other *Entry) bool { return other.ID == id }) {
				id += "00"
			}
			e.Candidate = &pattern.Candidate{Plan: e.Plan, ID: id, Order: needer.Order}
		})
	}
}

func (w *workload) listedWithoutFault() []Damage {
	all := slices.Clone(w.unfaulted)
	for _, e := range w.entries {
		if e.IsPlain() {
			all = append(all, damagesOf(e.Judgement)...)
		}
	}
	return all
}

// judgeReplay reports false if the plan's trigger is gone, as after a fix.
func (w *workload) judgeReplay() (applies bool) {
	e := w.replay.judge()
	e.Reproduced = reports.Reproduced{Runs: 1, Hits: 1}
	isGone := !e.IsJudged() && (e.Ended == ledger.Unfired || e.Ended == ledger.Inapplicable || e.Ended == ledger.Refused) && len(w.whole.Steps) == len(e.Steps)
	if !isGone {
		w.entries, w.plans = append(w.entries, e), 1
		return true
	}
	if w.own.learn(withPatient, ledger.Always) == nil { // The write may only come late.
		w.entries = append(w.entries, pending(e.Candidate))
		return true
	}
	w.notes = append(w.notes, fmt.Sprintf("the plan no longer applies (%s), so every %s plan of its steps was tried", e.Reason, e.Patterns()))
	return false
}

// screenEdits returns what the API server says of the edits of each vary step, and reports whether that is known yet.
func (w *workload) screenEdits(turn ledger.Turn) (accepted map[int][]bool, isKnown bool) {
	accepted, isKnown = map[int][]bool{}, true
	for i, step := range w.whole.Steps {
		if step.Vary == nil || !w.patterns.Varies() {
			continue
		}
		steps := plan.Plan{Workload: w.whole.Workload, Steps: w.whole.Steps[:i+1]}
		request := w.j.keyed(ledger.Request{Why: ledger.Screen, Plan: steps, Pace: w.pace, ID: w.whole.Workload + "/vary/screen"})
		if record := w.j.need(request, turn); record != nil {
			accepted[i+1] = record.Accepted
		} else {
			isKnown = false
		}
	}
	return accepted, isKnown
}

// judgePlans takes those with one fault or situation, and then the further ones that their runs suggest.
func (w *workload) judgePlans(earlier []*workload) {
	if w.proposed == nil {
		accepted, isKnown := w.screenEdits(ledger.Always)
		if !isKnown {
			return
		}
		w.proposed = &pattern.Proposals{Config: w.config(), Whole: w.whole, Base: w.own.lessons[references].base, Accepted: accepted}
		w.proposed.Propose(w.patterns)
		w.candidates = w.candidatesOf(w.proposed.Candidates, true)
	}
	maps.Copy(w.pruned, w.proposed.Pruned)
	var pairs []*candidate
	allRan := true
	for _, c := range w.candidates {
		if w.admits(c, earlier) {
			e := w.take(c)
			w.plans, pairs = w.plans+1, append(pairs, c.followUps(e)...)
			allRan = allRan && !e.IsPending()
		}
	}
	for _, c := range pairs {
		switch {
		case !w.admits(c, earlier):
		case allRan, c.worth.tier == failedBefore: // Which of two equal pairs runs must not depend on which came to light first.
			w.take(c)
		default:
			w.entries = append(w.entries, pending(&c.Candidate))
		}
	}
}

// candidatesOf has shards share the plans out, if shared is set.
func (w *workload) candidatesOf(proposed []pattern.Candidate, shared bool) (all []*candidate) {
	policy, sorts := w.j.policy, map[string]int{}
	for _, p := range proposed {
		isOurs := !shared || shardOf(p.Plan, policy.Shards) == max(policy.Shard, 1)
		c := &candidate{Candidate: p, workload: w, likeness: p.Likeness, isOurs: isOurs, sample: w.sampleOf(p)}
		if !p.IsOnGenerated() {
			c.likeness = likeness(p.Plan, w.own.lessons[references].base)
		}
		c.worth = w.worthOf(c)
		c.nth = sorts[c.worth.sort]
		sorts[c.worth.sort]++
		all = append(all, c)
	}
	return all
}

// admits reports whether a plan is new, and this shard's.
func (w *workload) admits(c *candidate, earlier []*workload) bool {
	if w.tried[c.likeness] || slices.ContainsFunc(earlier, func(other *workload) bool { return other.tried[c.likeness] }) {
		w.pruned["another plan has the same state and fault"]++
		return false
	}
	w.tried[c.likeness] = true
	return c.isOurs
}

func (w *workload) progress() Progress {
	p := Progress{Name: w.whole.Workload, References: len(w.own.requests[references]), Plans: -1}
	if w.proposed != nil {
		p.Plans = w.plans
	}
	switch {
	case w.obstacle != nil:
		p.Notice = w.obstacle.Summary
	case w.isPatient:
		p.Notice = fmt.Sprintf("%s: the operator acts on a timer, so it is explored with settle.patience: %s; set that to save the time", p.Name, w.pace.Patience)
	}
	return p
}
