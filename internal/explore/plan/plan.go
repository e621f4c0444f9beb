// Package plan is what is stored of one run of explore: the user's steps, and a
// list of faults. It reads every released format.
package plan

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/redact"
)

// The versions of plan.yaml that this release writes.
const (
	Format = 2
	// referringFormat adds references to the user's files, in place of secrets.
	referringFormat = 3
	// situatedFormat adds situation, foreign, and the step restore.
	situatedFormat = 4
	// requestFormat adds the steps http, sql and data.
	requestFormat = 5
)

// Reference stands in the id of a run without a fault, where a plan has its pattern.
const Reference = "reference"

// Plan is some steps, and the faults that act during them.
type Plan struct {
	Place  yamlfile.Place `yaml:"-"`
	Format int            `yaml:"format"`
	// Config lists where racelab.yaml may be. The first that exists is used.
	Config   []string `yaml:"config,omitempty"`
	Workload string   `yaml:"workload"`
	// Partial tells that the steps do not end as the workload does, so that its
	// eventually invariants do not apply.
	Partial bool `yaml:"partial,omitempty"`
	// Foreign tells that they do what the workload has no part of, so that none of its invariants applies.
	Foreign   bool       `yaml:"foreign,omitempty"`
	Situation *Situation `yaml:"situation,omitempty"`
	Faults    []Fault    `yaml:"faults"`
	Steps     []Step     `yaml:"steps"`
}

// Patterns names the plan's patterns, as in "crash+failed-write".
func (p Plan) Patterns() string {
	if p.IsPlain() {
		return Reference
	}
	var names []string
	if p.Situation != nil {
		names = append(names, p.Situation.Name)
	}
	for _, f := range p.Faults {
		names = append(names, f.Pattern)
	}
	return strings.Join(names, "+")
}

// Key is equal for equal steps or faults, wherever they were written. It is a hash,
// and of the texts themselves: resolve a plan that was read before you ask for its key.
func Key[T Step | Fault | *Situation](list []T) string {
	text, _ := yamlfile.Marshal(list) // They were read from YAML, or made of such parts.
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// Without returns the plan less the given steps, unless its situation or a fault needs one.
func (p Plan) Without(drop ...int) (Plan, bool) {
	steps := p.Steps
	p.Steps, p.Faults = nil, slices.Clone(p.Faults)
	// renumbered[n] is the new number of step n.
	renumbered := make([]int, len(steps)+1)
	for i, step := range steps {
		if !slices.Contains(drop, i+1) {
			p.Steps = append(p.Steps, step)
			renumbered[i+1] = len(p.Steps)
		}
	}
	var numbers []*int
	for i := range p.Faults {
		numbers = append(numbers, &p.Faults[i].Step, &p.Faults[i].Through, &p.Faults[i].Back)
	}
	if p.Situation != nil {
		p.Situation = new(*p.Situation)
		numbers = append(numbers, &p.Situation.Step)
	}
	for _, number := range numbers {
		if *number > 0 && renumbered[*number] == 0 {
			return p, false
		}
		*number = renumbered[*number]
	}
	return p, len(p.Steps) > 0
}

// Marshal returns the plan as plan.yaml holds it, under a comment. In place of a
// text that holds a secret, it tells where the user wrote that.
func (p Plan) Marshal(comment string) ([]byte, error) {
	steps, refers := withReferences(p.Steps)
	p.Format, p.Steps, p.Faults = Format, steps, slices.Clone(p.Faults)
	isNewRequest := func(s Step) bool { return s.IsRequest() && s.Exec == nil }
	switch {
	case slices.ContainsFunc(steps, func(s Step) bool { return slices.ContainsFunc(s.Branches(), isNewRequest) }):
		p.Format = requestFormat
	case p.Situation != nil || p.Foreign || slices.ContainsFunc(steps, func(s Step) bool { return s.Restore != nil }):
		p.Format = situatedFormat
	case refers:
		p.Format = referringFormat
	}
	if p.Situation != nil {
		p.Situation = new(*p.Situation)
		p.Situation.Edit = redact.Text(p.Situation.Edit)
	}
	for i := range p.Faults {
		p.Faults[i].Edit = redact.Text(p.Faults[i].Edit)
	}
	text, err := yamlfile.Marshal(p)
	line := strings.Join(strings.FieldsFunc(redact.Text(comment), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	return append([]byte("# "+line+"\n"), text...), err
}

// Parse reads data as the plan at path. Whether each fault has what its pattern
// needs is for package pattern to say. Its steps can run once [Sources.Resolve] has seen them.
func Parse(path string, data []byte) (Plan, error) {
	var p Plan
	document, err := OneDocument(path, data)
	if err != nil {
		return p, err
	}
	format, ok := document.Field("format")
	if !ok {
		return p, document.Place().Errorf("this is no racelab plan: it has no format")
	}
	if err := format.Decode(&p.Format); err != nil {
		return p, err
	}
	switch p.Format {
	case 1:
		p, err = parseFormat1(document)
	case Format, referringFormat, situatedFormat, requestFormat:
		err = document.Decode(&p)
		for i := range p.Steps {
			p.Steps[i].unresolved = p.Format >= referringFormat
		}
		if p.Format < situatedFormat {
			p.moveSituation()
		}
	default:
		err = format.Place().Errorf("this racelab reads plan formats 1 to %d, not %d; upgrade racelab", requestFormat, p.Format)
	}
	if err != nil {
		return p, err
	}
	return p, p.validate()
}

func (p Plan) validate() error {
	if !ValidName.MatchString(p.Workload) || len(p.Steps) == 0 {
		return p.Place.Errorf("a plan needs a workload's name, and steps")
	}
	if s := p.Situation; s != nil && (s.Step < 1 || s.Step > len(p.Steps)) {
		return s.Place.Errorf("the situation begins in step %d, but the steps are 1 to %d", s.Step, len(p.Steps))
	}
	for _, f := range p.Faults {
		switch {
		case f.Step < 0 || f.LastStep() > len(p.Steps):
			return f.Place.Errorf("the fault acts in step %d, but the steps are 1 to %d", f.LastStep(), len(p.Steps))
		case f.Through != 0 && f.Through <= f.Step, f.Back != 0 && (f.Back < 0 || f.Back >= f.Step):
			return f.Place.Errorf("through must be a later step than step, and back an earlier one")
		case f.Branch != 0 && (f.Branch < 0 || f.Step == 0 || f.Branch > len(p.Steps[f.Step-1].Together)):
			return f.Place.Errorf("step %d has no branch %d", f.Step, f.Branch)
		}
	}
	return nil
}

// FindConfig returns the first of the plan's configs that exists. A relative path
// is tried from the plan's folder and each folder above it, and then likewise from
// the working folder.
func (p Plan) FindConfig() (string, error) {
	for _, file := range []string{p.Place.File, "plan"} {
		start, err := filepath.Abs(file)
		if err != nil {
			return "", err
		}
		for _, path := range p.Config {
			for below := start; below != filepath.Dir(below); below = filepath.Dir(below) {
				if found, err := (yamlfile.Place{File: below}).Resolve(path); err == nil {
					return found, nil
				}
				if !filepath.IsLocal(path) {
					break
				}
			}
		}
	}
	return "", p.Place.Errorf("the plan's racelab.yaml is at none of %q; name it with -f", p.Config)
}
