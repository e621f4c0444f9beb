package scaffold

import (
	"context"
	"slices"

	"github.com/racelab/racelab/internal/explore/ledger"
)

// sieve is the state of a search for the candidates that work.
type sieve struct {
	candidates           []*workload
	left, running, works []*workload
	// failure is the one that tells most. Its workload is nil until there is one.
	failure outcome
}

// sift tries candidates side by side, until those that work fill a config, or none is left. It returns
// those in their order, and the failure that tells most. say hears of each sample that is left out.
func sift(ctx context.Context, candidates []*workload, try func(context.Context, *workload, ledger.Purpose) outcome, say func(string)) ([]*workload, outcome) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s, outcomes := &sieve{candidates: candidates, left: slices.Clone(candidates)}, make(chan outcome)
	for {
		if ctx.Err() != nil {
			s.left = nil
		}
		for _, w := range choose(s.inOrder(slices.Concat(s.works, s.running)), s.left) {
			s.left, s.running = without(s.left, w), append(s.running, w)
			go func() { outcomes <- try(ctx, w, ledger.Reference) }()
		}
		if len(s.running) == 0 {
			break
		}
		o := <-outcomes
		s.note(o)
		switch isOfAll := len(s.works) == 0; {
		case o.result == neverStarted && isOfAll:
			cancel(ledger.ErrCut)
		case o.result != actedOn && o.result != editRefused && (o.result != timedOut || !isOfAll):
			say("left out " + o.summary())
		}
	}
	// An operator that acts on a timer needs the patience that explore would also come to have.
	mayBeSlow := len(s.works) == 0 && ctx.Err() == nil && (s.failure.result == ignored || s.failure.result == stuck)
	if mayBeSlow && try(ctx, s.failure.workload, ledger.Patient).result == actedOn {
		s.works = append(s.works, s.failure.workload)
	}
	return s.inOrder(s.works), s.failure
}

func (s *sieve) note(o outcome) {
	s.running = without(s.running, o.workload)
	switch o.result {
	case actedOn:
		s.works = append(s.works, o.workload)
		return
	case editRefused:
		o.workload.isPlain, s.left = true, slices.Insert(s.left, 0, o.workload)
	case stuck: // That the operator has less to do for a made-up one would prove nothing.
		s.left = slices.DeleteFunc(s.left, func(w *workload) bool { return w.main.file == "" })
	}
	if s.failure.workload == nil || s.tellsMore(o, s.failure) {
		s.failure = o
	}
}

func (s *sieve) tellsMore(a, b outcome) bool {
	switch {
	case a.result != b.result:
		return a.result > b.result
	case a.result == neverStarted: // The first failed start ends the other runs, before they have logged as much.
		return len(a.log) > len(b.log)
	}
	return s.compare(a.workload, b.workload) < 0
}

func (s *sieve) compare(a, b *workload) int {
	return slices.Index(s.candidates, a) - slices.Index(s.candidates, b)
}

func (s *sieve) inOrder(workloads []*workload) []*workload {
	return slices.SortedFunc(slices.Values(workloads), s.compare)
}

func without(workloads []*workload, w *workload) []*workload {
	return slices.DeleteFunc(workloads, func(other *workload) bool { return other == w })
}
