package invariants

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/racelab/racelab/history"
)

// builtin returns a pointer to a zero value of each invariant in this package.
func builtin() []Invariant {
	return []Invariant{
		&matchesReference{}, &noExtraChurn{}, &stopsWriting{}, &KeepsRunning{}, &Always{}, &Eventually{},
		&EnoughWork{}, &AcknowledgedWrites{},
		&UniqueAllocation{}, &AllocationRecorded{}, &LeaksFreed{},
		&NoLostUpdate{}, &VersionResolves{}, &OrphansCollected{}, &SurvivesOutage{}, &MigrationComplete{},
		&ReachesIntent{}, &OneStepAtATime{}, &NoResurrection{},
		&ExclusiveRestart{}, &RequestsServed{},
		&StoresAgree{}, &VotersStayVoters{}, &MembersRestart{}, &MembersAgree{},
		&Linearizable{}, &WatchesComplete{},
	}
}

func rebuild(check history.Check) (Invariant, error) {
	for _, invariant := range builtin() {
		if invariant.Name() != check.Invariant {
			continue
		}
		if len(check.Parameters) > 0 {
			if err := json.Unmarshal(check.Parameters, invariant); err != nil {
				return nil, fmt.Errorf("read its parameters: %w", err)
			}
		}
		return invariant, nil
	}
	return nil, errors.New("it is no built-in invariant, so only the test that defines it can check it")
}
