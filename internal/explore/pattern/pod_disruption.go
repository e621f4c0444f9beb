package pattern

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/server/kubelet"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

// The variants of the patterns on pods.
const (
	podEvicted     = "evicted"
	podFailed      = "failed"
	podUnready     = "unready"
	podTerminating = "terminating"
	podCrashLoop   = "crash-loop"
)

var podFates = map[string]string{
	podEvicted:     "is evicted, as in a drain",
	podFailed:      "fails, as on a node that is short of memory",
	podUnready:     "fails its readiness probe for a while",
	podTerminating: "is evicted, and stays Terminating for a while",
	podCrashLoop:   "is in a crash loop for a while",
}

// podTroubles are for the fates that last until the statuses have been judged.
var podTroubles = map[string]kubelet.Trouble{podUnready: kubelet.FailsProbes, podTerminating: kubelet.Lingers, podCrashLoop: kubelet.Crashes}

// podDisruption strikes a Ready pod that a step has started.
//
//   - evicted: It is evicted, as in a drain.
//   - failed: It turns Failed, and stays.
//   - unready: It is not Ready for a while.
//   - terminating: It is evicted, and stays Terminating for a while.
//   - crash-loop: Its containers keep failing for a while.
//
// It strikes only pods that have an owner and are meant to go on running. For any other, to end is an outcome that the workload can ask
// for.
var podDisruption = Pattern{
	Name:     "pod-disruption",
	Variants: []string{podEvicted, podFailed, podUnready, podTerminating, podCrashLoop},
	Needs: func(f plan.Fault) string {
		return unless(f.Object != nil && f.Variant != "", "an object and a variant")
	},
	Plans: func(p *Proposals) {
		for _, r := range p.rounds() {
			for _, pod := range r.Pods {
				for fate := range podFates {
					p.addOn(p.through(r), plan.Fault{Step: r.First, Object: &pod, Variant: fate})
				}
			}
		}
	},
	Describe: func(f plan.Fault) string {
		return fmt.Sprintf("After step %d, %s %s", f.Step, f.Object, podFates[f.Variant])
	},
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		if s.Cluster == nil || s.Cluster.Pods() == nil {
			return trial.Armed{}, trial.Inapplicable("the pods are real, and are left alone")
		}
		s.DisruptAtEnd(func(ctx context.Context) error { return disruptPod(ctx, s, f) })
		return trial.Armed{}, nil
	},
}

func disruptPod(ctx context.Context, s *trial.Stage, f plan.Fault) error {
	var serving []model.Object
	s.Recorder.View(func(h *history.History) { serving = check.ServingPods(h.Events) })
	stable := s.Namer()
	at := slices.IndexFunc(serving, func(pod model.Object) bool {
		return baseline.TargetOf(pod, s.Cluster.Namespace, stable).Same(*f.Object)
	})
	if at < 0 {
		return trial.ErrUnfired
	}
	pods, pod := s.Cluster.Pods(), cache.NewObjectName(serving[at].Metadata.Namespace, serving[at].Metadata.Name)
	trouble, lasts := podTroubles[f.Variant]
	cure := func() {}
	fault, err := toxics.DisruptPod(s.Recorder, fmt.Sprintf("%s %s", f.Object, podFates[f.Variant]), func() (err error) {
		if lasts {
			cure, err = pods.Afflict(ctx, pod, trouble)
		}
		switch {
		case err != nil:
		case f.Variant == podEvicted || f.Variant == podTerminating:
			err = pods.Evict(ctx, pod)
		case f.Variant == podFailed:
			err = pods.Fail(ctx, pod)
		}
		return err
	})
	if err != nil {
		return trial.Inapplicable("a budget or a webhook protects the pod\n%w", err)
	}
	if lasts {
		if err := s.AwaitHonestStatus(ctx); err != nil {
			return err
		}
	}
	cure()
	return fault.Heal(ctx)
}
