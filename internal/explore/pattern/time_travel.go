package pattern

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

// beforeEdit goes back to the end of an earlier step, and not into its delete.
const beforeEdit = "before-edit"

const neverStale = "the operator never lists with resourceVersion=0, so it cannot be shown the past"

// timeTravel restarts the program on an old list of one kind, from a delete that a later step undid. It needs a client that lists with
// `resourceVersion=0`: client-go before v0.35, or with `KUBE_FEATURE_WatchListClient=false`.
//
//   - before-edit: The list is from before an edit.
var timeTravel = Pattern{
	Name: "time-travel", Variants: []string{beforeEdit},
	Needs: func(f plan.Fault) string {
		return unless(f.Kind != "" && f.Back > 0, "a kind, and an earlier step to go back to")
	},
	Plans: func(p *Proposals) {
		rounds := p.rounds()
		for i, r := range rounds {
			if later := slices.IndexFunc(rounds[i:], func(other round) bool { return other.step().Undoes(r.step()) }); later >= 0 {
				p.addFromPast(r, plan.Fault{Step: rounds[i+later].First, Back: r.First}, func(kind string) bool { return kind == r.Deleted })
			}
			if i > 0 {
				p.addFromPast(r, plan.Fault{Variant: beforeEdit, Step: r.First, Back: rounds[i-1].First}, func(kind string) bool {
					return slices.ContainsFunc(r.Changed, func(a model.Access) bool { return a.Store == history.Kubernetes && a.Kind == kind })
				})
			}
		}
	},
	Describe: func(f plan.Fault) string {
		when := "at the delete in"
		if f.Variant == beforeEdit {
			when = "after"
		}
		return fmt.Sprintf("After step %d, %s restarts and first sees %s as they were %s step %d", f.Step, who(f), f.Kind, when, f.Back)
	},
	Oracle: func(f plan.Fault) check.Oracle { return check.Oracle{ChurnWarns: f.Variant == beforeEdit} },
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		return trial.Armed{Heal: func(ctx context.Context) error { return restartInThePast(ctx, s, f) }}, nil
	},
}

func (p *Proposals) addFromPast(r round, f plan.Fault, differs func(kind string) bool) {
	before := len(p.Candidates)
	for _, list := range r.StaleLists {
		f.Actor, f.Kind = list.Actor, list.Kind
		if differs(list.Kind) {
			p.add(f)
		}
	}
	if len(p.Candidates) == before && p.Config.Cluster != nil {
		p.prune(1, neverStale)
	}
}

// restartInThePast restarts the actor on an API server whose cache of one kind
// stopped earlier, and catches up only later.
func restartInThePast(ctx context.Context, s *trial.Stage, f plan.Fault) error {
	if err := s.AwaitSettled(ctx); err != nil {
		return err
	}
	revision := pastRevision(s, f.Back, f.Variant == beforeEdit)
	if revision == 0 {
		return trial.Inapplicable("the step to go back to changed nothing")
	}
	ofKind := s.Work(f.ActorName(), toxics.Match{Kind: f.Kind}, nil)
	release := func() {}
	defer func() { release(); s.RestartClocks() }()
	err := killAndRestart(ctx, s, f.ActorName(), func() error {
		trap, releaseEvents := s.Gate.ListFromPast(ofKind, revision), s.Gate.DeferEvents(ofKind)
		release = func() { trap.Release(); releaseEvents() }
		return nil
	})
	waitErr := doAll(ctx, s.AwaitRecovery, s.AwaitIdle, s.AwaitIdle)
	return cmp.Or(err, waitErr)
}

// pastRevision returns that of an earlier step's delete, or of its end.
func pastRevision(s *trial.Stage, step int, atEnd bool) (revision int64) {
	back := plan.RoundOf(s.Rounds, step)
	if back == 0 || back >= s.Round {
		return 0
	}
	for _, e := range s.Tracker.Events[s.Began(back):s.Began(back+1)] {
		switch {
		case e.Change == nil || e.Change.Store != history.Kubernetes:
		case atEnd:
			revision = max(revision, e.Change.Revision)
		case baseline.IsDeletionOf(*e.Change, s.Rounds[back].Steps[0].Delete):
			return e.Change.Revision
		}
	}
	return revision
}
