package pattern

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/vary"
	"github.com/racelab/racelab/internal/input/manifests"
)

// deleteOrder deletes an object ahead of the one that names it. `cleans-up` judges how that ends.
var deleteOrder = Generator{
	Name: "delete-order", NeedsObject: true,
	Workloads: func(p *Proposals) {
		for _, r := range p.rounds() {
			objects, _ := plan.Applied(p.through(r)) // Without them, nothing is known to refer to anything.
			next, exists, _ := p.next(r)
			for _, o := range objects {
				target := plan.TargetOf(o)
				// The last moment at which it exists is the one with the most to clean up.
				if target.Name == "" || exists && (next.step().Delete == nil || !next.step().Delete.Same(target)) {
					continue
				}
				for _, other := range p.referentsOf(o, objects) {
					first := plan.TargetOf(other)
					steps := p.through(r, plan.Step{Place: other.Place, Delete: &first}, plan.Step{Place: o.Place, Delete: &target})
					p.generate(steps, plan.Situation{Step: r.Last() + 1, Object: &first, Edit: target.String()})
				}
			}
		}
	},
	Describe: func(s plan.Situation) string {
		return inStep(s, "the user deletes %s ahead of %s, which refers to it", s.Object, s.Edit)
	},
	Expect: uncompared,
}

// referentsOf leaves out an object's namespace, which it cannot be without.
func (p *Proposals) referentsOf(o manifests.Object, among plan.Objects) plan.Objects {
	return slices.DeleteFunc(p.Base.Referents(o, among), func(other manifests.Object) bool { return other.GetKind() == "Namespace" })
}

// The variants say what happens to the object that another refers to.
const referentEdited, referentLate, referentRemade = "edited", "late", "remade"

// referents changes an object that the subject names. All must end as if it had been so from the start.
//
//   - edited: It is edited.
//   - late: It comes late.
//   - remade: It is deleted and made again.
var referents = Generator{
	Name: "referent", Variants: []string{referentEdited, referentLate, referentRemade}, NeedsObject: true,
	Workloads: inScene(func(p *Proposals, s scene) {
		for _, o := range p.referentsOf(s.subject, s.others) {
			target := plan.TargetOf(o)
			if step, exists := p.editOf(s, o); exists {
				p.generate(p.through(s.round, step), plan.Situation{Variant: referentEdited, Step: s.Last() + 1, Object: &target})
			}
			p.generate(p.through(s.round, plan.Step{Place: o.Place, Delete: &target}, s.apply(o)), plan.Situation{Variant: referentRemade, Step: s.Last() + 1, Object: &target})
			without := s
			without.others = slices.DeleteFunc(slices.Clone(s.others), func(other manifests.Object) bool { return other == o })
			steps := without.anew(s.subject)
			p.generate(append(steps, s.apply(o)), plan.Situation{Variant: referentLate, Step: len(steps), Object: &target})
		}
	}),
	Describe: func(s plan.Situation) string {
		switch s.Variant {
		case referentLate:
			return inStep(s, "the user applies an object before %s, which it refers to", s.Object)
		case referentRemade:
			return inStep(s, "the user deletes %s, which another object refers to, and then makes it again", s.Object)
		}
		return inStep(s, "the user edits %s, which another object refers to", s.Object)
	},
	Oracle: judgedBy(check.PathIndependent{}),
	Expect: func(s plan.Situation, steps []plan.Step) []plan.Step {
		referent, isAbsent := plan.Object(steps, *s.Object)
		fresh, isFresh := plan.Fresh(steps)
		if isAbsent != nil || !isFresh {
			return nil
		}
		// What it needs itself, such as its namespace, stays ahead of it.
		var first, rest plan.Objects
		for _, o := range fresh[0].Apply {
			if target := plan.TargetOf(o); !target.Same(*s.Object) && plan.ApplyStep(fresh[0], o).Names(*s.Object) {
				rest = append(rest, o)
			} else if !target.Same(*s.Object) {
				first = append(first, o)
			}
		}
		steps = []plan.Step{plan.ApplyStep(fresh[0], append(first, referent)...), plan.ApplyStep(fresh[0], rest...)}
		return steps[:1+min(1, len(rest))]
	},
}

// editOf returns a step that changes one value of an object, so that it stays of the same form.
func (p *Proposals) editOf(s scene, o manifests.Object) (plan.Step, bool) {
	if o.GetAPIVersion() != "v1" || o.GetKind() != "Secret" && o.GetKind() != "ConfigMap" {
		edits, _ := vary.Edits(o.Unstructured, p.Config.CRD(plan.TargetOf(o)), 0, 1, func(edit vary.Edit) bool { return edit.HasEffect })
		if len(edits) == 0 {
			return plan.Step{}, false
		}
		return plan.MergeStep(s.step(), plan.TargetOf(o), edits[0].Patch), true
	}
	for _, field := range []string{"stringData", "data"} {
		data, _, _ := unstructured.NestedStringMap(o.Object, field)
		if len(data) == 0 {
			continue
		}
		key := slices.Min(slices.Collect(maps.Keys(data)))
		if o.GetKind() == "Secret" && field == "data" {
			plain, _ := base64.StdEncoding.DecodeString(data[key]) // The server has taken it.
			data[key] = base64.StdEncoding.EncodeToString([]byte(another(string(plain))))
		} else {
			data[key] = another(data[key])
		}
		return s.apply(changed(o, func(o manifests.Object) { _ = unstructured.SetNestedStringMap(o.Object, data, field) })), true // It was read there.
	}
	return plan.Step{}, false
}

// another returns a word for a word. Any other text may be a file in some format, which a line break does not spoil.
func another(text string) string {
	if strings.ContainsAny(text, " \n{[") {
		return text + "\n"
	}
	return text + "2"
}
