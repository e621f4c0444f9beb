package check

import (
	"errors"
	"slices"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store/model"
)

// Input is what a run knows beyond its events. Checks take their parameters from it.
// Its JSON leaves out what other runs taught.
type Input struct {
	Run
	Times  settle.Times
	Levels Levels
	// Accounts has the user name of each actor that runs as a service account.
	Accounts map[string]string

	// Reference is nil in a run without a fault. No round before ComparedFrom is compared with it.
	Reference    *state.Reference `json:"-"`
	ComparedFrom int
	Oracle       Oracle
	// Generated are the fields that vary between runs.
	Generated []Generated `json:"-"`
	// Usual is what the other runs hold, for a run without a fault.
	Usual []Census `json:"-"`

	// Finished tells that every step ran its course.
	Finished bool
	// Began is the position at which the latest step began.
	Began int
	// StepFailure is a step that failed after a fault.
	StepFailure *StepFailure
	// Recoveries were each waited for, until it was over or the time was up.
	Recoveries []settle.Recovery
	// Starts are the stretches in which an actor was starting up.
	Starts []Stretch
	// Panics has the [PanicKind] of each panic in the history.
	Panics []string
	// Upgrade is nil unless a new release took over.
	Upgrade *Upgrade
	// Unready are moments at which the actors were idle while pods were held back.
	Unready []state.Settled
	// Disrupted is the position at which a pod was struck after the last step, or 0.
	Disrupted int
	// Restarted is the position at which the actors were restarted after the last step, or 0.
	Restarted int `json:",omitempty"`
	// HasFaults tells that its plan has.
	HasFaults bool `json:",omitempty"`
	// HasData tells that the config has that key.
	HasData bool `json:",omitempty"`
	// RealPods is nil unless they are.
	RealPods *RealPods `json:",omitempty"`
	// Probe is nil unless the run made one.
	Probe *Probe
	// Asides has one for each round of a run from which a reference is learnt.
	Asides []Aside

	// Always and Eventually are the user's conditions that apply.
	Always     []Always
	Eventually []Eventually
}

// Oracle says how a run is compared with its reference.
type Oracle struct {
	// Check names the check that compares. If it is empty, that is matches-reference.
	Check string
	// ChurnWarns tells that extra creations are what nearly any operator would do.
	ChurnWarns bool

	// Round is that in which the plan's situation begins, or 0.
	Round int `json:",omitempty"`
	// Field is what that round edits, if the edit should have an effect.
	Field string `json:",omitempty"`
	// Marks are the words that tell a first instance from a second.
	Marks [2]string `json:",omitzero"`
	// Restores tells that the round is a restore.
	Restores bool `json:",omitempty"`
	// RestartsAfter, unless it is 0, is how long a timer may take. The actors are restarted once all has been quiet for longer.
	RestartsAfter time.Duration `json:",omitempty"`
}

// IsPartial reports whether the check allows states that differ from the reference's.
func (o Oracle) IsPartial() bool { return isAmong(o.Check, EndsAlike{}, Coexists{}) }

// Name is that of the check that compares.
func (o Oracle) Name() string {
	if o.Check == "" {
		return MatchesReference{}.Name()
	}
	return o.Check
}

// Stretch is the events from one position up to, but without, another.
type Stretch struct {
	From int `json:"from"`
	To   int `json:"to"`
}

func (s Stretch) holds(position int) bool { return s.From <= position && position < s.To }

// Run is what most checks need to read a history.
type Run struct {
	Setting state.Setting  `json:"setting"`
	Actors  traffic.Actors `json:"actors"`
	Masks   state.Masks    `json:"masks"`
	// Settled has the start, and each round of steps that ran its course.
	Settled []state.Settled `json:"settled"`
}

// fits makes sure that the moments can be looked up in the history.
func (r Run) fits(h *history.History) error {
	if slices.ContainsFunc(r.Settled, func(s state.Settled) bool {
		return min(s.Began, s.Events) < 0 || max(s.Began, s.Events) > len(h.Events)
	}) {
		return errors.New("the settled steps are not within the history")
	}
	return nil
}

// stretchOf returns the events of a round that has settled.
func (r Run) stretchOf(h *history.History, round int) (Stretch, error) {
	if round < 0 || round >= len(r.Settled) {
		return Stretch{}, errors.New("the step is not within the history")
	}
	settled := r.Settled[round]
	return Stretch{settled.Began, max(settled.Began, settled.Events)}, r.fits(h)
}

// roundAt returns the index of the round that was the latest to begin by a position.
func (r Run) roundAt(position int) int {
	round := 0
	for i, settled := range r.Settled {
		if settled.Began <= position {
			round = i
		}
	}
	return round
}

func (r Run) reader(h *history.History) state.Reader {
	return state.Replay(r.Setting, h.Events).Reader(r.Masks)
}

// version is one state of a Kubernetes object.
type version struct {
	key      string
	revision int64
}

// authors returns the call that stored each version, where a gate saw it.
func authors(h *history.History) map[version]history.Operation {
	by := map[version]history.Operation{}
	for op := range h.Operations() {
		if op.Store == history.Kubernetes && traffic.Changed(*op.Result) && len(op.Result.Records) == 1 {
			stored := version{op.Result.Records[0].Key, op.Result.Records[0].Revision}
			if _, known := by[stored]; !known {
				by[stored] = op
			}
		}
	}
	return by
}

// object is a Kubernetes object at some moment, with its last change.
type object struct {
	model.Object
	event *history.Event
}

// objectsAfter returns the objects that the events leave, by the order of their last changes.
func objectsAfter(events []*history.Event) []object {
	var objects []object
	seen := map[string]bool{}
	for _, e := range slices.Backward(events) {
		if c := e.Change; c != nil && c.Store == history.Kubernetes && !seen[c.Key] {
			if seen[c.Key] = true; !c.Deleted {
				objects = append(objects, object{model.ObjectOf(c.Record), e})
			}
		}
	}
	slices.Reverse(objects)
	return objects
}

func isUser(op history.Operation) bool { return op.Client == traffic.User }
