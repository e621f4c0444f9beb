package kubelet

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const nodeName = "racelab-node"

// MaxNodes keeps the nodes' addresses within the first half of [Reserved].
const MaxNodes = 100

// NodeName returns that of the node with an index, from 0.
func NodeName(index int) string {
	if index == 0 {
		return nodeName
	}
	return fmt.Sprint(nodeName, "-", index+1)
}

// Register creates the Ready nodes on which pods are put, at least one, each with room for any of them.
func Register(ctx context.Context, config *rest.Config, addressRange netip.Prefix, count int) error {
	core, err := typedcorev1.NewForConfig(config)
	for index := 0; index < max(count, 1) && err == nil; index++ {
		err = register(ctx, core, addressRange, index)
	}
	return err
}

// Zone returns that of the node with an index. There are three, which take turns.
func Zone(index int) string { return "racelab-" + string(rune('a'+index%3)) }

func register(ctx context.Context, core typedcorev1.CoreV1Interface, addressRange netip.Prefix, index int) error {
	name := NodeName(index)
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("1k"), corev1.ResourceMemory: resource.MustParse("4Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Ti"), corev1.ResourcePods: resource.MustParse("10k"),
	}
	node, err := core.Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			corev1.LabelTopologyRegion: "racelab", corev1.LabelTopologyZone: Zone(index),
		}},
		Spec: corev1.NodeSpec{PodCIDR: addressRange.String()},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room, NodeInfo: corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64"},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: NodeAddress(addressRange, index).String()}, {Type: corev1.NodeHostName, Address: name},
			},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
			}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	// The API server taints a new node as not ready, and no controller here takes that off.
	node.Spec.Taints = nil
	_, err = core.Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}
