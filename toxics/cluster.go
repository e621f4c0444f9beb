package toxics

import (
	"context"

	"github.com/racelab/racelab/history"
)

// Interfere runs do, in which another client edits or deletes an object, and
// records it as a fault that text describes. If do fails, the fault has not fired.
func Interfere(recorder *history.Recorder, client, text string, do func() error) error {
	what := history.Fault{Kind: "other-writer", Text: text, Parts: []string{client}, Permit: permitOtherWriter}
	fault, err := inject(recorder, what, do, nil)
	if err != nil {
		return err
	}
	fault.entry.end()
	return nil
}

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
