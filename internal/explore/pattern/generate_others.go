package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store/model"
)

// The variants say who the other writer is.
const byAutoscaler, byRestart, byAdmission = "autoscaler", "rollout-restart", "admission"

// otherWriters lets another rightful writer act.
//
//   - autoscaler: It writes to a scale subresource.
//   - rollout-restart: It does as `kubectl rollout restart` does.
//   - admission: It adds a container to each pod, as a mesh does.
var otherWriters = Generator{
	Name: "other-writer", Variants: []string{byAutoscaler, byRestart, byAdmission}, NeedsObject: true, IsForeign: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		if count, isScalable := p.scaleOf(s.subject); isScalable {
			p.generatePatch(s, byAutoscaler, *s.target(), fmt.Sprintf(`{"spec": {"replicas": %d}}`, count+1))
		}
		for _, child := range p.workloadsOf(s) {
			p.generatePatch(s, byRestart, child.Target, `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "2020-01-01T00:00:00Z"}}}}}`)
			// An actor that sets the count rightly puts it back.
			if child.Kind != "DaemonSet" && !slices.ContainsFunc(child.Set, func(leaf plan.Leaf) bool { return slices.Equal(leaf.Path, []string{"spec", "replicas"}) }) {
				p.generatePatch(s, byAutoscaler, child.Target, `{"spec": {"replicas": 2}}`)
			}
		}
		if slices.ContainsFunc(p.rounds()[:s.index], func(r round) bool { return r.StartsPods }) {
			policy, _ := manifests.Parse(s.subject.Place.File, []byte(injection)) // It is a constant.
			p.generate(append([]plan.Step{s.apply(policy...)}, s.anew(s.subject)...), plan.Situation{Variant: byAdmission, Step: 1, Object: s.target()})
		}
	}),
	Describe: func(s plan.Situation) string {
		switch s.Variant {
		case byAdmission:
			return "Admission adds a container and a toleration to each new pod"
		case byRestart:
			return inStep(s, "the user restarts %s, as kubectl rollout restart does", s.Object)
		}
		return inStep(s, "an autoscaler scales %s up", s.Object)
	},
	Oracle: func(s plan.Situation) check.Oracle {
		if s.Variant == byAdmission {
			return check.Oracle{Check: check.EndsAlike{}.Name()}
		}
		return check.Oracle{Check: check.SharesFields{}.Name()}
	},
	Expect: func(s plan.Situation, steps []plan.Step) []plan.Step {
		if s.Variant != byAdmission || len(steps) == s.Step {
			return nil
		}
		return slices.Delete(slices.Clone(steps), s.Step-1, s.Step)
	},
}

// injection does what the webhook of a service mesh does. It names the run's namespace, since a
// control plane that is used again takes a moment to forget it.
const injection = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: mesh}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions: [{name: of-the-run, expression: "request.namespace == '${NAMESPACE}' && object.spec.restartPolicy == 'Always'"}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/containers/-", value: Object.spec.containers{name: "mesh", image: "mesh.invalid/proxy:1"}},
           has(object.spec.tolerations) ? JSONPatch{op: "add", path: "/spec/tolerations/-", value: {"key": "mesh", "operator": "Exists"}}
                                        : JSONPatch{op: "add", path: "/spec/tolerations", value: [{"key": "mesh", "operator": "Exists"}]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: mesh, annotations: {` + model.InjectsAnnotation + `: "true"}}
spec: {policyName: mesh}
`

func (p *Proposals) generatePatch(s scene, variant string, target plan.Target, patch string) {
	step := plan.MergeStep(s.step(), target, []byte(patch))
	if variant == byAutoscaler {
		step.Patch.Subresource = "scale"
	}
	p.generate(p.through(s.round, step), plan.Situation{Variant: variant, Step: s.Last() + 1, Object: &target})
}

// scaleOf returns the count that an object's scale subresource has, if the object sets it.
func (p *Proposals) scaleOf(o manifests.Object) (count int64, exists bool) {
	crd := cmp.Or(p.Config.CRD(plan.TargetOf(o)), &unstructured.Unstructured{})
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, version := range versions {
		fields, _ := version.(map[string]any)
		if path, has, _ := unstructured.NestedString(fields, "subresources", "scale", "specReplicasPath"); has && fields["name"] == o.GroupVersionKind().Version {
			count, exists, _ = unstructured.NestedInt64(o.Object, strings.Split(path, ".")[1:]...)
		}
	}
	return count, exists
}

// workloadsOf returns the first child of each kind that rolls pods out, if it has a fixed name.
func (p *Proposals) workloadsOf(s scene) (children []baseline.Child) {
	for _, r := range p.rounds()[:s.index] {
		for _, child := range r.Children {
			rolls := child.APIVersion == "apps/v1" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, child.Kind)
			isNew := !slices.ContainsFunc(children, func(other baseline.Child) bool { return other.Kind == child.Kind })
			if rolls && isNew && !strings.ContainsAny(child.Name+child.Namespace, "*<") {
				children = append(children, child)
			}
		}
	}
	return children
}
