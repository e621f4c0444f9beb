package toxics

import (
	"context"

	"github.com/racelab/racelab/history"
)

// DelayPods calls hold, which keeps pods from turning Ready, and records it as a
// fault. Healing calls the function that hold returned.
func DelayPods(recorder *history.Recorder, hold func() (release func())) *Fault {
	return holdPods(recorder, history.Fault{Kind: "slow-pods", Text: "keep pods from turning Ready", Permit: permitSlowPods}, hold)
}

// DelayTermination is DelayPods for a hold that keeps deleted pods Terminating.
func DelayTermination(recorder *history.Recorder, hold func() (release func())) *Fault {
	return holdPods(recorder, history.Fault{Kind: "slow-pods", Text: "keep deleted pods Terminating", Permit: permitSlowEnd}, hold)
}

func holdPods(recorder *history.Recorder, what history.Fault, hold func() (release func())) *Fault {
	entry := plan(recorder, what)
	release := hold()
	entry.fire(0)
	return &Fault{entry: entry, undo: func(context.Context) error {
		release()
		return nil
	}}
}

// DisruptPod runs do, which evicts a pod, fails it or makes it unready, and records
// it as a fault that text describes. Healing only records its end.
func DisruptPod(recorder *history.Recorder, text string, do func() error) (*Fault, error) {
	what := history.Fault{Kind: "pod-disruption", Text: text, Permit: permitDisruption}
	return inject(recorder, what, do, func(context.Context) error { return nil })
}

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
