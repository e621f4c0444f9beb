package test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/racelab/racelab"
	v1 "github.com/racelab/racelab/examples/operator/api/v1"
	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

func TestPinnedRaces(t *testing.T) {
	t.Parallel()
	RegisterFailHandler(Fail)
	ctrl.SetLogger(GinkgoLogr)
	Expect(v1.AddToScheme(scheme.Scheme)).To(Succeed())
	RunSpecs(t, "pinned races")
}

// A race pinned by hand, against a manager in the test's own process.
var _ = DescribeTable("when the reply to the warm-up Job's create is lost", func(ctx SpecContext, bug controller.Bug, verdict types.GomegaMatcher) {
	lab, err := racelab.Start(ctx, racelab.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(lab.Close)
	cluster, err := lab.Kubernetes(ctx, fixtures.KubernetesOptions{})
	Expect(err).NotTo(HaveOccurred())
	crd, err := os.ReadFile("../config/crd/bases/demo.example.com_caches.yaml")
	Expect(err).NotTo(HaveOccurred())
	Expect(cluster.Apply(ctx, crd)).To(Succeed())
	Expect(cluster.Observe(ctx, batchv1.SchemeGroupVersion.WithKind("Job"))).To(Succeed())
	operator := startManager(ctx, cluster, bug)

	lab.Gate.LoseReply(toxics.Match{Client: "operator", Verb: "create", Kind: "Job"})
	movedOn := lab.Gate.Notice(toxics.Match{Client: "operator", Verb: "create", Kind: "Pod"})
	cache := &v1.Cache{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "demo"}, Spec: v1.CacheSpec{Replicas: 1}}
	Expect(operator.Create(ctx, cache)).To(Succeed())
	Expect(movedOn.Done(ctx)).Error().NotTo(HaveOccurred())

	Expect(lab.Check(ctx, invariants.Always{Title: "one warm-up", CEL: "size(objects) <= 1"})).To(verdict)
},
	Entry("the buggy operator warms up twice", controller.LostReply, racelab.Violate("always")),
	Entry("the fixed one does not", controller.Bug(""), racelab.Hold()),
)

func startManager(ctx context.Context, cluster *fixtures.Kubernetes, bug controller.Bug) client.Client {
	gated, err := cluster.Config(ctx, "operator")
	Expect(err).NotTo(HaveOccurred())
	mgr, err := ctrl.NewManager(gated, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	Expect(err).NotTo(HaveOccurred())
	reconciler := &controller.CacheReconciler{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Bug: bug}
	Expect(reconciler.SetupWithManager(ctx, mgr)).To(Succeed())
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	DeferCleanup(func() error { return <-ended })
	return mgr.GetClient()
}

// moved returns the project after it has moved to another folder.
func (p project) moved() project {
	old := p.dir
	p.dir = filepath.Join(p.t.TempDir(), "elsewhere")
	p.Expect(os.Rename(old, p.dir)).To(Succeed())
	return p
}

func (p project) expectAPinToOutlastAMove(config string, f explore.Finding) {
	plan, err := os.ReadFile(filepath.Join(f.Dir, "plan.yaml"))
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(string(plan) + f.Spec + f.Test).NotTo(ContainSubstring(p.dir))
	p.Expect(os.MkdirAll(p.path("test/races"), 0o750)).To(Succeed())
	p.Expect(os.WriteFile(p.path("test/races/lost-service.yaml"), plan, 0o600)).To(Succeed())

	p = p.moved()
	p.Expect(p.racelab(1, "replay", "test/races")).To(ContainSubstring(f.ID))
	p.Expect(os.ReadFile(p.path("racelab-out/_replay/junit.xml"))).To(ContainSubstring(`<testsuite name="lost-service" tests="1" failures="1"`))
	p.use(config, "").racelab(0, "replay", "test/races")
}
