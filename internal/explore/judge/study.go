package judge

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
)

const (
	// enoughRuns of a workload without a fault must lack a difference. An even chance
	// between two outcomes then goes unseen once in 2,048 times.
	enoughRuns = 12
	// A run with real pods may take minutes. Such a chance then goes unseen once in 32 times.
	enoughWithRealPods = 6
	// Other steps start from the workload's masks, and so need fewer references and witnesses.
	otherReferences, otherWitnesses = 2, 4
)

// depth is how many of a study's runs are heard.
type depth int

const (
	references depth = iota
	// withPatient adds the witness that waits a whole deadline.
	withPatient
	withWitnesses
)

// study is the runs of one list of steps without a fault.
type study struct {
	workload *workload
	plan     plan.Plan
	// requests has those that each depth adds.
	requests [withWitnesses + 1][]*ledger.Request
	lessons  [withWitnesses + 1]*lesson
}

// lesson is what the runs of a study teach, to some depth.
type lesson struct {
	// base is nil unless each reference took all the steps, and is sound.
	base      *baseline.Baseline
	exclusive bool
	// entries has one for each run, and runs those that are in the baseline.
	entries []*Entry
	runs    map[*Entry]baseline.Run
	// disagrees tells that the runs differ in what exists, or in what has failed.
	disagrees bool
	// isHasty tells that they were not given the time that the programs take.
	isHasty bool
}

// newStudy lays out its runs like the given one.
func (w *workload) newStudy(like ledger.Request, isOwn bool) *study {
	s, orders := &study{workload: w, plan: like.Plan}, plan.Orders(like.Plan.Steps)
	each, witnesses := otherReferences, otherWitnesses
	if isOwn {
		each, witnesses = w.config().References, enoughRuns-1-w.config().References
	}
	if w.config().HasRealPods() {
		witnesses = min(witnesses, enoughWithRealPods-1-each)
	}
	like.Pace, like.AtHome = w.pace, isOwn
	add := func(d depth, why ledger.Purpose, skew, order int) {
		r := like
		r.N = len(slices.Concat(s.requests[:]...)) + 1
		r.Why, r.ID, r.Skew, r.Order = why, fmt.Sprintf("%s/%s/%d", like.Plan.Workload, plan.Reference, r.N), skew, order
		r.Probes = like.Probes && why == ledger.Reference
		s.requests[d] = append(s.requests[d], w.j.keyed(r))
	}
	for i := range each * orders {
		add(references, ledger.Reference, i%each, i/each)
	}
	if isOwn && w.pace != w.pace.Patient() && !w.isPatient {
		add(withPatient, ledger.Patient, 0, 0)
	}
	for i := range max(0, witnesses) {
		add(withWitnesses, ledger.Witness, 0, i%orders)
	}
	return s
}

func (s *study) isOwn() bool { return s == s.workload.own }

// best returns the deepest lesson that there is, or nil, and asks for no run.
func (s *study) best() (deepest *lesson) {
	for d := range s.lessons {
		if s.lessons[d] == nil && slices.ContainsFunc(s.requests[d], func(r *ledger.Request) bool { return s.workload.j.have(r) == nil }) {
			break
		}
		if deepest = s.learn(depth(d), ledger.InTurn); deepest == nil {
			break
		}
	}
	return deepest
}

// learn returns the lesson of a depth, or nil while runs are lacking.
func (s *study) learn(d depth, turn ledger.Turn) *lesson {
	if s.lessons[d] != nil {
		return s.lessons[d]
	}
	var before *lesson
	if d > references {
		before = s.learn(d-1, turn)
	}
	switch first := s.lessons[references]; {
	case d > references && first != nil && first.base == nil:
		s.lessons[d] = first
		return first
	case d == withWitnesses && first == nil:
		return nil
	}
	s.prepare(d)
	records, all := s.workload.j.needAll(s.requests[d], turn)
	if !all || d > references && before == nil {
		return nil
	}
	if len(records) == 0 && !s.isOwn() {
		s.lessons[d] = before
	} else {
		s.lessons[d] = s.draw(d, before, records)
	}
	return s.lessons[d]
}

// prepare tells the requests of a depth what earlier runs have shown.
func (s *study) prepare(d depth) {
	known := s.workload.own.lessons[references]
	if d == withWitnesses {
		known = s.lessons[references]
	}
	for _, r := range s.requests[d] {
		if r.Exclusive = known != nil && known.exclusive; d == withWitnesses && !known.disagrees {
			r.Base = known.base // Of states that disagree, one may only be on its way to the other.
		}
	}
}

// draw adds the records of one depth to the lesson before.
func (s *study) draw(d depth, before *lesson, records []*ledger.Record) *lesson {
	l := &lesson{runs: map[*Entry]baseline.Run{}}
	if before != nil {
		l.exclusive = before.exclusive
		for _, e := range before.entries {
			again := entryOf(e.Candidate, e.Record)
			if run, counts := before.runs[e]; counts {
				l.runs[again] = run
			}
			l.entries = append(l.entries, again)
		}
	}
	var further []baseline.Run
	for i, record := range records {
		e := entryOf(&pattern.Candidate{Plan: s.plan, ID: s.requests[d][i].ID, Order: -1}, record)
		l.entries, l.exclusive = append(l.entries, e), l.exclusive || record.Exclusive
		if !s.isSound(d, record) {
			continue
		}
		if run, ok := s.workload.j.runOf(record); ok {
			l.runs[e], further = run, append(further, run)
		}
	}
	switch {
	case d == references && len(further) == len(records):
		l.base = baseline.Learn(s.plan.Steps, further, s.masks(references))
	case d > references:
		l.base = before.base.Witnessed(further, s.masks(d))
	}
	if l.base != nil {
		s.compareRuns(l, d, further)
	}
	return l
}

// isSound reports whether a run took all its steps, and has no error but those that the
// workload's references have too. Whether those are to be borne is for the user to say.
func (s *study) isSound(d depth, record *ledger.Record) bool {
	if record.Ended != ledger.Finished || !entryOf(&pattern.Candidate{}, record).IsJudged() {
		return false
	}
	if s.isOwn() && d == references {
		return true
	}
	return !slices.ContainsFunc(without(damagesOf(record.Judgement), s.workload.own.lessons[references].damages()), Damage.isError)
}

// masks returns those from which a depth starts.
func (s *study) masks(d depth) state.Masks {
	if s.isOwn() {
		return state.NewMasks(s.workload.config().IgnoreRules())
	}
	return s.workload.own.lessons[d].base.Reference.Masks
}

// damages returns all that its runs show.
func (l *lesson) damages() (all []Damage) {
	for _, e := range l.entries {
		all = append(all, without(damagesOf(e.Judgement), all)...)
	}
	return all
}

// obstacle returns the run that has the most to tell of why there is no baseline.
func (l *lesson) obstacle() *Entry {
	weight := func(e *Entry) int {
		_, isSound := l.runs[e]
		switch {
		case isSound:
			return 0
		case len(e.Violations) > 0:
			return 3
		case e.Ended == ledger.Failed:
			return 2
		}
		return 1
	}
	return slices.MaxFunc(l.entries, func(a, b *Entry) int { return weight(a) - weight(b) })
}
