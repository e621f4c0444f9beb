package perform

import (
	"context"
	"errors"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
)

// mostDryRuns bounds those of one vary step.
const mostDryRuns = 500

var errScreened = errors.New("the edits have been screened")

// screen takes steps of which the last is a vary step, and keeps only what the API server says of its edits.
func (r *Runner) screen(ctx context.Context, a trial.Attempt) ledger.Record {
	d := &dryRuns{config: r.config, steps: a.Plan.Steps}
	a.Faults = []trial.Fault{d}
	record := ledger.Record{Ended: ledger.Finished, Seconds: r.try(ctx, a).Seconds}
	if err := ledger.Discard(a.Dir); err != nil {
		record.Ended, record.Reason = ledger.Failed, err.Error()
	}
	if record.Accepted = d.accepted; d.accepted == nil && ctx.Err() != nil {
		record.Ended = ledger.Cut
	}
	return record
}

// dryRuns implements [trial.Fault].
type dryRuns struct {
	config *config.Config
	steps  []plan.Step
	// accepted is nil until all have been made.
	accepted []bool
}

func (d *dryRuns) String() string   { return "The edits are tried as dry runs" }
func (d *dryRuns) Spec() plan.Fault { return plan.Fault{Step: len(d.steps)} }

func (d *dryRuns) Arm(_ context.Context, s *trial.Stage) (trial.Armed, error) {
	return trial.Armed{Heal: func(ctx context.Context) error {
		if err := s.AwaitSettled(ctx); err != nil {
			return err
		}
		var accepted []bool
		pattern.Edits(d.config, d.steps, func(edit plan.Patch) bool {
			if len(accepted) == mostDryRuns {
				return false
			}
			accepted = append(accepted, s.WouldChange(ctx, edit))
			return accepted[len(accepted)-1]
		})
		if ctx.Err() == nil {
			d.accepted = accepted
		}
		s.Cancel(errScreened)
		return errScreened
	}}, nil
}
