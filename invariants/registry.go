package invariants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
)

// builtin returns a pointer to a zero value of each invariant in this package,
// but for those that are also checks of explore.
func builtin() []Invariant {
	return []Invariant{
		&EnoughWork{}, &AcknowledgedWrites{},
		&UniqueAllocation{}, &AllocationRecorded{}, &LeaksFreed{},
		&NoLostUpdate{}, &VersionResolves{}, &OrphansCollected{}, &SurvivesOutage{}, &MigrationComplete{},
		&ReachesIntent{}, &OneStepAtATime{}, &NoResurrection{},
		&ExclusiveRestart{}, &RequestsServed{},
		&StoresAgree{}, &VotersStayVoters{}, &MembersRestart{}, &MembersAgree{},
		&Linearizable{}, &WatchesComplete{},
	}
}

// checkStored rebuilds a built-in invariant from its parameters, and checks it.
// warns tells that the invariant itself calls its violation a warning.
func checkStored(ctx context.Context, declared history.Check, h *history.History) (_ *Violation, warns bool, err error) {
	if c := check.Zero(declared.Invariant); c != nil {
		if err := readParameters(declared, c); err != nil {
			return nil, false, err
		}
		found, err := c.Check(ctx, h)
		violation, err := fromCheck(found, err)
		return violation, found != nil && found.Warning, err
	}
	for _, invariant := range builtin() {
		if invariant.Name() != declared.Invariant {
			continue
		}
		if err := readParameters(declared, invariant); err != nil {
			return nil, false, err
		}
		violation, err := invariant.Check(ctx, h)
		return violation, false, err
	}
	return nil, false, errors.New("it is no built-in invariant, so only the test that defines it can check it")
}

func readParameters[T any](declared history.Check, into T) error {
	if len(declared.Parameters) == 0 {
		return nil
	}
	if err := json.Unmarshal(declared.Parameters, into); err != nil {
		return fmt.Errorf("read its parameters: %w", err)
	}
	return nil
}
