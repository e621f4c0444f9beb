package cause

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/invariants"
)

// act is what an actor did to cause a difference.
type act string

const (
	created act = "created"
	deleted act = "deleted"
	changed act = "changed"
	omitted act = "omitted"
)

// maxDifferences bounds those that a finding lists.
const maxDifferences = 100

// traced is a difference with its origin.
type traced struct {
	state.Difference
	act act
	// write is the run's, or the reference's if it was omitted. Its Call is nil if no actor's is known.
	write history.Operation
	// last is the item's last change in the run, or nil.
	last *history.Event
	// rank is lower for a difference that began earlier.
	rank int
}

// comparison is a run and its reference, up to the moment at which they differ.
type comparison struct {
	ours, theirs         *trail
	ourLives, theirLives map[state.Identity][]version
	// since is where the first fault's round began.
	since int
	// byEdits tells that the reference took another way, so that only what is lacking in the end says anything.
	byEdits bool
}

func (c *Cause) compare(p plan.Plan, whole *trail, found *check.Violation, checkName string, base *baseline.Baseline) {
	c.At = found.At
	round := slices.Index(whole.Settled, found.At)
	if round < 0 || round >= len(base.Rounds) || base.Source(round) == nil {
		return
	}
	source := base.Source(round)
	end, example := len(source.Rounds)-1, source.Example
	example.Masks = base.Reference.Masks // It ran before anyone knew which names vary.
	x := comparison{
		ours: newTrail(whole.Run, p.Steps, found.At.Events), theirs: newTrail(example, source.Steps, example.Settled[end].Events),
		byEdits: p.Situation != nil && checkName != check.MatchesReference{}.Name() || checkName == check.MatchesFreshInstall{}.Name(),
	}
	x.ourLives, x.theirLives = x.ours.lives(base.Reference.Masks), x.theirs.lives(base.Reference.Masks)
	first := round
	if p.Situation != nil {
		first = min(first, plan.RoundOf(whole.rounds, p.Situation.Step))
	}
	for _, f := range p.Faults {
		first = min(first, plan.RoundOf(whole.rounds, f.Step))
	}
	x.since = whole.Settled[first].Began
	theirFirst := first
	if x.byEdits || end != round {
		theirFirst = min(1, end)
	}
	rows := x.align(example.Settled[theirFirst].Began)

	var all []traced
	for _, d := range found.Differences {
		t := x.trace(d)
		t.rank = rankOf(t, rows)
		all = append(all, t)
	}
	// Of the fields that one write spoils, one with a wrong value says more than one with none.
	slices.SortStableFunc(all, func(a, b traced) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.blankness(), b.blankness()))
	})
	root := all[0]
	for _, t := range all {
		c.Damaged = append(c.Damaged, t.Store+" "+t.Group+" "+t.Kind+anonymous(" "+t.Name, p.Steps))
	}
	c.blame(root, x, source, p.Steps)
	c.Parting = x.parting(rows, root)

	slices.SortStableFunc(all, func(a, b traced) int { return cmp.Compare(b.weight(), a.weight()) })
	c.Gravity, c.OfExistence = all[0].Gravity(), slices.ContainsFunc(all, traced.IsOfExistence)
	c.Summary = strings.Replace(c.Summary, found.Differences[0].String(), all[0].String(), 1)
	c.list(all, found.Evidence, x.ours.events[len(x.ours.events)-1])
	if births := filter(version.isBirth)(x.ourLives[root.Identity]); root.Damage == state.Extra && root.Store != history.Kubernetes && root.Got == "2" && len(births) == 2 {
		c.Evidence = append(c.Evidence, invariants.Evidence{Event: births[0].event.Seq, Text: "the first of the two is written"})
	}
}

// weight orders differences for a reader. What no actor wrote, such as a surplus Job's
// pod, is a side effect, and comes last unless it is data.
func (t traced) weight() state.Gravity {
	if t.write.Call == nil && t.Gravity() != state.GravityData {
		return 0
	}
	return t.Gravity()
}

