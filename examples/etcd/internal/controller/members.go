package controller

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// changeOneMember takes the next step towards the spec. It needs a quorum.
func (p *pass) changeOneMember(ctx context.Context) error {
	names := p.quorum.names()
	for _, name := range names {
		if member := p.quorum.members[name]; len(member.ClientURLs) > 0 && cannotStart(p.pods[name]) {
			return p.quorum.Remove(ctx, member.ID) // It is then added anew, on a new volume.
		}
	}
	for _, name := range names {
		if member := p.quorum.members[name]; member.IsLearner {
			return p.promote(ctx, name)
		}
	}
	surplus := slices.DeleteFunc(slices.Clone(names), p.isWanted)
	switch {
	case len(surplus) > 0 && p.Bug == LostQuorum:
		return p.stopThenRemove(ctx, surplus)
	case p.Bug == TwoAtOnce && p.outdated() != nil && (p.restarting == "" || isReady(p.pods[p.restarting])):
		return p.restart(ctx, p.outdated())
	case !p.isHealthy():
		return nil
	case len(names)-len(surplus) < p.cluster.Spec.Size:
		return p.add(ctx)
	case len(surplus) > 0:
		return p.remove(ctx, surplus[len(surplus)-1])
	case p.outdated() != nil:
		return p.restart(ctx, p.outdated())
	}
	return nil
}

func (p *pass) isWanted(name string) bool {
	for index := range p.cluster.Spec.Size {
		if name == p.nameAt(index) {
			return true
		}
	}
	return false
}

// cannotStart spots a member that keeps ending by itself, as one does that has lost its data.
func cannotStart(pod *corev1.Pod) bool {
	const killed = 137
	return pod != nil && slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		last := s.LastTerminationState.Terminated
		return !s.Ready && s.RestartCount >= 2 && last != nil && last.ExitCode != killed
	})
}

func (p *pass) add(ctx context.Context) error {
	index := 0
	for slices.Contains(p.quorum.names(), p.nameAt(index)) {
		index++
	}
	p.added = p.nameAt(index)
	return p.quorum.AddLearner(ctx, p.urlOf(p.added, peerPort))
}

func (p *pass) promote(ctx context.Context, name string) error {
	member := p.quorum.members[name]
	if len(member.ClientURLs) == 0 || p.Bug == StuckLearner && p.added != name {
		return nil
	}
	return p.quorum.Promote(ctx, member.ID)
}

// remove leaves the member's pod and claim to a later pass, which finds them to be strays.
func (p *pass) remove(ctx context.Context, name string) error {
	if p.Bug == LateRemoval {
		if err := p.discard(ctx, p.pods[name]); err != nil {
			return err
		}
	}
	return p.quorum.Remove(ctx, p.quorum.members[name].ID)
}

func (p *pass) stopThenRemove(ctx context.Context, names []string) error {
	running := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return p.pods[name] == nil })
	for _, name := range running {
		if err := p.discard(ctx, p.pods[name]); err != nil {
			return err
		}
	}
	if len(running) > 0 {
		return nil
	}
	return p.quorum.Remove(ctx, p.quorum.members[names[0]].ID)
}

// outdated returns a pod that has to be restarted, or nil.
func (p *pass) outdated() *corev1.Pod {
	for _, name := range slices.Sorted(maps.Keys(p.pods)) {
		if pod := p.pods[name]; pod.DeletionTimestamp == nil && !slices.Equal(pod.Spec.Containers[0].Args, p.arguments(name)) {
			return pod
		}
	}
	return nil
}

func (p *pass) restart(ctx context.Context, pod *corev1.Pod) error {
	p.restarting = pod.Name
	return p.discard(ctx, pod)
}

// clearStrays deletes the pods and claims of those that are no members, and reports whether there are any.
func (p *pass) clearStrays(ctx context.Context) (found bool, err error) {
	var strays []client.Object
	for _, name := range slices.Sorted(maps.Keys(p.pods)) {
		strays = append(strays, p.pods[name])
	}
	for _, name := range slices.Sorted(maps.Keys(p.claims)) {
		if p.Bug != OldVolume {
			strays = append(strays, p.claims[name])
		}
	}
	strays = slices.DeleteFunc(strays, func(o client.Object) bool { return slices.Contains(p.quorum.names(), o.GetName()) })
	for _, stray := range strays {
		if err := p.discard(ctx, stray); err != nil {
			return true, err
		}
	}
	return len(strays) > 0, nil
}

func (p *pass) discard(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(p.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}))
}
