package cause

import (
	"slices"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/reports"
)

// row is a write of the run, of its reference, or of both.
type row struct{ ours, theirs *history.Event }

// workSince returns the actors' writes from a position on, and their names.
func (t *trail) workSince(position int) (events []*history.Event, names []string) {
	for _, op := range t.writes {
		if op.Began.Seq >= position && t.Actors.IsWork(*op.Call) {
			events, names = append(events, op.Began), append(names, t.name(op.Began))
		}
	}
	return events, names
}

func (t *trail) name(e *history.Event) string {
	if e == nil {
		return ""
	}
	name := baseline.TriggerOf(*e.Call, t.stable).String()
	if actor := t.Actors.Of(e.Call.Client); actor != traffic.Operator {
		return actor + ": " + name
	}
	return name
}

// align sets the run's writes since the fault's round beside the reference's since a position.
func (x comparison) align(theirsSince int) []row {
	ours, ourNames := x.ours.workSince(x.since)
	theirs, theirNames := x.theirs.workSince(theirsSince)
	var rows []row
	i, j := 0, 0
	// Of a write that comes twice, the first is the one that both runs have.
	for ; i < len(ours) && j < len(theirs) && ourNames[i] == theirNames[j]; i, j = i+1, j+1 {
		rows = append(rows, row{ours[i], theirs[j]})
	}
	common := i
	for _, block := range difflib.NewMatcherWithJunk(ourNames[common:], theirNames[common:], false, nil).GetMatchingBlocks() {
		for ; j < common+block.B; j++ {
			rows = append(rows, row{theirs: theirs[j]})
		}
		for ; i < common+block.A; i++ {
			rows = append(rows, row{ours: ours[i]})
		}
		for range block.Size {
			rows, i, j = append(rows, row{ours[i], theirs[j]}), i+1, j+1
		}
	}
	return rows
}

// parting returns the rows round each fault, the first write that only one run
// has, and the cause.
func (x comparison) parting(rows []row, root traced) []reports.ComparedRow {
	var all []reports.ComparedRow
	for _, r := range rows {
		compared := reports.ComparedRow{Run: x.ours.name(r.ours), Reference: x.theirs.name(r.theirs), Cause: root.isIn(r)}
		if r.ours != nil {
			compared.Event = r.ours.Seq
		}
		all = append(all, compared)
	}
	for _, e := range x.ours.events {
		if e.Fault != nil && e.Fault.Phase == history.Fired {
			// It stands right after the run's last write before it, and so ahead of what was left out.
			place := 0
			for i, compared := range all {
				if compared.Run != "" && compared.Event < e.Seq {
					place = i + 1
				}
			}
			all = slices.Insert(all, place, reports.ComparedRow{Run: x.ours.events[e.Fault.Plan].Fault.Text, Event: e.Seq, Fault: true})
		}
	}
	return abridge(all)
}

func abridge(all []reports.ComparedRow) []reports.ComparedRow {
	const near = 2
	parts := slices.IndexFunc(all, func(b reports.ComparedRow) bool { return !b.Fault && b.Run != b.Reference })
	var kept []reports.ComparedRow
	for i, compared := range all {
		switch from, to := max(0, i-near), min(len(all), i+near+1); {
		case from <= parts && parts < to, slices.ContainsFunc(all[from:to], func(b reports.ComparedRow) bool { return b.Fault || b.Cause }):
			kept = append(kept, compared)
		case len(kept) > 0 && kept[len(kept)-1].Omitted > 0:
			kept[len(kept)-1].Omitted++
		default:
			kept = append(kept, reports.ComparedRow{Omitted: 1})
		}
	}
	return kept
}