func (t traced) blankness() int {
	if t.Got == "nothing" {
		return 1
	}
	return 0
}

// list keeps the faults of the check's evidence, and cites the first differences anew.
func (c *Cause) list(all []traced, evidence []check.Evidence, end *history.Event) {
	for _, cited := range evidence {
		if strings.HasPrefix(cited.Text, "fault: ") {
			c.Evidence = append(c.Evidence, invariants.Evidence(cited))
		}
	}
	for i, t := range all[:min(len(all), maxDifferences)] {
		c.Differences = append(c.Differences, t.String())
		if i < 4 {
			c.Evidence = append(c.Evidence, invariants.Evidence{Event: cmp.Or(t.last, end).Seq, Text: t.String()})
		}
	}
}

// listKey matches what picks one element of a list or map in a path.
var listKey = regexp.MustCompile(`\[[^\]]*\]`)

// blame names the kind of damage and the write, given the first difference.
func (c *Cause) blame(root traced, x comparison, source *baseline.Baseline, steps []plan.Step) {
	c.Kind = strings.Join([]string{string(root.act), root.Store, root.Group, root.Kind}, " ")
	c.ByPlace, c.Subject = true, " "+root.Name
	switch {
	case x.byEdits && root.Damage == state.Changed:
		// One write sets every field of a fresh object, so its place tells none from another.
		c.Kind, c.ByPlace = c.Kind+" "+listKey.ReplaceAllString(root.Path, "[]"), false
	case root.write.Call == nil && !x.byEdits:
		c.ByPlace = false
	case root.act == changed: // One helper may write many things, and many wrong values.
		c.Kind += anonymous(" "+root.Name, steps) + " " + listKey.ReplaceAllString(root.Path, "[]") + " " + ownWord(root.Got, steps)
	case root.act != omitted:
		c.Kind += anonymous(" "+root.Name, steps)
	}
	switch {
	case root.write.Call == nil:
		c.Story.Did = "left things so that " + root.String()
	case root.act != omitted:
		c.Damaging = x.ours.pick(root.write)
		c.Story.Did = fmt.Sprintf("made its %s, so %s", c.Damaging, root)
		c.Story.Otherwise = "without a fault, it makes no such write"
		if root.act == changed {
			c.Story.Otherwise = fmt.Sprintf("without a fault, it leaves %s = %.200s", root.Path, root.Want)
		}
	default:
		c.Omitted, c.OmittedIn = x.theirs.pick(root.write), source
		c.Story.Did = fmt.Sprintf("left out its %s, so %s", c.Omitted, root)
		c.Story.Otherwise = "without a fault, it makes that write" + x.theirs.after(root.write)
		if x.byEdits {
			c.Story.Did = "left things so that " + root.String()
			c.Story.Otherwise = fmt.Sprintf("given the same spec fresh, its %s gets that right", c.Omitted)
		} else if root.Damage == state.Changed && root.write.Verb == "create" { // The item is there, so no create is due.
			c.Story.Did = "left things so that " + root.String()
			c.Story.Otherwise = fmt.Sprintf("without a fault, the field stays as its %s set it", c.Omitted)
		}
	}
}

var word = regexp.MustCompile(`^"?[A-Za-z]*"?$`)

// ownWord returns a value that is one word of the program's own, such as "Failed", or else "".
// A message may quote an error, and a value of the user's differs from step to step.
func ownWord(value string, steps []plan.Step) string {
	isUsers := slices.ContainsFunc(steps, func(step plan.Step) bool {
		return slices.ContainsFunc(step.Values(), func(leaf plan.Leaf) bool { return leaf.Value == strings.Trim(value, `"`) })
	})
	if isUsers || !word.MatchString(value) {
		return ""
	}
	return value
}

// after names the same client's write before one, within its round.
func (t *trail) after(op history.Operation) string {
	round, began := t.roundAt(op.Began.Seq)
	for _, earlier := range slices.Backward(t.writes) {
		if began <= earlier.Began.Seq && earlier.Began.Seq < op.Began.Seq && earlier.Client == op.Client && t.Actors.IsWork(*earlier.Call) {
			return " after its " + baseline.TriggerOf(*earlier.Call, t.stable).String()
		}
	}
	return fmt.Sprintf(" first in step %d", t.rounds[round].First)
}

