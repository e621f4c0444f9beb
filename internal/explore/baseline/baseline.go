// Package baseline learns from the runs of some steps without a fault: what the
// stores should hold after each, and what the actors do to get there. It needs
// only their histories.
package baseline

import (
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/model"
)

// Run is one run that took all its steps.
type Run struct {
	check.Run
	History *history.History
	// Order is the serial order in which it took the branches of together steps.
	Order int
	// Leads has, by round, the events of the branch that it took first.
	Leads map[int]check.Stretch
	// Probe is nil unless it made one.
	Probe *check.Probe
}

// Baseline is all that the runs of some steps taught.
type Baseline struct {
	Steps     []plan.Step
	Rounds    []plan.Round
	Reference state.Reference
	Generated []check.Generated
	// Traces has one entry for each round.
	Traces []Trace
	// Unsteady counts the writes that only some of the runs made.
	Unsteady int
	// Probe is nil if no further step shows that the actors still serve.
	Probe *Probe
	// Example is one of the runs. It may go on after the last of Rounds.
	Example Run

	// runs are those that it was learnt from, and states has each one's state after each round.
	runs   []Run
	states [][]*state.Run
	// sources, if set, has for each round the baseline that ends in its states.
	sources []*Baseline
}

// Learn adds to the masks what varies among the runs, and studies them.
func Learn(steps []plan.Step, runs []Run, masks state.Masks) *Baseline {
	b := &Baseline{Steps: steps, Rounds: plan.Rounds(steps), Example: runs[0]}
	b.learnStates(runs, masks)
	b.learnTraces(runs)
	b.learnProbe(runs)
	return b
}

// Witnessed returns the baseline with the states of further runs of its steps, and
// with what varies among them all. What the actors do stays as the first runs had it.
func (b *Baseline) Witnessed(further []Run, masks state.Masks) *Baseline {
	wide := *b
	wide.learnStates(slices.Concat(b.runs, further), b.Reference.Masks.With(masks))
	return &wide
}

func (b *Baseline) learnStates(runs []Run, masks state.Masks) {
	b.runs, b.states = runs, make([][]*state.Run, len(b.Rounds))
	byOrder := make([][][]*state.Run, plan.Orders(b.Steps))
	var readings []check.Run
	var histories []*history.History
	for _, run := range runs {
		states := statesOf(run)
		byOrder[run.Order] = append(byOrder[run.Order], states)
		for i := range states {
			b.states[i] = append(b.states[i], states[i])
		}
		readings, histories = append(readings, run.Run), append(histories, run.History)
	}
	masks = masks.With(b.states[0][0].SequenceMasks(tablesFilledAtStart(runs[0])))
	// What differs between two orders is no variation, but another right result.
	for _, states := range byOrder {
		masks = state.Learn(states, masks)
	}
	b.Reference, b.Generated = state.NewReference(b.states, masks), check.LearnGenerated(masks, readings, histories)
	b.learnAnswers(runs, masks.Ignore)
}

// tablesFilledAtStart returns those to which the actors write before any step, and so before their sequences are moved on.
func tablesFilledAtStart(run Run) (tables []string) {
	hasStarted := false
	for _, e := range run.History.Events[:run.Settled[0].Events] {
		hasStarted = hasStarted || e.Call != nil
		if hasStarted && e.Change != nil && e.Change.Store == history.Postgres {
			table, _ := model.Of(history.Postgres).Item(e.Change.Key)
			tables = withOnce(tables, table)
		}
	}
	return tables
}

// learnAnswers starts from no mask, since no state has a field in common with an answer.
func (b *Baseline) learnAnswers(runs []Run, ignore []state.Rule) {
	if !slices.ContainsFunc(b.Steps, func(step plan.Step) bool { return slices.ContainsFunc(step.Branches(), plan.Step.IsRequest) }) {
		return
	}
	byRound, byOrder := make([][]*state.Run, len(b.Rounds)), make([][][]*state.Run, plan.Orders(b.Steps))
	for _, run := range runs {
		answers := run.Answers(run.History)
		byOrder[run.Order] = append(byOrder[run.Order], answers)
		for i := range answers {
			byRound[i] = append(byRound[i], answers[i])
		}
	}
	masks := state.NewMasks(ignore)
	for _, answers := range byOrder {
		masks = state.Learn(answers, masks)
	}
	b.Reference.Answers = new(state.NewReference(byRound, masks))
}

