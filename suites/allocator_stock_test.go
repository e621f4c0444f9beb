package suites

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

// The API server repairs its bitmap of node ports at start-up. It frees a port
// at the third sighting without an owner, but each retry after a conflict
// counts as a sighting.
var stockAllocatorRace = race{
	name: "allocator", kind: "stock kube-apiserver 1.37.2", subjects: []string{"kube-apiserver"},
	needs: needing(etcd, fixtures.Stock("kube-apiserver", "1.37.2")),
}

var _ = stockAllocatorRace.schedule("repair-conflicts", row{"kube-apiserver": duplicate}, func(ctx context.Context, s *scene) {
	repairDuringCreate(ctx, s, 2)
})

var _ = stockAllocatorRace.schedule("create-in-flight", row{"kube-apiserver": held}, func(ctx context.Context, s *scene) {
	repairDuringCreate(ctx, s, 0)
})

func repairDuringCreate(ctx context.Context, s *scene, conflicts int) {
	const port = 30007
	store := must(s.Etcd(ctx, fixtures.EtcdOptions{}))
	cluster := must(s.Kubernetes(ctx, fixtures.KubernetesOptions{Etcd: store, Release: "1.37.2"}))
	nodePorts := invariants.Pool{Services: "/registry/services/specs/" + cluster.Namespace + "/", Bitmap: "/registry/ranges/servicenodeports"}
	s.Require(allocationInvariants(nodePorts)...)
	services := must(typedv1.NewForConfig(must(cluster.Config(ctx, "user")))).Services(cluster.Namespace)
	create := func(name string, nodePort int32) error {
		_, err := services.Create(ctx, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80, NodePort: nodePort}}},
		}, metav1.CreateOptions{})
		return err
	}

	// Each repair attempt reads the bitmap, and reads it again just before it writes.
	bitmapRead := func(nth int) *toxics.Trap {
		return s.Gate.Hold(toxics.Match{Client: "apiserver-b", Verb: "get", Key: nodePorts.Bitmap, Nth: nth})
	}
	repair := bitmapRead(1)
	var rereads []*toxics.Trap
	for attempt := 1; attempt <= conflicts; attempt++ {
		rereads = append(rereads, bitmapRead(2*attempt))
	}
	s.by("a second API server starts, and is about to repair the bitmap of node ports")
	second := must(cluster.AddAPIServer(ctx, "apiserver-b"))
	ready := inBackground(func() error { return second.Start(ctx) })
	must(repair.Reached(ctx))

	s.by("Service a asks for node port %d: the first API server sets the port's bit, and its write of the Service is held", port)
	write := s.Gate.Hold(toxics.Match{Client: "apiserver", Commits: true, Key: nodePorts.Services + "a"})
	created := inBackground(func() error { return create("a", port) })
	must(write.Reached(ctx))

	s.by("repair finds a bit with no Service: it frees a port at the third such sighting, and passes are normally 3 minutes apart")
	repair.Release()
	for i, reread := range rereads {
		must(reread.Reached(ctx))
		s.by("an unrelated Service changes the bitmap, so repair attempt %d conflicts; its retry counts as sighting %d of 3", i+1, i+2)
		Expect(create(fmt.Sprint("unrelated-", i+1), int32(30101+i))).To(Succeed())
		reread.Release()
	}
	Expect(<-ready).To(Succeed())

	s.by("repair has finished, and the write of Service a goes on")
	write.Release()
	Expect(<-created).To(Succeed())

	s.by("Service b asks for node port %d", port)
	Expect(create("b", port)).To(Or(Succeed(), MatchError(apierrors.IsInvalid, "a refusal")))
}

func inBackground(do func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- do() }()
	return result
}
