package trial

import (
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/store/kubernetes"
)

// maxReloads bounds them for one replica in one run. One that goes on is in a crash loop.
const maxReloads = 2

// isReload reports whether the latest run of a client has ended in order to read its own Secret anew, as
// some do once they have made their certificates: with status 0, and after writing a Secret that it is given.
func isReload(events []*history.Event, client string, status int, own pod.Pod) bool {
	if status != 0 {
		return false
	}
	for _, e := range slices.Backward(events) {
		if e.Process != nil && e.Process.Name == client && e.Process.State == history.Started {
			break
		}
		call := e.Call
		if call == nil || call.Client != client || !call.Commits {
			continue
		}
		source := pod.Source{Kind: pod.Secret, Name: call.Name}
		if call.Key == kubernetes.KeyOf(own.Home, source) && slices.Contains(own.Sources(), source) {
			return true
		}
	}
	return false
}

// reloads is asked at each exit of the replica, from another goroutine.
func (p *ownPod) reloads(status int) (is bool) {
	own := pod.Pod{Template: p.Template, Home: p.Home}
	p.stage.Recorder.View(func(h *history.History) { is = isReload(h.Events, p.replica.Name(), status, own) })
	return is && p.reloaded.Add(1) <= maxReloads
}
