package pattern

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

const podEvicted, podFailed, podUnready = "evicted", "failed", "unready"

var podFates = map[string]string{
	podEvicted: "is evicted, as in a drain",
	podFailed:  "fails, as on a node that is short of memory",
	podUnready: "fails its readiness probe for a while",
}

// podDisruption strikes only pods that have an owner and are meant to go on
// running. For any other, to end is an outcome that the workload can ask for.
var podDisruption = Pattern{
	Name:     "pod-disruption",
	Variants: []string{podEvicted, podFailed, podUnready},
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
	fault, err := toxics.DisruptPod(s.Recorder, fmt.Sprintf("%s %s", f.Object, podFates[f.Variant]), func() error {
		switch f.Variant {
		case podEvicted:
			return pods.Evict(ctx, pod)
		case podFailed:
			return pods.Fail(ctx, pod)
		}
		return pods.Probe(ctx, pod, false)
	})
	if err != nil {
		return trial.Inapplicable("a budget or a webhook protects the pod\n%w", err)
	}
	if f.Variant == podUnready {
		if err := s.CatchUp(ctx); err != nil {
			return err
		}
		if err := s.AwaitIdle(ctx); err != nil {
			return err
		}
		// The operator may have deleted it meanwhile.
		if err := pods.Probe(ctx, pod, true); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return fault.Heal(ctx)
}
