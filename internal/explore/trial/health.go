package trial

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/settle"
)

// mostTimeouts bounds the wait for pods that keep coming and going.
const mostTimeouts = 4

// learnHealth tells the checks how real pods fare without a fault.
func (s *Stage) learnHealth() {
	if s.RealPods() == nil {
		return
	}
	a := s.attempt
	s.input.Setting.Members = true
	s.input.RealPods = &check.RealPods{HasData: s.config.Data != nil, IsOwn: len(a.Faults) == 0 && !a.Plan.Partial}
	if a.Base != nil && len(a.Faults) > 0 && a.Oracle.Check == "" { // Any other oracle has its own idea of a right end.
		s.input.RealPods.Usual = a.Base.Usual()
	}
}

// Health tells how the pods stand.
func (s *Stage) Health() check.Health { return check.HealthAfter(s.Tracker.Events) }

// HasData reports whether values are written all through the run.
func (s *Stage) HasData() bool { return s.config.Data != nil }

func (s *Stage) isRecovering() bool {
	var usual *check.Usual
	if all := s.input.RealPods.Usual; s.Round < len(all) {
		usual = all[s.Round]
	}
	// An earlier step may not have made the database yet.
	asksNoMore := s.Round > 0 && s.Rounds[s.Round].Steps[0].Delete == nil
	for _, later := range s.Rounds[s.Round+1:] {
		asksNoMore = asksNoMore && later.Steps[0].Delete != nil
	}
	return s.Health().IsRecovering(usual, s.HasData() && asksNoMore && s.input.RealPods.IsOwn)
}

// awaitHealthyRest is awaitRest for real pods, which may recover for long with no change in any store. It gives
// up once no pod has moved on for a whole timeout. The checks then tell what is lacking.
func (s *Stage) awaitHealthyRest(ctx context.Context, done func(settle.Status) bool) error {
	isRecovering := s.Cached(s.isRecovering)
	moves := cachedUntil(func() int { return s.Tracker.Changes }, func() int { return check.PodMoves(s.Tracker.Events) })
	for end := time.Now().Add(mostTimeouts * s.Times.Timeout); !s.gaveUp; s.gaveUp = s.gaveUp || time.Now().After(end) {
		if err := s.AwaitRecovery(ctx); err != nil {
			return err
		}
		before, hasRested := moves(), false
		interrupted, err := s.Await(ctx, s.Times.Longest(), func() bool {
			hasRested = len(s.recovering) == 0 && !isRecovering() && done(s.Status())
			return hasRested || len(s.recovering) > 0 || moves() > before
		})
		switch {
		case err != nil || hasRested:
			return err
		case interrupted:
		case isRecovering():
			s.gaveUp = true
		case s.Status().Unchanged >= s.Times.Patience:
			return nil
		default:
			return errRestless
		}
	}
	return nil
}

// endDataRound starts or reads the data, and reports whether the round has done damage to that, or to real pods.
func (s *Stage) endDataRound(ctx context.Context) (isDamaged bool, err error) {
	if s.input.RealPods == nil && s.config.Data == nil {
		return false, nil
	}
	s.gaveUp = false
	if s.Round == 0 {
		err = s.startData(ctx)
	} else {
		err = s.readData(ctx)
	}
	isError := func(kind check.Check) bool {
		return s.input.Levels[kind.Name()] != history.LevelWarning && s.Shows(ctx, kind)
	}
	return slices.ContainsFunc([]check.Check{check.KeepsData{}, check.GetsHealthy{}, check.RollsInTurn{}}, isError), err
}

// readAfterDisruption follows a pod's fault after the last step.
func (s *Stage) readAfterDisruption(ctx context.Context) error {
	if s.data == nil {
		return nil
	}
	from := s.Position()
	if _, err := s.Await(ctx, s.Times.Timeout, s.Cached(func() bool { return s.Health().IsWritableSince(from) })); err != nil {
		return err
	}
	return s.readData(ctx)
}

// ExpectFailover is for a fault on real pods. A failover rightly leaves traces, so the run is compared with no
// state, and meets only the checks that hold whoever leads, and whichever member has been replaced.
func (s *Stage) ExpectFailover() {
	s.input.ComparedFrom, s.input.Levels = len(s.Rounds), maps.Clone(s.input.Levels)
	if s.input.Levels == nil {
		s.input.Levels = check.Levels{}
	}
	for _, kind := range []check.Check{check.MatchesReference{}, check.NoExtraChurn{}, check.KeepsClaims{}, check.KeepsGenerated{}, check.StaysPut{}} {
		s.input.Levels[kind.Name()] = check.Off
	}
}

// NoteStruck tells which pods a fault has taken down.
func (s *Stage) NoteStruck(pods []string) {
	s.input.RealPods.Struck = append(s.input.RealPods.Struck, pods...)
}
