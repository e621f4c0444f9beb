package pattern

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// A plan costs as much as its objects do. Of the representatives of one fault, the last meets all
// the objects, and so what their number brings out. The others try its place among a sample of them.

// takeSamples gives each plan that may have one its [Candidate.Sample].
func (p *Proposals) takeSamples() {
	crowd := crowdOf(p.Whole.Steps)
	if len(crowd) == 0 {
		return
	}
	rest, _ := yamlfile.Marshal(without(p.Whole.Steps, crowd)) // They were read from YAML.
	spare := slices.DeleteFunc(slices.Clone(crowd), func(name string) bool { return mentions(string(rest), name) })
	var sampled []*Candidate
	for i := range p.Candidates {
		c := &p.Candidates[i]
		isOwner := func(name string) bool { return mentions(aimOf(c.Faults[0]), name) }
		if c.standsBeforeLast && slices.ContainsFunc(crowd, isOwner) {
			sampled, spare = append(sampled, c), slices.DeleteFunc(spare, isOwner)
		}
	}
	if 2*len(spare) <= len(crowd) { // It would not pay for its own references.
		return
	}
	for _, c := range sampled {
		c.Sample = without(c.Steps, spare)
	}
}

// crowdOf returns the names of the objects of which a step applies many that differ only by an index in the name.
// A name that any other object has too is not among them.
func crowdOf(steps []plan.Step) (names []string) {
	var others []string
	for _, step := range steps {
		alike := map[string][]string{}
		for _, o := range step.Apply {
			text := strings.ReplaceAll(history.ValueOf(o.Object).String(), o.GetName(), index.ReplaceAllString(o.GetName(), "0"))
			alike[text] = append(alike[text], o.GetName())
		}
		for _, group := range alike {
			if len(group) > manyAlike {
				names = append(names, group...)
			} else {
				others = append(others, group...)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(others, name) })
}

// mentions reports whether a text has the name, and not only one with a longer index.
func mentions(text, name string) bool {
	return strings.Contains(text, name) && regexp.MustCompile(regexp.QuoteMeta(name)+`(\D|$)`).MatchString(text)
}

// without returns steps that apply no object of those names, but for the first of a step that has no other.
func without(steps []plan.Step, names []string) []plan.Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		steps[i].Apply = slices.DeleteFunc(slices.Clone(step.Apply), func(o manifests.Object) bool { return slices.Contains(names, o.GetName()) })
		if len(step.Apply) > 0 && len(steps[i].Apply) == 0 {
			steps[i].Apply = step.Apply[:1]
		}
	}
	return steps
}
