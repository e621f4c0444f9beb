package pattern

import (
	"context"
	"fmt"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

// The variants say what goes ahead. With none, it is the user's next step.
const (
	byDelete  = "delete"
	byWriter  = "other-writer"
	byProgram = "program"
	byBranch  = "branch"
	// byReplica lets a second replica start while the first is starting.
	byReplica = "replica"
	// atOnce holds nothing, and leaves the order of the branches to chance.
	atOnce = "at-once"
)

const noSharedItem = "the two touch no item in common"

// overtake holds a write, or a read's reply, while the user's next step goes ahead.
//
//   - delete: The step's object is deleted meanwhile.
//   - other-writer: Another client adds an annotation.
//   - program: Another program, or other work of this one, goes ahead.
//   - branch: The other branches of a `together` step do.
//   - replica: A second replica starts while the first is starting.
//   - at-once: Nothing is held, and the branches race.
var overtake = Pattern{
	Name: "overtake", AtStart: true, Variants: []string{byDelete, byWriter, byProgram, byBranch, byReplica, atOnce},
	Needs: func(f plan.Fault) string {
		switch f.Variant {
		case atOnce:
			return unless(f.Branch > 0, "a branch")
		case byBranch:
			return unless(f.Branch > 0 && needsCall(f) == "", "a branch, and a call")
		case byProgram:
			return unless(f.Other != "" && needsCall(f) == "", "another program, and a call")
		case "", byDelete:
			return unless(f.Through > 0 && needsCall(f) == "", "a later step to last through, and a call")
		}
		return needsCall(f)
	},
	Lacks: func(f plan.Fault, c *config.Config) string {
		return unless(f.Variant != byReplica || (&Proposals{Config: c}).actor(f.ActorName()).Replicas == 2, "replicas: 2")
	},
	Plans: func(p *Proposals) {
		p.overtakeByReplica(p.round(0))
		for _, r := range p.rounds() {
			if r.step().Together != nil {
				p.overtakeByBranches(r)
			} else {
				p.overtakeByNextStep(r)
				p.overtakeByDelete(r)
			}
			p.overtakeByWriter(r)
			p.overtakeByPrograms(r)
		}
	},
	Describe: describeOvertake,
	Arm:      armOvertake,
}

func (p *Proposals) overtakeByNextStep(r round) {
	next, exists, mayOverlap := p.next(r)
	// An invariant of the user's may tie together items that no call does.
	anyOrderShows := slices.ContainsFunc(p.Config.Invariants, func(i config.Invariant) bool { return i.Always != "" })
	for _, call := range r.All() {
		switch {
		case !exists:
		case !mayOverlap || call.BlocksStep:
			p.prune(1, waitsForActors)
		case call.Touches(next.Changed) || slices.ContainsFunc(next.Reads, call.Conflicts) || call.IsWrite && (next.step().Delete != nil || anyOrderShows):
			p.addOverlapping(r, next, onCall(r, call))
		default:
			p.prune(1, noSharedItem)
		}
	}
}

// overtakeByDelete deletes the object that the step wrote last. That concerns the
// object, and all that is made for it.
func (p *Proposals) overtakeByDelete(r round) {
	targets := r.step().Targets()
	if len(targets) == 0 || r.step().Delete != nil || r.Waits() {
		return
	}
	target := targets[len(targets)-1]
	if own := slices.IndexFunc(targets, func(t plan.Target) bool { return p.Config.CRD(t) != nil }); own >= 0 && p.Config.CRD(target) == nil {
		target = targets[own]
	}
	next, exists, _ := p.next(r)
	if _, err := plan.Object(p.through(r), target); err != nil || exists && next.step().Delete != nil && next.step().Delete.Same(target) {
		return
	}
	for _, call := range r.All() {
		if !call.IsWrite && call.Name != target.Name {
			p.prune(1, noSharedItem)
			continue
		}
		f := onCall(r, call)
		f.Variant, f.Through = byDelete, r.Last()+1
		p.addOn(p.through(r, plan.Step{Place: r.step().Place, Delete: &target}), f)
	}
}

func (p *Proposals) overtakeByWriter(r round) {
	for _, write := range r.Writes {
		// A patch may also be an apply that creates its object.
		isNew := write.Verb == "patch" && write.Occurrence == 1 && write.Subresource == "" &&
			slices.ContainsFunc(r.Children, func(child baseline.Child) bool { return child.Name == write.Name })
		if f := onCall(r, write); isEdit(write.Store, write.Verb) && !isNew {
			f.Variant = byWriter
			p.add(f)
		}
	}
}

// overtakeByPrograms also lets an actor overtake itself, if it has been seen to
// work on two things at once, or polls.
func (p *Proposals) overtakeByPrograms(r round) {
	polled := slices.DeleteFunc(slices.Clone(p.Base.Traces[0].Reads), func(read baseline.Call) bool { return read.Repeats < 3 })
	for _, other := range p.Config.Actors() {
		for _, call := range r.All() {
			rivals := slices.Concat(r.All(), polled)
			if other.Name == call.Actor && !slices.Contains(r.Concurrent, call.Actor) {
				rivals = polled
			}
			rivals = slices.DeleteFunc(slices.Clone(rivals), func(rival baseline.Call) bool { return rival.Actor != other.Name || rival.Is(call) })
			if f := onCall(r, call); slices.ContainsFunc(rivals, call.Conflicts) {
				f.Variant, f.Other = byProgram, other.Name
				p.add(f)
			} else if len(rivals) > 0 {
				p.prune(1, noSharedItem)
			}
		}
	}
}

// overtakeByReplica leaves out Kubernetes, where replicas elect a leader before they work.
func (p *Proposals) overtakeByReplica(start round) {
	for _, call := range start.All() {
		writesThere := slices.ContainsFunc(start.Writes, func(write baseline.Call) bool { return write.Actor == call.Actor && write.Store == call.Store })
		if f := onCall(start, call); writesThere && call.Store != history.Kubernetes && p.actor(call.Actor).Replicas == 2 {
			f.Variant = byReplica
			p.add(f)
		}
	}
}

func (p *Proposals) overtakeByBranches(r round) {
	p.add(plan.Fault{Variant: atOnce, Step: r.First, Branch: 1})
	for b, calls := range r.Branches {
		var rivals []baseline.Call
		for _, other := range slices.Concat(r.Branches[:b], r.Branches[b+1:]) {
			rivals = append(rivals, other.All()...)
		}
		for _, call := range calls.All() {
			if f := onCall(r, call); slices.ContainsFunc(rivals, call.Conflicts) {
				f.Variant, f.Branch = byBranch, b+1
				p.add(f)
			} else {
				p.prune(1, noSharedItem)
			}
		}
	}
}

func describeOvertake(f plan.Fault) string {
	if f.Variant == atOnce {
		return during(f) + "the branches begin at the same moment"
	}
	held := fmt.Sprintf("%s's %s is held", who(f), f.Call)
	if f.Call.Any {
		held = "the reply to " + held
	}
	switch f.Variant {
	case byDelete:
		return during(f) + held + " while the user deletes the step's object"
	case byWriter:
		return during(f) + held + " while another client annotates that object"
	case byProgram:
		if f.Other == f.ActorName() {
			return during(f) + held + " while its other work goes ahead"
		}
		return during(f) + held + " while " + traffic.Title(f.Other) + " goes ahead"
	case byReplica:
		return during(f) + held + " while its other replica starts"
	case byBranch:
		return during(f) + fmt.Sprintf("%s in branch %d while the others go ahead", held, f.Branch)
	}
	return during(f) + fmt.Sprintf("%s while the user takes step %d", held, f.Through)
}

// race is an overtake that is armed.
type race struct {
	stage   *trial.Stage
	fault   plan.Fault
	trap    *toxics.Trap
	planned int
}

func armOvertake(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	if f.Variant == atOnce {
		return trial.Armed{}, nil
	}
	r := &race{stage: s, fault: f, planned: s.Position()}
	if f.Call.Any {
		r.trap = s.Gate.HoldReply(s.After(f))
	} else {
		r.trap = s.Gate.Hold(s.Before(f))
	}
	return trial.Armed{Overlap: r.overlap, Heal: r.heal}, nil
}

func (r *race) held(ctx context.Context) (history.Operation, error) {
	if fired, err := awaitFiring(ctx, r.stage, r.planned); err != nil {
		return history.Operation{}, err
	} else if !fired {
		return history.Operation{}, trial.ErrUnfired
	}
	return r.trap.Reached(ctx)
}

func (r *race) overlap(ctx context.Context) error {
	if _, err := r.held(ctx); err != nil || r.fault.Variant == byBranch {
		return err
	}
	return overlap(ctx, r.stage)
}

func (r *race) heal(ctx context.Context) error {
	s := r.stage
	defer s.RestartClocks()
	defer r.trap.Release()
	held, err := r.held(ctx)
	if err != nil {
		return err
	}
	hasActed := s.LatestStepEnded
	switch r.fault.Variant {
	case byWriter:
		return r.annotate(ctx, held.Key)
	case byReplica:
		isOthers := s.Work(r.fault.ActorName(), toxics.Match{}, func(call history.Call) bool { return call.Client != held.Client }).Where
		if _, err := s.Await(ctx, s.Times.Deadline, func() bool { return calledSince(s, 0, isOthers) }); err != nil {
			return err
		}
	case byProgram:
		touched := model.Of(held.Store).Accesses(*held.Call)
		isRival := s.Work(r.fault.Other, toxics.Match{}, func(call history.Call) bool {
			return baseline.Call{Accesses: model.Of(call.Store).Accesses(call)}.Touches(touched)
		}).Where
		hasActed = func() bool { return calledSince(s, held.Began.Seq+1, isRival) }
	}
	if _, err := s.Await(ctx, s.Times.Patience, hasActed); err != nil {
		return err
	}
	// The others have gone ahead once they change no more, even if they poll.
	s.RestartClocks()
	return s.AwaitAtMost(ctx, s.Times.Deadline, func(status settle.Status) bool {
		return status.QuietFor(s.Times.Quiet) || status.Unchanged >= 2*s.Times.Quiet
	})
}

func (r *race) annotate(ctx context.Context, key string) error {
	if r.stage.Cluster == nil {
		return errNoCluster
	}
	other, err := r.stage.Cluster.OtherWriter(ctx)
	if err != nil {
		return err
	}
	if toxics.Interfere(r.stage.Recorder, traffic.OtherWriter, "annotate the object of the held write", func() error { return other.Annotate(ctx, key) }) != nil {
		return trial.ErrRefused
	}
	return nil
}
