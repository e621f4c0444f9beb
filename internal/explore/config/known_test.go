package config

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestAKnownFindingCoversOnlyItself(t *testing.T) {
	g := NewWithT(t)
	c, err := parse(t, project(t), []byte(valid+"known: [{id: 012345678901, reason: Tracked.}, {id: 12e456789012, level: warning}]\n"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Known[0].Covers("012345678901", history.LevelError)).To(BeTrue())
	g.Expect(c.Known[0].Covers("012345000000", history.LevelError)).To(BeTrue(), "its place was not found")
	g.Expect(c.Known[0].Covers("012345678902", history.LevelError)).To(BeFalse())
	g.Expect(c.Known[0].Covers("112345000000", history.LevelError)).To(BeFalse())
	g.Expect(c.Known[1].Covers("12e456789012", history.LevelWarning)).To(BeTrue())
	g.Expect(c.Known[1].Covers("12e456789012", history.LevelError)).To(BeFalse())

	_, err = parse(t, project(t), []byte(valid+"known: [{id: create/crash/1}]\n"))
	g.Expect(err).To(MatchError(And(ContainSubstring("racelab.yaml:12"), ContainSubstring("12 hex digits"))))
}
