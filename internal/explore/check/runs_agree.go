package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/state"
)

// RunsAgree holds if the runs without a fault have equally many items of each kind, and none fails where another turns Ready.
//
//   - Level: error
//   - Fix: Let every pass ensure each thing, whichever event comes first.
//
// It goes by counts, since of two requests for one thing either may be served.
type RunsAgree struct {
	Run
	// Usual has what most of the runs hold after each round.
	Usual []Census `json:"usual"`
}

// Census is what the gate's clients have left in the stores at one moment.
type Census struct {
	Items []state.Identity `json:"items,omitempty"`
	// Ready and Failed are those whose status says so.
	Ready  []state.Identity `json:"ready,omitempty"`
	Failed []state.Identity `json:"failed,omitempty"`
}

// Name is "runs-agree".
func (RunsAgree) Name() string { return "runs-agree" }

// For implements [Check].
func (RunsAgree) For(in Input) []Check { return only(in.Usual != nil, RunsAgree{in.Run, in.Usual}) }

// Censuses returns one for each round.
func (r Run) Censuses(h *history.History) []Census {
	read, by := r.reader(h), authors(h)
	var all []Census
	live, from := map[string]*history.Event{}, 0
	for _, settled := range r.Settled {
		for _, e := range h.Events[from:max(from, settled.Events)] {
			if e.Change == nil {
				continue
			}
			key := e.Change.Store + ":" + e.Change.Key
			_, hasAuthor := by[version{e.Change.Key, e.Change.Revision}]
			switch {
			case e.Change.Deleted:
				delete(live, key)
			case live[key] == nil && (hasAuthor || e.Change.Store != history.Kubernetes):
				live[key] = e
			}
		}
		from = max(from, settled.Events)
		var c Census
		for _, e := range live {
			if item, shown := read(*e.Change); shown {
				c.Items = append(c.Items, item.Identity)
			}
		}
		for _, o := range r.reporters(h, h.Events[:from]) {
			switch item, shown := read(*o.event.Change); {
			case !shown:
			case failureOf(item) != "":
				c.Failed = append(c.Failed, item.Identity)
			case o.isReady():
				c.Ready = append(c.Ready, item.Identity)
			}
		}
		for _, list := range [][]state.Identity{c.Items, c.Ready, c.Failed} {
			slices.SortFunc(list, func(a, b state.Identity) int { return strings.Compare(a.String(), b.String()) })
		}
		all = append(all, c)
	}
	return all
}

// Check implements [Check].
func (a RunsAgree) Check(_ context.Context, h *history.History) (*Violation, error) {
	if err := a.fits(h); err != nil {
		return nil, err
	}
	own := a.Censuses(h)
	for round := range min(len(own), len(a.Usual)) {
		at, usual := a.Settled[round], a.Usual[round]
		events := h.Events[:max(at.Events, 1)]
		if differences := unequalCounts(usual.Items, own[round].Items); len(differences) > 0 {
			found := mismatch{at, differences, events, state.Replay(a.Setting, events), a.Masks}
			v := found.violation("the other runs")
			v.Summary = "The runs without a fault disagree. " + v.Summary
			if !slices.ContainsFunc(differences, func(d state.Difference) bool { return d.Want == "0" || d.Got == "0" }) {
				return v.warning("An owner may have chosen to make one in each pass."), nil
			}
			return v, nil
		}
		if flipped := own[round].flippedFrom(usual); flipped != nil {
			return &Violation{
				Summary:  fmt.Sprintf("The runs without a fault disagree. %s, the status of %s says Ready in one, and that it has failed in another.", at, flipped),
				Evidence: []Evidence{cite(events[len(events)-1], "the step has run its course")},
				Damage:   "ready or failed " + flipped.Kind,
				At:       at,
			}, nil
		}
	}
	return nil, nil
}

// flippedFrom returns an object that is ready in one census and has failed in the other,
// unless a peer has gone the opposite way.
func (c Census) flippedFrom(usual Census) *state.Identity {
	for _, d := range unequalCounts(usual.Failed, c.Failed) {
		if slices.Contains(slices.Concat(usual.Ready, c.Ready), d.Identity) {
			return &d.Identity
		}
	}
	return nil
}

// unequalCounts returns the identities that one list has more often, of the kinds that it has more of.
func unequalCounts(want, got []state.Identity) (differences []state.Difference) {
	count := func(list []state.Identity, fits func(state.Identity) bool) (n int) {
		for _, id := range list {
			if fits(id) {
				n++
			}
		}
		return n
	}
	seen := map[state.Identity]bool{}
	for _, id := range slices.Concat(want, got) {
		if seen[id] {
			continue
		}
		seen[id] = true
		isSame := func(other state.Identity) bool { return other == id }
		isPeer := func(other state.Identity) bool {
			return other.Store == id.Store && other.Group == id.Group && other.Kind == id.Kind
		}
		wanted, found := count(want, isSame), count(got, isSame)
		if wanted == found || count(want, isPeer) == count(got, isPeer) {
			continue
		}
		d := state.Difference{Identity: id, Damage: state.Missing, Want: fmt.Sprint(wanted), Got: fmt.Sprint(found)}
		if found > wanted {
			d.Damage = state.Extra
		}
		differences = append(differences, d)
	}
	return differences
}
