package trial

import (
	"context"
	"time"
)

// signWaiting lets another run have the lane. One with a control plane to itself keeps both.
func (s *Stage) signWaiting() {
	if a := s.attempt; !a.Exclusive && s.lane.yield() && a.Signs.Waits != nil {
		a.Signs.Waits()
	}
}

// signDoubt tells of the run's first doubt alone.
func (s *Stage) signDoubt(ctx context.Context) {
	if s.hasDoubted || s.attempt.Exclusive || s.attempt.Signs.Doubts == nil {
		return
	}
	s.hasDoubted = true
	last := len(s.Rounds) - 1
	if s.Round < last && s.differs(ctx, s.inputIfSettled()) {
		last = s.Round
	}
	s.attempt.Signs.Doubts(last)
}

// awaitMending gives the actors a long time to put right what is now wrong. If they
// are not quick about it, the run is in doubt.
func (s *Stage) awaitMending(ctx context.Context, limit time.Duration, isMended func() bool) error {
	quick := min(limit, s.Times.Patience)
	if held, err := s.Await(ctx, quick, isMended); held || err != nil {
		return err
	}
	s.signWaiting()
	s.signDoubt(ctx)
	_, err := s.Await(ctx, limit-quick, isMended)
	return err
}
