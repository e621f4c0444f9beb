package pattern

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

// The variants say what the second instance has of its own. secondName is that name, or that namespace.
const (
	ownName, ownNamespace = "name", "namespace"
	secondName            = "twin"
)

// secondInstance applies the subject again, and then deletes the first.
//
//   - name: Under another name.
//   - namespace: In another namespace.
var secondInstance = Generator{
	Name: "second-instance", Variants: []string{ownName, ownNamespace}, NeedsObject: true, IsForeign: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		add := func(variant string, second ...manifests.Object) {
			steps := p.through(s.round, s.apply(second...), plan.Step{Place: s.subject.Place, Delete: s.target()})
			p.generate(steps, plan.Situation{Variant: variant, Step: s.Last() + 1, Object: s.target()})
		}
		if slices.ContainsFunc(p.referentsOf(s.subject, s.others), func(o manifests.Object) bool { return p.Base.IsEdited(plan.TargetOf(o)) && !p.isCustom(o) }) {
			p.prune(1, "a second instance would be asked to manage what the first does")
		} else {
			add(ownName, p.renamed(s, secondName))
		}
		if moved, exists := p.moved(s); exists {
			add(ownNamespace, moved...)
		}
	}),
	Describe: func(s plan.Situation) string {
		if s.Variant == ownNamespace {
			return inStep(s, "the user applies %s in a second namespace too, and then deletes the first", s.Object)
		}
		return inStep(s, "the user applies %s under a second name too, and then deletes the first", s.Object)
	},
	Oracle: func(s plan.Situation) check.Oracle {
		first := s.Object.Name
		if s.Variant == ownNamespace {
			first = s.Object.Namespace
			if first == "" || first == manifests.RunNamespace {
				first = "<namespace>"
			}
		}
		return check.Oracle{Check: check.Coexists{}.Name(), Marks: [2]string{first, secondName}}
	},
	Expect: func(s plan.Situation, steps []plan.Step) []plan.Step {
		objects, _ := plan.Applied(steps) // They have no patch.
		objects = slices.DeleteFunc(objects, func(o manifests.Object) bool { return plan.TargetOf(o).Same(*s.Object) })
		if len(objects) == 0 {
			return nil
		}
		return []plan.Step{plan.ApplyStep(steps[0], objects...)}
	},
}

// renamed returns the subject under another name. Where its spec names a child, that gets another too.
func (p *Proposals) renamed(s scene, name string) manifests.Object {
	var children []baseline.Child
	for _, r := range p.rounds()[:s.index] {
		children = append(children, r.Children...)
	}
	return changed(s.subject, func(o manifests.Object) {
		o.SetName(name)
		spec, hasSpec := o.Object["spec"].(map[string]any)
		if !hasSpec {
			return
		}
		o.Object["spec"] = plan.ReplaceTexts(spec, func(text string) string {
			if text == s.subject.GetName() && !slices.ContainsFunc(s.others, func(other manifests.Object) bool { return other.GetName() == text }) {
				return name
			} else if slices.ContainsFunc(children, func(child baseline.Child) bool { return child.Name == text }) {
				return text + "-" + name
			}
			return text
		})
	})
}

// moved returns a second namespace, with copies of the objects in the subject's. It reports false if that has none.
func (p *Proposals) moved(s scene) (moved plan.Objects, exists bool) {
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName(secondName)
	home := p.Base.NamespaceOf(*s.target())
	moved = plan.Objects{{Unstructured: namespace, Place: s.subject.Place}}
	for _, o := range append(slices.Clip(s.others), s.subject) {
		if o.GetKind() == "Namespace" && o.GetName() == home {
			namespace.SetLabels(o.GetLabels())
		} else if p.Base.NamespaceOf(plan.TargetOf(o)) == home {
			moved = append(moved, changed(o, func(o manifests.Object) { o.SetNamespace(secondName) }))
		}
	}
	return moved, home != ""
}

