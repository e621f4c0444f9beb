package trial

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
)

func TestRealPodsNeedUserNamespacesAndAClusterOfOurOwn(t *testing.T) {
	g, c := NewWithT(t), &config.Config{Cluster: &config.Cluster{Pods: config.RealPods}}
	allows, refuses := func() error { return nil }, func() error { return errors.New("operation not permitted") }

	g.Expect(checkRealPods(c, Options{}, allows)).To(Succeed())
	g.Expect(checkRealPods(&config.Config{Cluster: &config.Cluster{}}, Options{}, refuses)).To(Succeed())
	g.Expect(checkRealPods(c, Options{}, refuses)).To(MatchError(And(ContainSubstring("operation not permitted"), ContainSubstring("sysctl"))))
	g.Expect(checkRealPods(c, Options{Kubeconfig: "file"}, allows)).To(MatchError(ContainSubstring("remove cluster.pods, or --kubeconfig")))
}
