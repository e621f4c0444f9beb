package baseline

import "github.com/racelab/racelab/internal/explore/check"

// Usual returns how each round goes for real pods, or nil for one that no run has shown.
func (b *Baseline) Usual() []*check.Usual {
	all := make([]*check.Usual, len(b.Rounds))
	for i := range all {
		source := b.Source(i)
		if source == nil {
			continue
		}
		var rounds []check.Round
		for _, run := range source.runs {
			settled := run.Settled[len(source.Rounds)-1]
			rounds = append(rounds, check.Round{Events: run.History.Events[:settled.Events], Began: settled.Began})
		}
		all[i] = check.UsualOf(rounds)
	}
	return all
}
