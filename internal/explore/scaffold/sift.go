package scaffold

import (
	"context"
	"slices"

	"github.com/racelab/racelab/internal/explore/ledger"
)

// trier runs candidates. It is safe for concurrent use.
type trier interface {
	try(ctx context.Context, w *workload, why ledger.Purpose) outcome
	// showsCause reports whether the log of a run that is under way tells what the operator lacks.
	showsCause(w *workload) bool
}

// sieve is a search for the candidates that work.
type sieve struct {
	trier
	candidates []*workload
	// due is closed when the time is up.
	due <-chan struct{}
	// say hears of each sample that is left out.
	say func(string)

	left, running, works []*workload
	// failure is the one that tells most. Its workload is nil until there is one.
	failure outcome
	// withoutPods is the best sample of the project's main kind that failed for want of real pods, or nil.
	withoutPods *outcome
	isLate      bool
	// isAlone tells that runs need a control plane to themselves.
	isAlone bool
}

func (s *sieve) most() int {
	if s.isAlone {
		return mostAlone
	}
	return mostWorkloads
}

// sift tries candidates side by side, until those that work fill a config, or none is left. Once the time is
// up, it ends as soon as there is an answer. A slow machine is none, and neither is a poor sample.
func (s *sieve) sift(ctx context.Context) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.left = slices.Clone(s.candidates)
	outcomes, due := make(chan outcome), s.due
	for s.startMore(ctx, outcomes) {
		select {
		case <-due:
			due, s.isLate = nil, true
		case o := <-outcomes:
			s.note(o)
			s.report(o)
		}
		if s.failure.result == neverStarted && len(s.works) == 0 || s.isLate && s.hasAnswer() {
			cancel(ledger.ErrCut)
		}
	}
	if len(s.works) == 0 && ctx.Err() == nil && !s.isLate && !s.needsPods() && (s.failure.result == ignored || s.failure.result == stuck) {
		s.tryPatiently(ctx, s.failure.workload)
	}
	s.works = s.inOrder(s.works)[:min(len(s.works), s.most())]
}

// startMore reports whether any run is under way.
func (s *sieve) startMore(ctx context.Context, outcomes chan<- outcome) bool {
	if ctx.Err() != nil {
		s.left = nil
	}
	for _, w := range choose(s.inOrder(slices.Concat(s.works, s.running)), s.left, s.most()) {
		s.left, s.running = without(s.left, w), append(s.running, w)
		go func() { outcomes <- s.try(ctx, w, ledger.Reference) }()
	}
	return len(s.running) > 0
}

// needsPods reports whether only real pods would let the operator act on its main kind.
func (s *sieve) needsPods() bool {
	return s.withoutPods != nil && !slices.ContainsFunc(s.works, s.isOfMainKind)
}

func (s *sieve) isOfMainKind(w *workload) bool { return w.kind() == s.candidates[0].kind() }

func (s *sieve) hasAnswer() bool {
	return len(s.works) > 0 || s.failure.hasCause() || slices.ContainsFunc(s.running, s.showsCause)
}

// tryPatiently is for an operator that acts on a timer, for which explore would also come to wait longer.
func (s *sieve) tryPatiently(ctx context.Context, w *workload) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-s.due:
			cancel(ledger.ErrCut)
		case <-ctx.Done():
		}
	}()
	if s.try(ctx, w, ledger.Patient).result == actedOn {
		s.works = append(s.works, w)
	}
}

// report passes over what is no fault of the sample, if the error is going to tell of it.
func (s *sieve) report(o outcome) {
	isGeneral := (o.result == neverStarted || o.result == timedOut) && len(s.works) == 0
	if o.result != actedOn && o.result != editRefused && !isGeneral {
		s.say("left out " + o.summary())
	}
}

func (s *sieve) note(o outcome) {
	s.running = without(s.running, o.workload)
	switch o.result {
	case actedOn:
		s.works, s.isAlone = append(s.works, o.workload), s.isAlone || o.wasAlone
		return
	case editRefused:
		o.workload.isPlain, s.left = true, slices.Insert(s.left, 0, o.workload)
	case stuck: // That the operator has less to do for a made-up one would prove nothing.
		s.left = slices.DeleteFunc(s.left, func(w *workload) bool { return w.main.file == "" })
	}
	if o.cause.remedy == runContainers && s.isOfMainKind(o.workload) && (s.withoutPods == nil || s.compare(o.workload, s.withoutPods.workload) < 0) {
		s.withoutPods = &o
	}
	if s.failure.workload == nil || s.tellsMore(o, s.failure) {
		s.failure = o
	}
}

func (s *sieve) tellsMore(a, b outcome) bool {
	switch {
	case a.hasCause() != b.hasCause() && a.result != neverStarted && b.result != neverStarted:
		return a.hasCause()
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
