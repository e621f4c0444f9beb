package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// KeepsData holds if each `data.read` has every value that was acknowledged before it, and none that was refused.
//
//   - Level: error
//   - Fix: Acknowledge only what is stored, and promote only a member that has it all.
//
// One client makes these calls, one at a time. A read that is made again at once does not count, since a replica may lag. After a step
// that deletes anything but a pod, the earlier values may be gone, but only all of them.
type KeepsData struct {
	Actors traffic.Actors `json:"actors"`
}

// Name is "data".
func (KeepsData) Name() string { return "data" }

// For implements [Check].
func (KeepsData) For(in Input) []Check {
	return only(in.HasData, KeepsData{in.Actors})
}

func isDataWrite(call history.Call) bool {
	return call.Client == history.DataClient && call.Store == "" && call.Verb == history.DataWrite
}

// dataLedger is what the data should hold, by the calls so far.
type dataLedger struct {
	due, refused []history.Operation
	// isWritable tells that the latest write was acknowledged.
	isWritable bool
	// givenUp is how many of due came before the user deleted something since the last read, or -1.
	givenUp int
}

// Check implements [Check].
func (k KeepsData) Check(_ context.Context, h *history.History) (*Violation, error) {
	calls := slices.DeleteFunc(slices.Collect(h.Operations()), func(op history.Operation) bool {
		deletes := isUser(op) && strings.HasPrefix(op.Verb, "delete") && op.Kind != "pods" && op.Result.Committed
		return !deletes && (op.Client != history.DataClient || op.Store != "" || op.Ended == nil)
	})
	l := dataLedger{givenUp: -1}
	for i, op := range calls {
		switch {
		case isUser(op):
			l.givenUp = len(l.due)
		case op.Verb == history.DataWrite:
			if l.isWritable = op.Result.Outcome == history.OK; l.isWritable {
				l.due = append(l.due, op)
			} else if op.Result.Outcome == history.Failed {
				l.refused = append(l.refused, op)
			}
		case i+1 < len(calls) && calls[i+1].Verb == history.DataRead:
		default:
			if v := l.judge(op); v != nil {
				v.Evidence = withFaults(h.Events[:op.Began.Seq], slices.Concat(v.Evidence, Run{Actors: k.Actors}.lastMove(h, Stretch{v.Evidence[0].Event, op.Began.Seq}))...)
				return v, nil
			}
		}
	}
	return nil, nil
}

func valueOf(write history.Operation) string {
	value, _ := history.Decode[string](write.Input)
	return value
}

func (l *dataLedger) judge(read history.Operation) *Violation {
	values, _ := history.Decode[[]string](read.Result.Output)
	held := map[string]bool{}
	for _, value := range values {
		held[value] = true
	}
	isHeld := func(write history.Operation) bool { return held[valueOf(write)] }
	// The user has deleted the database if nothing from before is left. It took writes until it was gone.
	if first := slices.IndexFunc(l.due, isHeld); l.givenUp >= 0 && first < 0 {
		l.due = nil
	} else if l.givenUp >= 0 && first >= l.givenUp {
		l.due = l.due[first:]
	}
	l.givenUp = -1
	lost, kept := slices.DeleteFunc(slices.Clone(l.due), isHeld), slices.IndexFunc(l.refused, isHeld)
	switch {
	case read.Result.Outcome != history.OK && len(l.due) > 0 && l.isWritable:
		return &Violation{
			Summary:  fmt.Sprintf("The data takes writes, and cannot be read: %.200s", read.Result.Error),
			Evidence: []Evidence{cite(l.due[len(l.due)-1].Began, "a write is acknowledged"), cite(read.Began, "the read fails")}, Damage: "unreadable",
		}
	case read.Result.Outcome != history.OK: // That no write works either is for gets-healthy.
	case len(lost) > 0:
		return &Violation{
			Summary:  fmt.Sprintf("%d of %d acknowledged values are lost, from %s on.", len(lost), len(l.due), valueOf(lost[0])),
			Evidence: []Evidence{cite(lost[0].Began, "%s is acknowledged", valueOf(lost[0])), cite(read.Began, "the read lacks it")}, Damage: "lost",
		}
	case kept >= 0:
		write := l.refused[kept]
		return &Violation{
			Summary:  fmt.Sprintf("The value %s was refused, and is stored.", valueOf(write)),
			Evidence: []Evidence{cite(write.Began, "it is refused"), cite(read.Began, "the read has it")}, Damage: "refused",
		}
	}
	return nil
}