// trace finds the actor's write that made a difference, or else the one that the reference has and the run lacks.
func (x comparison) trace(d state.Difference) traced {
	ours, theirs := x.ourLives[d.Identity], x.theirLives[d.Identity]
	t := traced{Difference: d, act: omitted}
	if len(ours) > 0 {
		t.last = ours[len(ours)-1].event
	}
	var surplus, lacking *version
	var surplusAct act
	switch births, deaths := filter(version.isBirth), filter(version.isDeath); d.Damage {
	case state.Extra, state.ExtraCreates:
		surplus, surplusAct, lacking = at(births(ours), len(births(theirs))), created, lastOf(deaths(theirs))
	case state.Missing, state.ExtraDeletes:
		surplus, surplusAct, lacking = at(deaths(ours), len(deaths(theirs))), deleted, cmp.Or(at(births(theirs), len(births(ours))), lastOf(births(theirs)))
	case state.Changed:
		sets := filter(func(v version) bool {
			before, after := v.valuesAt(d.Path)
			return v.after != nil && (v.before == nil || before != after)
		})
		surplusAct, lacking = changed, lastOf(sets(theirs))
		if set := lastOf(sets(ours)); set != nil && goesAstray(*set, sets(theirs), d.Path) {
			surplus = set
		}
	}
	if surplus != nil && !x.byEdits && surplus.event.Seq >= x.since {
		op, found := x.ours.callOf(surplus.event)
		switch {
		case found && x.ours.Actors.IsWork(*op.Call):
			t.act, t.write = surplusAct, op
			return t
		case !found: // The cluster did it, in answer to something else.
			t.act = surplusAct
			return t
		}
	}
	if lacking != nil {
		if op, found := x.theirs.callOf(lacking.event); found && x.theirs.Actors.IsWork(*op.Call) {
			t.write = op
		}
	}
	return t
}

// goesAstray reports whether a change gives a field a value that it never has in
// the reference, or takes it away from its last there. Otherwise the run only stopped short.
func goesAstray(set version, theirs []version, path string) bool {
	before, after := set.valuesAt(path)
	var values []string
	for _, v := range theirs {
		_, value := v.valuesAt(path)
		values = append(values, value)
	}
	return !slices.Contains(values, after) || set.before != nil && before == values[len(values)-1] && !passes(values, before, after)
}

// passes reports whether one value is followed by the other.
func passes(values []string, from, to string) bool {
	for i := 1; i < len(values); i++ {
		if values[i-1] == from && values[i] == to {
			return true
		}
	}
	return false
}

func (v version) isBirth() bool { return v.before == nil }
func (v version) isDeath() bool { return v.after == nil }

func filter(keep func(version) bool) func([]version) []version {
	return func(all []version) []version {
		return slices.DeleteFunc(slices.Clone(all), func(v version) bool { return !keep(v) })
	}
}

func at(versions []version, i int) *version {
	if i < 0 || i >= len(versions) {
		return nil
	}
	return &versions[i]
}

func lastOf(versions []version) *version { return at(versions, len(versions)-1) }

// rankOf orders differences by where their writes stand once the runs are aligned.
// A wrong write comes ahead of those that it stands in place of. What no actor wrote
// is a side effect, and comes last.
func rankOf(t traced, rows []row) int {
	i := slices.IndexFunc(rows, t.isIn)
	switch {
	case t.write.Call == nil:
		return math.MaxInt
	case i < 0: // It is from before the fault, and was not made again.
		return math.MaxInt/2 + t.write.Began.Seq
	}
	start := i
	for t.act != omitted && start > 0 && rows[start-1].ours == nil {
		start--
	}
	if t.act == omitted {
		return 2*start + 1
	}
	return 2 * start
}

func (t traced) isIn(r row) bool {
	return t.write.Call != nil && (r.ours == t.write.Began || r.theirs == t.write.Began)
}