// namespaceDeletion applies the objects in a namespace of their own, and deletes that. `cleans-up` judges how it ends.
var namespaceDeletion = Generator{
	Name: "namespace-deletion", IsForeign: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		if moved, exists := p.moved(s); exists {
			home := p.Base.NamespaceOf(*s.target())
			s.others = slices.DeleteFunc(slices.Clone(s.others), func(o manifests.Object) bool { return p.Base.NamespaceOf(plan.TargetOf(o)) == home })
			p.generate(append(s.anew(moved...), plan.Step{Place: s.subject.Place, Delete: new(plan.TargetOf(moved[0]))}), plan.Situation{Step: 1})
		}
	}),
	Describe: func(plan.Situation) string {
		return "The user applies the objects in a namespace of their own, and then deletes that"
	},
	Expect: uncompared,
}

// The variants say what is odd about the subject's metadata.
const (
	longName, dottedName, foreignLabels = "long-name", "dots", "labels"
	// longestName is the most that every kind and a label's value allow.
	longestName  = 63
	foreignValue = "of-another-tool"
)

// foreignKeys are labels that tools such as Argo CD and Helm put on all that they deploy.
var foreignKeys = []string{"app", "app.kubernetes.io/instance", "app.kubernetes.io/name"}

// oddMetadata gives the subject odd metadata.
//
//   - long-name: A name of 63 characters.
//   - dots: A name with a dot.
//   - labels: Another tool's labels.
var oddMetadata = Generator{
	Name: "metadata", Variants: []string{longName, dottedName, foreignLabels}, NeedsObject: true, IsForeign: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		add := func(variant string, change func(manifests.Object)) {
			steps := s.anew(changed(s.subject, change))
			p.generate(steps, plan.Situation{Variant: variant, Step: len(steps), Object: s.target()})
		}
		needsName := func(o manifests.Object) bool {
			return s.apply(o).Names(*s.target()) && p.Base.IsEdited(plan.TargetOf(o))
		}
		if name := s.subject.GetName(); slices.ContainsFunc(s.others, needsName) {
			p.prune(2, "another object that the operator manages goes by the name")
		} else {
			if len(name) < longestName-1 {
				add(longName, func(o manifests.Object) { o.SetName(name + "-" + strings.Repeat("x", longestName-len(name)-1)) })
			}
			add(dottedName, func(o manifests.Object) { o.SetName(name + ".v1") })
		}
		add(foreignLabels, func(o manifests.Object) {
			o.SetLabels(withForeign(o.GetLabels(), foreignKeys...))
			o.SetAnnotations(withForeign(o.GetAnnotations(), "example.com/tracking-id"))
		})
	}),
	Describe: func(s plan.Situation) string {
		odd := map[string]string{longName: "a name of 63 characters", dottedName: "a name with a dot", foreignLabels: "the labels and an annotation of another tool"}
		return inStep(s, "the user applies %s with %s", s.Object, odd[s.Variant])
	},
	Oracle: judgedBy(check.EndsAlike{}),
	Expect: func(s plan.Situation, steps []plan.Step) []plan.Step {
		last := steps[len(steps)-1]
		if len(last.Apply) != 1 {
			return nil
		}
		plain := changed(last.Apply[0], func(o manifests.Object) {
			o.SetName(s.Object.Name)
			o.SetLabels(withoutForeign(o.GetLabels()))
			o.SetAnnotations(withoutForeign(o.GetAnnotations()))
		})
		return append(slices.Clone(steps[:len(steps)-1]), plan.ApplyStep(last, plain))
	},
}

func withForeign(own map[string]string, keys ...string) map[string]string {
	all := map[string]string{}
	for _, key := range keys {
		all[key] = foreignValue
	}
	maps.Copy(all, own)
	return all
}

func withoutForeign(all map[string]string) map[string]string {
	maps.DeleteFunc(all, func(_, value string) bool { return value == foreignValue })
	if len(all) == 0 {
		return nil
	}
	return all
}
