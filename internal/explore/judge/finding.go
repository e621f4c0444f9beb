package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/cause"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// maxSpeakers is how many plans of a finding are replayed in search of a steady one.
const maxSpeakers = 3

// Finding is the entries that have one cause. The first speaks for all, and the rest is about it.
type Finding struct {
	// ID is the same from run to run, and from shard to shard. Related are those of
	// other damage that seems to have the same cause.
	ID      string
	Related []string
	Damage
	cause.Cause
	Sites   []Site
	Entries []*Entry
	// Known is set if the config lists it.
	Known *reports.Known
	// IsConfirmed tells that its plan has been replayed, and its lines looked for.
	IsConfirmed bool
}

// Violations returns those of the first entry that are part of the finding.
func (f Finding) Violations() []invariants.Violation { return f.Entries[0].ViolationsOf(f.Damage) }

// sighting is one damage in one run.
type sighting struct {
	workload *workload
	entry    *Entry
	// found is the entry as it was before its plan was replayed or shrunk.
	found  Entry
	damage Damage
	*explanation
	id       string
	isPlaced bool

	sites       []Site
	isConfirmed bool
}

func (w *workload) sightings(e *Entry) (all []*sighting) {
	for _, d := range e.damages {
		s := &sighting{workload: w, entry: e, found: *e, damage: d, explanation: w.explain(e, d)}
		s.id, s.isPlaced = w.identify(e, d)
		all = append(all, s)
	}
	return all
}

// findings groups what the workloads' entries show, and lists any other run that breaks a binding check.
func (j *Judge) findings(entries *[]*Entry, workloads []*workload, allRan bool) []Finding {
	var all []*sighting
	for _, w := range workloads {
		for _, e := range w.entries {
			all = append(all, w.sightings(e)...)
		}
	}
	for _, s := range j.unlisted(all, workloads) {
		all, *entries = append(all, s), append(*entries, s.entry)
	}
	var findings []Finding
	for _, group := range j.group(all) {
		findings = append(findings, j.findingOf(group, allRan))
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), compareTruths(b.Entries[0].IsPlain(), a.Entries[0].IsPlain()))
	})
	return findings
}

// unlisted returns the panics, exits and broken conditions that only runs show which
// stand for no plan, such as replays.
func (j *Judge) unlisted(listed []*sighting, workloads []*workload) (more []*sighting) {
	for _, r := range j.alarms {
		record := j.ledger.Get(r.Key)
		w := workloads[slices.IndexFunc(workloads, func(w *workload) bool { return w.whole.Workload == r.Plan.Workload })]
		damages := slices.DeleteFunc(bindingDamages(r, record.Judgement), func(d Damage) bool {
			return slices.ContainsFunc(slices.Concat(listed, more), func(s *sighting) bool { return slices.Contains(damagesOf(s.entry.Judgement), d) })
		})
		if len(damages) == 0 || w.own.best() == nil {
			continue
		}
		id := fmt.Sprintf("%s/%s+%s/%d", r.Plan.Workload, r.Plan.Patterns(), ledger.Replay, record.Number)
		e := entryOf(&pattern.Candidate{Plan: r.Plan, ID: id, Order: 2_000_000 + record.Number}, record)
		e.damages, e.base, e.Reproduced = damages[:1], r.Base, reports.Reproduced{Runs: 1, Hits: 1}
		more = append(more, w.sightings(e)...)
	}
	return more
}

// group puts together the sightings of one id, and then the groups that show one cause.
func (j *Judge) group(all []*sighting) (groups [][]*sighting) {
	var ids []string
	for _, s := range all {
		if !slices.Contains(ids, s.id) {
			ids = append(ids, s.id)
		}
	}
	at := map[string]int{}
	for _, s := range all {
		s.id = findingid.Place(s.id, ids)
		if _, known := at[s.id]; !known {
			at[s.id], groups = len(groups), append(groups, nil)
		}
		groups[at[s.id]] = append(groups[at[s.id]], s)
	}
	for late := len(groups) - 1; late > 0; late-- {
		early := slices.IndexFunc(groups[:late], func(group []*sighting) bool { return j.shareCause(group, groups[late]) })
		if early >= 0 {
			groups[early] = append(groups[early], groups[late]...)
			groups = slices.Delete(groups, late, late+1)
		}
	}
	return groups
}

// shareCause reports whether two groups spoil the same things, and differ only in which comes first. That needs
// one fault that is tied to no one call or object, and so may meet the same bug in two places. If each group
// has a narrower fault too, the places are told apart. What the user has accepted stays apart from what is new.
func (j *Judge) shareCause(a, b []*sighting) bool {
	isNarrow := func(s *sighting) bool {
		return s.isBlamed && len(s.entry.Plan.Faults) == 1 && (s.entry.Plan.Faults[0].Call != nil || s.entry.Plan.Faults[0].Object != nil)
	}
	isBroad := func(s *sighting) bool {
		return s.isBlamed && len(s.Damaged) > 0 && len(s.entry.Plan.Faults) == 1 && !isNarrow(s) &&
			!pattern.Bind(s.entry.Plan).BySteps && j.known(s.id, s.damage.Level) == nil
	}
	isSameFault := func(x, y plan.Fault) bool { return x.Pattern == y.Pattern && x.Store == y.Store }
	if slices.ContainsFunc(a, isNarrow) && slices.ContainsFunc(b, isNarrow) {
		return false
	}
	return slices.ContainsFunc(a, func(x *sighting) bool {
		return isBroad(x) && slices.ContainsFunc(b, func(y *sighting) bool {
			return isBroad(y) && x.damage.Level == y.damage.Level && isSameFault(x.entry.Plan.Faults[0], y.entry.Plan.Faults[0]) &&
				(slices.Contains(x.Damaged[1:], y.Damaged[0]) || slices.Contains(y.Damaged[1:], x.Damaged[0])) && x.Damaged[0] != y.Damaged[0]
		})
	})
}

