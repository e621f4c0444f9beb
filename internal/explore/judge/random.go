package judge

import (
	"fmt"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// whatDiffers names the first write in which the actors went another way in a
// replay than in the run that showed the damage.
func whatDiffers(hit, miss *ledger.Record) string {
	ourRun, ourErr := hit.Run()
	theirRun, theirErr := miss.Run()
	if ourErr != nil || theirErr != nil || miss.Ended == ledger.Failed {
		return "A replay ended " + miss.Judgement.String() + "."
	}
	ours, theirs := writesOf(ourRun), writesOf(theirRun)
	describe := func(writes []baseline.Call, i int) string {
		if i == len(writes) {
			return "nothing"
		}
		return fmt.Sprintf("%s's %s", traffic.Title(writes[i].Actor), writes[i].Trigger)
	}
	for i := range min(len(ours), len(theirs)) + 1 {
		if a, b := describe(ours, i), describe(theirs, i); a != b {
			return fmt.Sprintf("The program does not always do the same: after %d writes that agree came %s here, and %s in a replay that ended %s.", i, a, b, miss.Judgement.Verdict)
		}
	}
	return fmt.Sprintf("A replay made the same writes and ended %s, so their timing or their content is random.", miss.Judgement.Verdict)
}

func writesOf(run baseline.Run) []baseline.Call {
	stable := state.Replay(run.Setting, run.History.Events).Namer(run.Masks)
	return baseline.CallsIn(run.History, check.Stretch{To: len(run.History.Events)}, run.Actors, stable).Writes
}