// Admit returns the baseline for which, from a round on, the states of other steps are
// right too. Both have the same steps after that round.
func (b *Baseline) Admit(from int, other *Baseline) *Baseline {
	wide := *b
	wide.states = slices.Clone(b.states)
	for round := from; round < len(b.Rounds); round++ {
		wide.states[round] = slices.Concat(b.states[round], other.states[round+len(other.Rounds)-len(b.Rounds)])
	}
	wide.Reference = state.NewReference(wide.states, b.Reference.Masks.With(other.Reference.Masks))
	wide.Reference.Answers = b.Reference.Answers
	return &wide
}

// Reaches reports whether each state of a further run of its steps is among the right ones.
func (b *Baseline) Reaches(run Run) bool {
	for round, now := range statesOf(run) {
		if len(b.Reference.StateDiff(round, now.View(b.Reference.Masks))) > 0 {
			return false
		}
	}
	return true
}

func statesOf(run Run) []*state.Run {
	var states []*state.Run
	now, from := state.NewRun(run.Setting), 0
	for _, settled := range run.Settled {
		for _, e := range run.History.Events[from:settled.Events] {
			if e.Change != nil {
				now.Apply(*e.Change)
			}
		}
		states, from = append(states, now.Clone()), settled.Events
	}
	return states
}

// End returns the state of one of the runs after the last round.
func (b *Baseline) End() *state.Run { return b.states[len(b.states)-1][0] }

// DifferencesAtEnd compares a state with that after the last round.
func (b *Baseline) DifferencesAtEnd(run *state.Run) []state.Difference {
	return b.Reference.StateDiff(len(b.Rounds)-1, run.View(b.Reference.Masks))
}

// Through returns the baseline of the steps up to the end of a round.
func (b *Baseline) Through(round int) *Baseline {
	if round == len(b.Rounds)-1 {
		return b
	}
	short := *b
	short.Steps, short.Rounds, short.Traces = b.Steps[:b.Rounds[round].Last()], b.Rounds[:round+1], b.Traces[:round+1]
	short.Reference.Steps, short.states, short.Probe = b.Reference.Steps[:round+1], b.states[:round+1], nil
	return &short
}

// Extend returns a baseline for steps that begin with b's. Each further round
// should end as one of ends does, or is not compared if that is nil.
func (b *Baseline) Extend(steps []plan.Step, ends []*Baseline) *Baseline {
	long := &Baseline{Steps: steps, Rounds: plan.Rounds(steps), Traces: slices.Clip(b.Traces), states: slices.Clip(b.states)}
	for round := range b.Rounds {
		long.sources = append(long.sources, b.Source(round))
	}
	masks := b.Reference.Masks
	for _, end := range ends {
		var states []*state.Run
		if end != nil {
			states, masks = end.states[len(end.states)-1], masks.With(end.Reference.Masks)
		}
		long.states, long.sources, long.Traces = append(long.states, states), append(long.sources, end), append(long.Traces, Trace{})
	}
	long.Reference = state.NewReference(long.states, masks)
	for _, field := range b.Generated { // No run has shown which of them the further steps may replace.
		field.Replaced = true
		long.Generated = append(long.Generated, field)
	}
	return long
}

// Source returns the baseline whose end a round is compared with.
func (b *Baseline) Source(round int) *Baseline {
	if b.sources != nil {
		return b.sources[round]
	}
	return b.Through(round)
}

// Wrote reports whether any actor changed something in any step.
func (b *Baseline) Wrote() bool {
	return b.Unsteady > 0 || slices.ContainsFunc(b.Traces[1:], func(t Trace) bool { return len(t.Writes) > 0 })
}

// Serves reports whether the actors have work of a service's, which needs no write in a step: a write at the start, or a read that a step waits for.
func (b *Baseline) Serves() bool {
	return len(b.Traces[0].Writes) > 0 || slices.ContainsFunc(b.Traces, func(t Trace) bool {
		return slices.ContainsFunc(t.Reads, func(read Call) bool { return read.BlocksStep })
	})
}

// Doubts tells the user what weakens the baseline.
func (b *Baseline) Doubts() []string {
	var doubts []string
	// What is applied before the actors' first write is rather what they will need.
	hasWritten := false
	for i, round := range b.Rounds[1:] {
		writes := len(b.Traces[i+1].Seen) > 0
		if hasWritten && !writes && round.Steps[0].Apply != nil {
			doubts = append(doubts, fmt.Sprintf("no program wrote anything in step %d (%.100s); if one should have, see whether it passes over the run's namespace",
				round.First, round.Steps[0]))
		}
		hasWritten = hasWritten || writes
	}
	for _, refused := range b.Example.Refusals(b.Example.History) {
		doubts = append(doubts, refused+" without any fault; if that is not meant, correct the step")
	}
	if b.Unsteady > 0 {
		doubts = append(doubts, fmt.Sprintf("%d writes came in only some of the runs without a fault, and have no plan", b.Unsteady))
	}
	return doubts
}
