package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const clientPort, peerPort = 2379, 2380

func (p *pass) peers() string { return p.cluster.Name + "-peers" }
func (p *pass) labels() map[string]string {
	return map[string]string{"etcd.example.com/cluster": p.cluster.Name}
}

func (p *pass) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.cluster.Namespace, Name: name, Labels: p.labels()}
}

// keep creates or updates a child.
func (p *pass) keep(ctx context.Context, child client.Object, edit func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, p.Client, child, func() error {
		if child.GetUID() != "" && !metav1.IsControlledBy(child, p.cluster) {
			return fmt.Errorf("%s is another's", child.GetName())
		}
		edit()
		return controllerutil.SetControllerReference(p.cluster, child, p.Scheme())
	})
	return err
}

func (p *pass) keepServices(ctx context.Context) error {
	clients, peers := &corev1.Service{ObjectMeta: p.meta(p.cluster.Name)}, &corev1.Service{ObjectMeta: p.meta(p.peers())}
	err := p.keep(ctx, clients, func() {
		clients.Spec.Selector = p.labels()
		clients.Spec.Ports = []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: clientPort, TargetPort: intstr.FromInt(clientPort)}}
	})
	if err != nil {
		return err
	}
	return p.keep(ctx, peers, func() {
		peers.Spec.Selector, peers.Spec.ClusterIP, peers.Spec.PublishNotReadyAddresses = p.labels(), corev1.ClusterIPNone, true
	})
}

// stateKey is that of the roster's entry which is "new" until all the founders have started.
const stateKey = "state"

// keepRoster returns the members' names, and keeps them in a ConfigMap for when there is no quorum to ask.
//
// A member's entry tells it how to join. That is emptied once it has, so that it cannot start again on an
// empty volume: it would vote as one that has the writes which it has acknowledged.
func (p *pass) keepRoster(ctx context.Context) ([]string, error) {
	roster := &corev1.ConfigMap{ObjectMeta: p.meta(p.cluster.Name + "-members")}
	if err := p.Get(ctx, client.ObjectKeyFromObject(roster), roster); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	entries := roster.Data
	switch {
	case p.quorum != nil:
		joining := slices.DeleteFunc(p.quorum.names(), func(name string) bool { return len(p.quorum.members[name].ClientURLs) > 0 })
		if entries[stateKey] != "new" || len(joining) == 0 {
			entries = p.rosterOf("existing", p.quorum.names(), joining)
		}
	case entries == nil && len(p.claims) > 0:
		return nil, errors.New("neither a quorum nor a roster tells who the members are")
	case entries == nil:
		var founders []string
		for index := range p.cluster.Spec.Size {
			founders = append(founders, p.nameAt(index))
		}
		entries = p.rosterOf("new", founders, founders)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(key string) bool { return key == stateKey })
	return names, p.keep(ctx, roster, func() { roster.Data = entries })
}

func (p *pass) rosterOf(state string, names, joining []string) map[string]string {
	var urls []string
	entries := map[string]string{stateKey: state}
	for _, name := range names {
		urls, entries[name] = append(urls, name+"="+p.urlOf(name, peerPort)), ""
	}
	for _, name := range joining {
		entries[name] = strings.Join(urls, ",")
	}
	return entries
}

// keepMember gives a member its claim and its pod.
func (p *pass) keepMember(ctx context.Context, name string) error {
	switch pod := p.pods[name]; {
	case pod != nil && (pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded):
		return p.discard(ctx, pod)
	case pod != nil:
		return nil
	case !p.isWanted(name) && (p.Bug == LateRemoval || p.Bug == LostQuorum): // They take it to be on its way out.
		return nil
	}
	if p.claims[name] == nil {
		if err := p.create(ctx, p.claimOf(name)); err != nil {
			return err
		}
	}
	return p.create(ctx, p.podOf(name))
}

func (p *pass) create(ctx context.Context, child client.Object) error {
	if err := controllerutil.SetControllerReference(p.cluster, child, p.Scheme()); err != nil {
		return err
	}
	return p.Create(ctx, child)
}

func (p *pass) claimOf(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: p.meta(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

func (p *pass) arguments(name string) []string {
	return []string{
		"--name=" + name, "--data-dir=/data/etcd", "--log-level=" + p.cluster.Spec.LogLevel,
		fmt.Sprint("--listen-client-urls=http://0.0.0.0:", clientPort), "--advertise-client-urls=" + p.urlOf(name, clientPort),
		fmt.Sprint("--listen-peer-urls=http://0.0.0.0:", peerPort), "--initial-advertise-peer-urls=" + p.urlOf(name, peerPort),
		// The operator makes that check itself, and does not wait 5 s after each change.
		"--strict-reconfig-check=false",
	}
}

func (p *pass) podOf(name string) *corev1.Pod {
	fromRoster := func(key string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: p.cluster.Name + "-members"}, Key: key}}
	}
	return &corev1.Pod{ObjectMeta: p.meta(name), Spec: corev1.PodSpec{
		Hostname: name, Subdomain: p.peers(), EnableServiceLinks: new(false), AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(5)),
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}},
		Containers: []corev1.Container{{
			Name: "etcd", Image: p.Image, Command: []string{"etcd"}, Args: p.arguments(name), VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
			Env: []corev1.EnvVar{{Name: "ETCD_INITIAL_CLUSTER", ValueFrom: fromRoster(name)}, {Name: "ETCD_INITIAL_CLUSTER_STATE", ValueFrom: fromRoster(stateKey)}},
			ReadinessProbe: &corev1.Probe{
				ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromInt(clientPort)}},
				PeriodSeconds: 1, TimeoutSeconds: 4, FailureThreshold: 2,
			},
		}},
	}}
}