func (j *Judge) known(id string, level history.Level) *reports.Known {
	for _, k := range j.policy.Config.Known {
		if k.Covers(id, level) {
			return &reports.Known{ID: k.ID, Reason: k.Reason}
		}
	}
	return nil
}

// findingOf has the first sighting of a group confirmed and, once all plans have run, the best.
func (j *Judge) findingOf(group []*sighting, allRan bool) Finding {
	byTime := func(a, b *sighting) int {
		return cmp.Or(compareNeed(a, b), a.found.Record.Number-b.found.Record.Number)
	}
	byMerit := func(a, b *sighting) int { return cmp.Or(compareNeed(a, b), compareMerit(a, b), byTime(a, b)) }
	first, best := slices.SortedStableFunc(slices.Values(group), byTime), slices.SortedStableFunc(slices.Values(group), byMerit)
	if confirmOne(first, allRan); allRan {
		confirmOne(best, allRan)
	}
	speaker := slices.MinFunc(best, func(a, b *sighting) int {
		return cmp.Or(compareNeed(a, b), compareTruths(b.isConfirmed, a.isConfirmed), b.entry.Reproduced.Hits-a.entry.Reproduced.Hits)
	})
	f := Finding{
		ID: speaker.id, Damage: speaker.damage, Cause: speaker.Cause, Sites: speaker.sites, Entries: []*Entry{speaker.entry},
		Known: j.known(speaker.id, speaker.damage.Level), IsConfirmed: speaker.isConfirmed,
	}
	for _, s := range group {
		if s.id != f.ID && !slices.Contains(f.Related, s.id) {
			f.Related = append(f.Related, s.id)
		}
		for _, e := range s.withHeirs() {
			if !slices.Contains(f.Entries, e) {
				f.Entries = append(f.Entries, e)
			}
		}
	}
	return f
}

// withHeirs returns the sighting's entry and, if that has no fault, the plans that only show the same.
func (s *sighting) withHeirs() []*Entry {
	entries := []*Entry{s.entry}
	if !s.entry.IsPlain() {
		return entries
	}
	for _, e := range s.workload.entries {
		isHeir := slices.Contains(damagesOf(e.Judgement), s.damage) && !slices.ContainsFunc(e.damages, Damage.isError)
		if isHeir && !e.IsPlain() {
			entries = append(entries, e)
		}
	}
	return entries
}

// compareNeed puts errors first, and then what shows in a run that has no fault.
func compareNeed(a, b *sighting) int {
	return cmp.Or(cmp.Compare(a.damage.Level, b.damage.Level), compareTruths(b.entry.IsPlain(), a.entry.IsPlain()))
}

// compareMerit puts the gravest damage first, and then the narrowest fault.
func compareMerit(a, b *sighting) int {
	return cmp.Or(cmp.Compare(b.Gravity, a.Gravity), breadth(a.entry.Plan)-breadth(b.entry.Plan))
}

// breadth is least for a fault on one call, and most for one on a whole link or program.
func breadth(p plan.Plan) (sum int) {
	for _, f := range p.Faults {
		switch sum += 3; {
		case f.Call != nil && f.Variant == "":
			sum -= 2
		case f.Call != nil || f.Object != nil || f.Kind != "":
			sum--
		}
	}
	return sum + 3*len(p.Faults)
}

func compareTruths(a, b bool) int {
	number := map[bool]int{true: 1}
	return number[a] - number[b]
}

// confirmOne replays the first of the sightings, and the next ones only if that is not steady.
// To shrink a warning's plan is worth less than a further plan, and so waits until all have run.
func confirmOne(sightings []*sighting, allRan bool) {
	for _, s := range sightings[:min(len(sightings), maxSpeakers)] {
		if s.confirm(allRan || s.damage.isError()); !s.isConfirmed || s.entry.Reproduced.Hits == s.entry.Reproduced.Runs || s.entry.IsPlain() {
			return
		}
	}
}

// confirm looks for the sighting's lines. It has its plan replayed, and shrunk if it is told to, unless the
// run is one of several that are alike, or is itself a replay.
func (s *sighting) confirm(shrinks bool) {
	if s.isConfirmed {
		return
	}
	w, e := s.workload, s.entry
	var isLocated bool
	s.sites, isLocated = w.sites(&s.found, w.explain(&s.found, s.damage))
	if s.isConfirmed = isLocated && s.isPlaced; s.found.Reproduced.Runs > 0 {
		return
	}
	s.isConfirmed = w.confirmationOf(&s.found, s.explanation).pin(e, shrinks) && s.isConfirmed
	if e.Record != s.found.Record { // The story must be that of the history that is kept.
		s.explanation = w.explain(e, s.damage)
	}
}
