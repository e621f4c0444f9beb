package trial

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/pod"
)

func TestOnlyACleanExitAfterWritingItsOwnSecretIsAReload(t *testing.T) {
	g := NewWithT(t)
	own := pod.Pod{Home: "home", Template: &pod.Template{Container: corev1.Container{
		EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "own"}}}},
	}}}
	start := &history.Event{Process: &history.Process{Name: "a", State: history.Started}}
	write := func(namespace, name string) *history.Event {
		return &history.Event{Call: &history.Call{Client: "a", Commits: true, Name: name, Key: "secrets/" + namespace + "/" + name}}
	}

	g.Expect(isReload([]*history.Event{start, write("home", "own")}, "a", 0, own)).To(BeTrue())
	g.Expect(isReload([]*history.Event{start, write("home", "own")}, "a", 1, own)).To(BeFalse())
	g.Expect(isReload([]*history.Event{start, write("home", "other"), write("work", "own")}, "a", 0, own)).To(BeFalse())
	g.Expect(isReload([]*history.Event{start, write("home", "own"), start}, "a", 0, own)).To(BeFalse())
}
