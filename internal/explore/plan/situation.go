package plan

import (
	"slices"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Situation tells that racelab has made up some of a plan's steps, and by which relation they are judged.
// Its generator says which fields it reads.
type Situation struct {
	Place   yamlfile.Place `yaml:"-"`
	Name    string         `yaml:"name"`
	Variant string         `yaml:"variant,omitempty"`
	// Step is the first that it is about, from 1.
	Step   int     `yaml:"step"`
	Object *Target `yaml:"object,omitempty"`
	// Edit tells a change in words. Field is its path, if the change should have an effect.
	Edit  string `yaml:"edit,omitempty"`
	Field string `yaml:"field,omitempty"`
}

// IsPlain reports whether the plan is only its steps, with no fault and no situation.
func (p Plan) IsPlain() bool { return len(p.Faults) == 0 && p.Situation == nil }

// Plain returns the plan's steps alone.
func (p Plan) Plain() Plan {
	p.Faults, p.Situation = nil, nil
	return p
}

// FirstStep is where the plan's situation or first fault begins. The plan must not be plain.
func (p Plan) FirstStep() int {
	if p.Situation != nil {
		return p.Situation.Step
	}
	return p.Faults[0].Step
}

// moveSituation migrates formats 2 and 3, which have three situations among the faults.
func (p *Plan) moveSituation() {
	for i, f := range p.Faults {
		if slices.ContainsFunc([]string{"vary", "delete-order", "path-independence"}, func(name string) bool { return Spells(f.Pattern, name) }) {
			p.Situation = &Situation{Place: f.Place, Name: f.Pattern, Variant: f.Variant, Step: f.Step, Object: f.Object, Edit: f.Edit}
			p.Faults = slices.Delete(p.Faults, i, i+1)
			return
		}
	}
}
