package toxics

import (
	"context"

	"github.com/racelab/racelab/history"
)

// MemberFate is a way in which a pod with real containers fails.
type MemberFate int

// The fates.
const (
	MemberKilled MemberFate = iota
	MemberPaused
	MemberCutOff
	NodeLost
	VolumeLost
)

var memberPermits = map[MemberFate]string{
	MemberKilled: permitCrash, MemberPaused: permitPause, MemberCutOff: permitLoss,
	NodeLost:   "A node may lose its power, with all its pods, and say nothing.",
	VolumeLost: "A disk may fail, and be replaced by an empty one.",
}

// FailMember runs do, which makes a pod meet the fate, and records it as a fault that text
// describes. Healing calls the function that do returned.
func FailMember(recorder *history.Recorder, fate MemberFate, text string, do func() (undo func(context.Context) error, err error)) (*Fault, error) {
	var undo func(context.Context) error
	return inject(recorder, history.Fault{Kind: "member-failure", Text: text, Permit: memberPermits[fate]}, func() (err error) {
		undo, err = do()
		return err
	}, func(ctx context.Context) error { return undo(ctx) })
}

// DoAfter lets the call commit, and runs do before the reply is sent. It is no fault itself.
func (g *Gate) DoAfter(m Match, do func()) *Trap {
	t := g.newTrap(m)
	t.needsEffect = true
	t.after = func(context.Context) bool {
		do()
		return true
	}
	return t.arm()
}
