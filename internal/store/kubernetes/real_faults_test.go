package kubernetes_test

import (
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/pods"
	"github.com/racelab/racelab/toxics"
)

// These go on with the pods of testMembers.

var timesOut = MatchError(MatchRegexp("(?i)timeout|deadline exceeded"))

func (r realRun) addressOf(pod string) string { return Must(r.pod(pod))(r.t).Status.PodIP }

func (r realRun) asOperator(args ...string) (string, error) { return r.runIn("operator", args...) }

func testCalls(r realRun) {
	site := backstage.Of(r.site.Site)
	Check(r.t, site.IsolateApart("operator", nil))
	address := Must(r.RealPods().Join(r.ctx, site.NetworkOf("operator"), r.Namespace, r.site.Home("resolver")))(r.t)
	calls := Must(pods.Store{}.Open(r.ctx, r.site.Site, store.Needs{Exclusive: true}))(r.t).(*pods.Session)
	Check(r.t, calls.Carry(r.ctx, r.RealPods(), "operator", address))

	r.Expect(r.asOperator("get", "http://db-1.peers/etc/hostname", "get", "http://first:8080/etc/hostname")).To(Equal("db-1\n\ndb-0"))
	for _, name := range []string{"db-1", "first"} {
		r.Expect(r.site.Calls(r.t, "get")).To(ContainElement(And(
			HaveField("Client", "operator"), HaveField("Store", pods.Name), HaveField("Name", name), HaveField("Key", "/etc/hostname"), HaveField("Result.Outcome", history.OK))))
	}
	// Only the pod can have given that answer.
	r.Expect(r.asOperator("get", "https://db-1.peers:80/")).Error().To(MatchError(ContainSubstring("HTTP response to HTTPS client")))
	r.Expect(r.site.Calls(r.t, "connect")).To(ContainElement(And(HaveField("Name", "db-1"), HaveField("Key", ":80"), HaveField("Result.Outcome", history.OK))))

	r.site.Gate.Fail(toxics.Match{Store: pods.Name, Verb: "get"}, toxics.ServerError)
	r.Expect(r.asOperator("get", "http://db-1.peers/etc/hostname")).Error().To(MatchError(ContainSubstring("500")))
}

func testCuts(r realRun) {
	victim, url := cache.NewObjectName(r.Namespace, "db-0"), "http://"+r.addressOf("db-0")+"/etc/hostname"
	ways := map[realpods.Side][]func(timeout string) (string, error){
		realpods.OtherPods: {
			func(timeout string) (string, error) { return r.inPod("db-1", "within", timeout, "get", url) },
			func(timeout string) (string, error) {
				return r.inPod("db-1", "within", timeout, "get", "http://first:8080/etc/hostname")
			},
		},
		realpods.Programs: {
			func(timeout string) (string, error) { return r.asOperator("within", timeout, "get", url) },
			func(timeout string) (string, error) {
				return r.asOperator("within", timeout, "get", "http://first:8080/etc/hostname")
			},
		},
		realpods.APIServer: {func(timeout string) (string, error) { return r.inPod("db-0", "within", timeout, "api", "/version") }},
	}
	for cut := range ways {
		heal := Must(r.RealPods().Cut(r.ctx, victim, cut))(r.t)
		for side, calls := range ways {
			for i, call := range calls {
				if side == cut {
					r.Expect(call("500ms")).Error().To(timesOut, "side %d, way %d", side, i)
				} else {
					r.Expect(call("1m")).NotTo(BeEmpty())
				}
			}
		}
		Check(r.t, heal(r.ctx))
	}

	resume := Must(r.RealPods().Pause(victim))(r.t)
	r.Eventually(func() error {
		_, err := r.beside("within", "500ms", "get", url)
		return err
	}).Should(timesOut)
	resume()
	r.Expect(r.beside("get", url)).To(Equal("db-0"))
}

func testLosses(r realRun) {
	victim := cache.NewObjectName(r.Namespace, "db-1")
	awaitRestarts := func(count int32) {
		r.await("db-1", "Status.ContainerStatuses", ConsistOf(And(HaveField("RestartCount", count), HaveField("Ready", true))))
	}
	Check(r.t, r.RealPods().Kill(victim))
	awaitRestarts(1)
	r.Expect(r.inPod("db-1", "cat", "/data/a")).To(Equal("kept"))

	before := Must(r.pod("db-1"))(r.t)
	replace := Must(r.Pods().LoseNode(r.ctx, before.Spec.NodeName))(r.t)
	r.Expect(r.pod("db-1")).To(HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionFalse)))))
	r.Eventually(func() error {
		_, err := r.beside("within", "500ms", "get", "http://"+before.Status.PodIP)
		return err
	}).Should(MatchError(ContainSubstring("unreachable")))
	Check(r.t, replace(r.ctx))
	awaitRestarts(0)
	r.Expect(r.addressOf("db-1")).NotTo(Equal(before.Status.PodIP))
	r.Expect(r.inPod("db-1", "cat", "/data/a")).To(Equal("kept"))

	Check(r.t, r.RealPods().LoseVolumes(victim))
	awaitRestarts(1)
	r.Expect(r.inPod("db-1", "cat", "/data/a")).Error().To(MatchError(ContainSubstring("no such file")))
}
