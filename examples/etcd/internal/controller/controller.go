// Package controller keeps the members of an EtcdCluster. etcd's own list says who they are.
// Pods and claims follow that list, and the list changes by one member at a time.
package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/racelab/racelab/examples/etcd/api/v1"
)

// No event tells of a change within etcd.
const busyPeriod, idlePeriod = 500 * time.Millisecond, 2 * time.Second

// Reconciler makes one pass at a time.
type Reconciler struct {
	client.Client
	Image string
	Bug   Bug

	// added and restarting name members. Only the bugs rely on them.
	added, restarting string
}

// pass is one reconcile, with what it found at its start.
type pass struct {
	*Reconciler
	cluster *v1.EtcdCluster
	// pods and claims are by their members' names.
	pods   map[string]*corev1.Pod
	claims map[string]*corev1.PersistentVolumeClaim
	// quorum is nil if no member answers for one.
	quorum *quorum
}

// Reconcile keeps its period after a failure too, since a longer pause would leave a member down.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &pass{Reconciler: r, cluster: &v1.EtcdCluster{}}
	if err := r.Get(ctx, request.NamespacedName, p.cluster); err != nil || p.cluster.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	err := p.observe(ctx)
	if err == nil {
		err = p.report(ctx)
	}
	if err == nil {
		err = p.act(ctx)
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Info("the pass will be made again", "cause", err.Error())
	}
	if err != nil || !p.isDone() {
		return ctrl.Result{RequeueAfter: busyPeriod}, nil
	}
	return ctrl.Result{RequeueAfter: idlePeriod}, nil
}

func (p *pass) observe(ctx context.Context) error {
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	for _, list := range []client.ObjectList{&pods, &claims} {
		if err := p.List(ctx, list, client.InNamespace(p.cluster.Namespace), client.MatchingLabels(p.labels())); err != nil {
			return err
		}
	}
	p.pods, p.claims = ownedAmong(p.cluster, pods.Items), ownedAmong(p.cluster, claims.Items)
	p.quorum = p.askMembers(ctx)
	return nil
}

// ownedAmong leaves out what an earlier cluster of the same name has left to the collector.
func ownedAmong[T any, P interface {
	*T
	client.Object
}](cluster *v1.EtcdCluster, items []T) map[string]P {
	owned := map[string]P{}
	for i := range items {
		if item := P(&items[i]); metav1.IsControlledBy(item, cluster) {
			owned[item.GetName()] = item
		}
	}
	return owned
}

func (p *pass) act(ctx context.Context) error {
	if err := p.keepServices(ctx); err != nil {
		return err
	}
	names, err := p.keepRoster(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := p.keepMember(ctx, name); err != nil {
			return err
		}
	}
	if p.quorum == nil {
		return nil
	}
	if hasStrays, err := p.clearStrays(ctx); hasStrays || err != nil {
		return err
	}
	return p.changeOneMember(ctx)
}

func (p *pass) isDone() bool {
	return p.isHealthy() && len(p.quorum.members) == p.cluster.Spec.Size && len(p.pods) == p.cluster.Spec.Size && p.outdated() == nil
}

func (p *pass) report(ctx context.Context) error {
	before, status := p.cluster.DeepCopy(), &p.cluster.Status
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "Progressing", ObservedGeneration: p.cluster.Generation}
	if p.isDone() {
		ready.Status, ready.Reason, status.Leader = metav1.ConditionTrue, "Healthy", p.quorum.leader
	}
	status.ObservedGeneration = p.cluster.Generation
	if meta.SetStatusCondition(&status.Conditions, ready); equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	return p.Status().Update(ctx, p.cluster)
}
