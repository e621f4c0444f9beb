package kubelet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"
)

// stored has objects' JSON by resource and name.
type stored map[string]string

func (s stored) Value(resource string, name cache.ObjectName) []byte {
	value, exists := s[resource+"/"+name.Name]
	if !exists {
		return nil
	}
	return []byte(value)
}

func (stored) Values(string) [][]byte { return nil }

// onNode is a pod with a life cycle, and no API server.
type onNode struct {
	Gomega
	t *testing.T
	lifeCycle
	simulated *simulated
	stored    stored
}

func place(t *testing.T, spec string) *onNode {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "1", Generation: 1}, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	n := &onNode{Gomega: NewWithT(t), t: t, simulated: newSimulated(func(cache.ObjectName, time.Duration) {}, 0), stored: stored{}}
	n.Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pod.Spec)).To(Succeed())
	n.lifeCycle = lifeCycle{pod: pod, runtime: n.simulated, needs: needs{objects{seen: n.stored}, pod}, now: metav1.Now(), wake: func(time.Duration) {}}
	return n
}

// statuses returns each that the pod has until it rests, in short.
func (n *onNode) statuses() (seen []string) {
	for !hasEnded(n.pod) {
		before := n.pod.Status.DeepCopy()
		n.Expect(n.advance(n.t.Context())).To(Succeed())
		if equality.Semantic.DeepEqual(before, &n.pod.Status) {
			break
		}
		words := []string{string(n.pod.Status.Phase)}
		for _, s := range containerStatuses(n.pod) {
			switch {
			case s.State.Waiting != nil:
				words = append(words, s.State.Waiting.Reason)
			case s.State.Terminated != nil:
				words = append(words, fmt.Sprint("exit-", s.State.Terminated.ExitCode))
			default:
				words = append(words, "runs")
			}
		}
		if isTrue(n.pod, corev1.PodReady) {
			words = append(words, "Ready")
		}
		seen = append(seen, strings.Join(words, " "))
		n.Expect(len(seen)).To(BeNumerically("<", 100), "it never rests")
	}
	return seen
}

func (n *onNode) expect(statuses ...string) {
	n.t.Helper()
	n.Expect(n.statuses()).To(Equal(statuses))
}

const plain, probed = "containers: [{name: a, image: one}]", "containers: [{name: a, image: one, readinessProbe: {}}]"

func TestContainersStartInOrderAndSidecarsEndLast(t *testing.T) {
	n := place(t, "initContainers: [{name: side, restartPolicy: Always}, {name: init}], "+plain)
	n.expect("Pending runs runs PodInitializing", "Running runs exit-0 runs", "Running runs exit-0 runs Ready")
	n.Expect(n.pod.Status.InitContainerStatuses[1].Ready).To(BeTrue())

	release := n.simulated.hold(HoldTerminating)
	n.pod.DeletionTimestamp = &n.now
	n.expect()
	release()
	n.expect("Succeeded exit-0 exit-0 exit-0")
}

func TestAPodWaitsForWhatItNeeds(t *testing.T) {
	n := place(t, `volumes: [{name: v, configMap: {name: settings}}, {name: w, secret: {secretName: extra, optional: true}}, {name: unused, secret: {secretName: none}}],
  containers: [{name: a, volumeMounts: [{name: v}, {name: w}], env: [{name: A, valueFrom: {secretKeyRef: {name: auth, key: password}}}]}]`)
	n.expect("Pending ContainerCreating")
	n.stored["configmaps/settings"] = "{}"
	n.expect("Pending CreateContainerConfigError")
	n.stored["secrets/auth"] = `{"data": {"user": ""}}`
	n.expect("Pending CreateContainerConfigError")
	n.Expect(n.pod.Status.ContainerStatuses[0].State.Waiting.Message).To(ContainSubstring("key password"))
	n.stored["secrets/auth"] = `{"data": {"password": ""}}`
	n.expect("Running runs", "Running runs Ready")
	clear(n.stored)
	n.expect()
}

func TestHoldsKeepAPodPendingAndThenUnready(t *testing.T) {
	n := place(t, probed)
	start, pass := n.simulated.hold(HoldPending), n.simulated.hold(HoldUnready)
	n.expect("Pending ContainerCreating")
	start()
	n.expect("Running runs")
	pass()
	n.expect("Running runs Ready")
	n.simulated.hold(HoldUnready)
	n.expect()

	without := place(t, plain)
	without.simulated.hold(HoldUnready)
	without.expect("Running runs", "Running runs Ready")
}

func TestTheRestartPolicySaysWhatFollowsACrash(t *testing.T) {
	for _, policy := range []string{"Always", "OnFailure"} {
		n := place(t, "restartPolicy: "+policy+", "+plain)
		n.statuses()
		n.simulated.setTrouble(n.pod, Crashes)
		loop := n.statuses()
		n.Expect(loop[:3]).To(HaveExactElements("Running exit-1", "Running CrashLoopBackOff", "Running runs"))
		n.Expect(loop).NotTo(ContainElement(HaveSuffix("Ready")))
		n.Expect(n.pod.Status.ContainerStatuses[0]).To(And(HaveField("RestartCount", int32(quickRestarts)), HaveField("State.Waiting.Reason", backingOff)))
		n.simulated.setTrouble(n.pod, noTrouble)
		n.expect()
		n.now.Time = n.now.Add(backOff)
		n.expect("Running runs", "Running runs Ready")
	}
	n := place(t, "restartPolicy: Never, "+plain)
	n.simulated.setTrouble(n.pod, Crashes)
	n.expect("Running runs", "Failed exit-1")
}

func TestAnImageEditRestartsTheContainer(t *testing.T) {
	n := place(t, plain)
	n.statuses()
	n.pod.Spec.Containers[0].Image, n.pod.Generation = "two", 2
	n.expect("Running ContainerCreating", "Running runs", "Running runs Ready")
	n.Expect(n.pod.Status.ContainerStatuses[0]).To(And(HaveField("Image", "two"), HaveField("RestartCount", int32(1))))
	n.Expect(n.pod.Status.ObservedGeneration).To(BeEquivalentTo(2))
}

func TestADeadlineFailsThePod(t *testing.T) {
	n := place(t, "activeDeadlineSeconds: 60, "+plain)
	n.expect("Running runs", "Running runs Ready")
	n.now.Time = n.now.Add(time.Minute)
	n.expect("Failed exit-0")
	n.Expect(n.pod.Status.Reason).To(Equal("DeadlineExceeded"))
}

func TestOnlyAJobsPodEndsByItself(t *testing.T) {
	for kind, last := range map[string]string{"Job": "Succeeded exit-0", "Other": "Running runs Ready"} {
		n := place(t, "restartPolicy: Never, "+plain)
		n.pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: kind, Controller: new(true)}}
		n.simulated.jobLull = time.Hour
		seen := n.statuses()
		n.Expect(seen).To(HaveExactElements("Running runs", "Running runs Ready"))
		n.simulated.jobLull = time.Nanosecond
		seen = append(seen, n.statuses()...)
		n.Expect(seen[len(seen)-1]).To(Equal(last))
	}
}

func TestAConditionThatAStepWroteStands(t *testing.T) {
	n := place(t, plain)
	n.statuses()
	n.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	n.expect()
}
