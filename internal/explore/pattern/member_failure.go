package pattern

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/toxics"
)

// The variants and the roles of a member's failure.
const (
	memberKilled     = "killed"
	memberPaused     = "paused"
	memberIsolated   = "isolated"
	cutFromPeers     = "cut-from-peers"
	cutFromOperator  = "cut-from-operator"
	cutFromAPIServer = "cut-from-apiserver"
	nodeLost         = "node-lost"
	volumeLost       = "volume-lost"

	primary, replica = "primary", "replica"
)

var memberFates = map[string]struct {
	fate toxics.MemberFate
	from realpods.Side
	text string
}{
	memberKilled:     {toxics.MemberKilled, 0, "is killed"},
	memberPaused:     {toxics.MemberPaused, 0, "is paused for a while"},
	memberIsolated:   {toxics.MemberCutOff, realpods.OtherPods | realpods.Programs | realpods.APIServer, "is cut off from the other pods, the operator and the API server for a while"},
	cutFromPeers:     {toxics.MemberCutOff, realpods.OtherPods, "is cut off from the other pods for a while"},
	cutFromOperator:  {toxics.MemberCutOff, realpods.Programs, "is cut off from the operator for a while"},
	cutFromAPIServer: {toxics.MemberCutOff, realpods.APIServer, "is cut off from the API server for a while"},
	nodeLost:         {toxics.NodeLost, 0, "loses its node"},
	volumeLost:       {toxics.VolumeLost, 0, "loses its volume"},
}

// memberFailure strikes the primary or a replica among real pods.
//
//   - killed: It gets SIGKILL, and restarts in place.
//   - paused: Its processes are stopped for a while.
//   - isolated: It is cut off from its peers, the operator and the API server.
//   - cut-from-peers: It is cut off from its peers alone.
//   - cut-from-operator: It is cut off from the operator alone.
//   - cut-from-apiserver: It is cut off from the API server alone.
//   - node-lost: It dies with its node. This needs several nodes.
//   - volume-lost: It is killed, and finds its volumes empty. This needs three members.
var memberFailure = Pattern{
	Name: "member-failure", Variants: memberFailureVariants(), Plans: proposeMemberFailures,
	Needs: func(f plan.Fault) string {
		if f.Call != nil && needsCall(f) != "" {
			return needsCall(f)
		}
		return unless(f.Object != nil && f.Variant != "" && (f.Role == primary || f.Role == replica), "an object, a variant, and the role primary or replica")
	},
	Describe: func(f plan.Fault) string {
		what := fmt.Sprintf("%s among the pods %s %s", map[string]string{primary: "the primary", replica: "a replica"}[f.Role], f.Object.Name, memberFates[f.Variant].text)
		if f.Call == nil {
			return fmt.Sprintf("After step %d, %s", f.Step, what)
		}
		return during(f) + fmt.Sprintf("once %s's %s has committed, %s", who(f), f.Call, what)
	},
	Arm: armMemberFailure,
}

// atWrites are the variants that get a plan at each write. Each other is milder than one of them, or much like it.
var atWrites = []string{memberKilled, memberIsolated, volumeLost}

// groupsAfter returns the members that a round leaves, by their groups.
func (p *Proposals) groupsAfter(round int) map[string][]check.Member {
	run, groups := p.Base.Example, map[string][]check.Member{}
	stable := p.Base.End().Namer(p.Base.Reference.Masks)
	for _, m := range check.Members(run.History.Events[:run.Settled[round].Events]) {
		group := stable(history.Kubernetes, m.Group)
		groups[group] = append(groups[group], m)
	}
	return groups
}

func proposeMemberFailures(p *Proposals) {
	if !p.Config.HasRealPods() {
		return
	}
	for _, r := range p.rounds() {
		before, after := p.groupsAfter(r.index-1), p.groupsAfter(r.index)
		for group, members := range after {
			if len(r.Writes) == 0 {
				p.prune(1, "the step changed nothing")
				continue
			}
			for _, f := range p.failuresOf(group, members, memberFailureVariants()) {
				f.Step = r.First
				p.add(f)
			}
			// What the group can bear is set by its smaller end.
			for _, f := range p.failuresOf(group, slices.MinFunc([][]check.Member{before[group], members}, func(a, b []check.Member) int { return len(a) - len(b) }), atWrites) {
				for _, write := range r.Writes {
					at := onCall(r, write)
					at.Variant, at.Object, at.Role = f.Variant, f.Object, f.Role
					p.add(at)
				}
			}
		}
	}
}

func memberFailureVariants() []string { return slices.Sorted(maps.Keys(memberFates)) }

// failuresOf returns the faults that a group should outlive, with no moment.
func (p *Proposals) failuresOf(group string, members []check.Member, variants []string) (faults []plan.Fault) {
	const fewestToLoseAVolume = 3 // A majority is then left.
	for _, role := range []string{primary, replica} {
		victim, exists := holderOf(role, members)
		for _, variant := range variants {
			switch {
			case !exists, variant == nodeLost && p.Config.Cluster.Nodes < 2, variant == volumeLost && (!victim.HasClaim || len(members) < fewestToLoseAVolume):
			case variant == cutFromAPIServer && !slices.ContainsFunc(p.Base.Example.History.Events, func(e *history.Event) bool {
				return e.Call != nil && strings.HasPrefix(e.Call.Client, realpods.Client(""))
			}):
				p.prune(1, "no pod calls the API server")
			default:
				faults = append(faults, plan.Fault{Variant: variant, Role: role, Object: &plan.Target{APIVersion: "v1", Kind: "Pod", Name: group}})
			}
		}
	}
	return faults
}

func holderOf(role string, members []check.Member) (check.Member, bool) {
	at := slices.IndexFunc(members, func(m check.Member) bool { return m.IsPrimary == (role == primary) })
	if at < 0 {
		return check.Member{}, false
	}
	return members[at], true
}

// failure is one that has been made, or that could not be.
type failure struct {
	*toxics.Fault
	err error
	// struck names the pods, and position is where that was.
	struck   []string
	position int
	// lasts tells that it is in force until it is healed.
	lasts bool
	// primary is the member that was struck, if it had that role.
	primary *check.Member
}

func armMemberFailure(ctx context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
	if s.RealPods() == nil {
		return trial.Armed{}, trial.Inapplicable("only real pods fail so; see cluster.pods")
	}
	if f.Call == nil {
		return trial.Armed{Heal: func(ctx context.Context) error {
			if err := s.AwaitSettled(ctx); err != nil {
				return err
			}
			s.ExpectFailover()
			return failMember(ctx, s, f).outlast(ctx, s)
		}}, nil
	}
	s.ExpectFailover()
	var made atomic.Pointer[failure]
	trap := s.Gate.DoAfter(s.After(f), func() { made.Store(failMember(ctx, s, f)) })
	return trial.Armed{Disarm: trap.Release, Heal: func(ctx context.Context) error {
		s.RestartClocks()
		err := s.AwaitAtMost(ctx, s.Times.Timeout, func(status settle.Status) bool {
			return made.Load() != nil || status.Unchanged >= s.Times.Deadline && !s.Health().IsRecovering(nil, false)
		})
		if err != nil {
			return err
		} else if made.Load() == nil {
			return trial.ErrUnfired
		}
		return made.Load().outlast(ctx, s)
	}}, nil
}

// failMember may be called from any goroutine.
func failMember(ctx context.Context, s *trial.Stage, f plan.Fault) *failure {
	var members []check.Member
	s.Recorder.View(func(h *history.History) { members = check.Members(h.Events) })
	stable := s.Namer()
	victim, exists := holderOf(f.Role, slices.DeleteFunc(slices.Clone(members), func(m check.Member) bool { return stable(history.Kubernetes, m.Group) != f.Object.Name }))
	if !exists {
		return &failure{err: realpods.ErrNotRunning}
	}
	how := memberFates[f.Variant]
	made := &failure{lasts: how.fate != toxics.MemberKilled && how.fate != toxics.VolumeLost}
	if victim.IsPrimary {
		made.primary = &victim
	}
	for _, m := range members {
		if m == victim || how.fate == toxics.NodeLost && m.Node == victim.Node {
			made.struck = append(made.struck, m.Name)
		}
	}
	pods, name := s.RealPods(), cache.NewObjectName(victim.Namespace, victim.Name)
	nothing := func(context.Context) error { return nil }
	made.Fault, made.err = toxics.FailMember(s.Recorder, how.fate, fmt.Sprintf("Pod %s %s", victim.Name, how.text), func() (func(context.Context) error, error) {
		switch how.fate {
		case toxics.MemberKilled:
			return nothing, pods.Kill(name)
		case toxics.VolumeLost:
			return nothing, pods.LoseVolumes(name)
		case toxics.NodeLost:
			return s.Cluster.Pods().LoseNode(ctx, victim.Node)
		case toxics.MemberPaused:
			resume, err := pods.Pause(name)
			return func(context.Context) error { resume(); return nil }, err
		}
		return pods.Cut(ctx, name, how.from)
	})
	made.position = s.Position()
	return made
}

// outlast keeps the fault until the others have done what they will about it, and heals it.
func (f *failure) outlast(ctx context.Context, s *trial.Stage) error {
	if errors.Is(f.err, realpods.ErrNotRunning) {
		return trial.Inapplicable("no Ready pod has that role at that moment")
	} else if f.err != nil {
		return f.err
	}
	s.NoteStruck(f.struck)
	if err := s.CatchUp(ctx); err != nil {
		return err
	}
	// A probe takes its time to notice, and the clients must have found their way to the rest.
	isServing := s.Cached(func() bool { return !s.HasData() || s.Health().IsWritableSince(f.position) })
	isSucceeded := s.Cached(func() bool { return f.primary == nil || hasSuccessor(*f.primary, s.Tracker.Events) })
	err := s.AwaitAtMost(ctx, s.Times.Timeout, func(status settle.Status) bool {
		return !f.lasts || status.Unchanged >= s.Times.Deadline && isServing() && isSucceeded()
	})
	if err != nil {
		return err
	}
	defer s.RestartClocks()
	return f.Heal(ctx)
}

// hasSuccessor reports whether a failover has come. A primary that is cut off may go on serving until then.
func hasSuccessor(struck check.Member, events []*history.Event) bool {
	return slices.ContainsFunc(check.Members(events), func(m check.Member) bool { return m.IsPrimary && m.Group == struck.Group && m.Name != struck.Name })
}
