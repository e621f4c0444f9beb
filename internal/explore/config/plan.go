package config

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Pattern is a family of faults.
type Pattern string

// The patterns. Reference is the run without a fault, which can break an
// invariant too.
const (
	Crash       Pattern = "crash"
	LostReply   Pattern = "lost-reply"
	FailedWrite Pattern = "failed-write"
	StaleCache  Pattern = "stale-cache"
	Coalesce    Pattern = "coalesce"
	TimeTravel  Pattern = "time-travel"
	Partition   Pattern = "partition"
	Latency     Pattern = "latency"
	Failover    Pattern = "failover"
	Reference   Pattern = "reference"
)

// Patterns lists the patterns that have a fault.
func Patterns() []Pattern {
	return []Pattern{Crash, LostReply, FailedWrite, StaleCache, Coalesce, TimeTravel, Partition, Latency, Failover}
}

// DecodeYAML accepts the known patterns.
func (p *Pattern) DecodeYAML(n yamlfile.Node) error {
	return decodeChoice(n, "pattern", p, append(Patterns(), Reference))
}

// PlanFormat is the version of plan.yaml that this release writes.
const PlanFormat = 1

// Plan is a workload with one fault.
type Plan struct {
	Place  yamlfile.Place `yaml:"-"`
	Format int            `yaml:"format"`
	// Config lists where racelab.yaml may be. The first that exists is used.
	Config   []string `yaml:"config,omitempty"`
	Workload string   `yaml:"workload"`
	Fault    Fault    `yaml:"fault"`
	Steps    []Step   `yaml:"steps"`
}

// Fault is what a plan does to the operator. Steps count from 1.
type Fault struct {
	Place   yamlfile.Place `yaml:"-"`
	Pattern Pattern        `yaml:"pattern"`
	// Step is when the fault acts. Coalesce also covers the step after it.
	Step int `yaml:"step,omitempty"`
	// Write triggers Crash, LostReply and FailedWrite.
	Write *Trigger `yaml:"write,omitempty"`
	// Conflict makes FailedWrite answer 409 rather than 500.
	Conflict bool `yaml:"conflict,omitempty"`
	// Kind is the resource that StaleCache holds or TimeTravel serves from the past.
	Kind string `yaml:"kind,omitempty"`
	// Back is the step whose delete TimeTravel returns to.
	Back int `yaml:"back,omitempty"`
	// Store is the far end of the link for Partition and Latency, and the store
	// whose watch StaleCache holds.
	Store string `yaml:"store,omitempty"`
	// Pause makes Failover pause the leader rather than kill it.
	Pause bool `yaml:"pause,omitempty"`
}

// Trigger picks a write of the operator.
type Trigger struct {
	Store string `yaml:"store"`
	Verb  string `yaml:"verb"`
	// Kind is a resource or a table. Name is an object's name or an etcd key, in
	// which * stands for a part that varies from run to run.
	Kind        string `yaml:"kind,omitempty"`
	Name        string `yaml:"name,omitempty"`
	Subresource string `yaml:"subresource,omitempty"`
	// Occurrence counts such writes that change something, from 1 in each step.
	Occurrence int `yaml:"occurrence"`
}

func (t Trigger) String() string {
	words := []string{t.Verb, "of", t.Kind, t.Name}
	if t.Kind+t.Name == "" {
		words = []string{t.Store, t.Verb}
	}
	if t.Subresource != "" {
		words = append(words, "("+t.Subresource+")")
	}
	if t.Occurrence > 1 {
		words = append(words, "number "+strconv.Itoa(t.Occurrence))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// String tells the fault in plain words.
func (f Fault) String() string {
	during := fmt.Sprintf("In step %d, ", f.Step)
	switch f.Pattern {
	case Crash:
		return during + fmt.Sprintf("the operator is killed once its %s has committed, and restarts", f.Write)
	case LostReply:
		return during + fmt.Sprintf("the operator's %s commits, but the operator gets an error", f.Write)
	case FailedWrite:
		return during + fmt.Sprintf("the operator's %s is refused with %s", f.Write, either(f.Conflict, "a conflict", "a server error"))
	case StaleCache:
		return during + fmt.Sprintf("the operator hears of changes to %s late", cmp.Or(f.Kind, f.Store))
	case Coalesce:
		return fmt.Sprintf("The operator sees steps %d and %d as one change", f.Step, f.Step+1)
	case TimeTravel:
		return fmt.Sprintf("After step %d, the operator restarts and first sees %s as they were at the delete in step %d", f.Step, f.Kind, f.Back)
	case Partition:
		return during + "the operator is cut off from " + f.Store
	case Latency:
		return during + "the operator's link to " + f.Store + " is slow"
	case Failover:
		return during + either(f.Pause, "the leader is paused, and resumes after its successor has acted", "the leader is killed, and the standby takes over")
	}
	return "There is no fault"
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// LastStep is the last step that the fault touches.
func (f Fault) LastStep() int {
	if f.Pattern == Coalesce {
		return f.Step + 1
	}
	return f.Step
}

// Without returns the plan less the given steps, unless the fault needs one.
func (p Plan) Without(drop ...int) (Plan, bool) {
	f, steps := p.Fault, p.Steps
	p.Steps = nil
	for i, step := range steps {
		switch number := i + 1; {
		case !slices.Contains(drop, number):
			p.Steps = append(p.Steps, step)
		case number == f.Step || number == f.LastStep() || number == f.Back:
			return p, false
		case number < f.Back:
			p.Fault.Step, p.Fault.Back = p.Fault.Step-1, p.Fault.Back-1
		case number < f.Step:
			p.Fault.Step--
		}
	}
	return p, len(p.Steps) > 0
}

// Marshal returns the plan as plan.yaml holds it.
func (p Plan) Marshal() ([]byte, error) {
	p.Format = PlanFormat
	out := bytes.NewBufferString("# " + strings.Join(strings.FieldsFunc(p.Fault.String(), func(r rune) bool { return !unicode.IsPrint(r) }), " ") + ".\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(p); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// ParsePlan reads data as the plan at path.
func ParsePlan(path string, data []byte) (Plan, error) {
	var p Plan
	document, err := oneDocument(path, data)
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
	if p.Format != PlanFormat {
		return p, format.Place().Errorf("this racelab reads plan format %d, not %d; upgrade racelab", PlanFormat, p.Format)
	}
	if err := document.Decode(&p); err != nil {
		return p, err
	}
	if !validName.MatchString(p.Workload) || len(p.Steps) == 0 || p.Fault.Pattern == "" {
		return p, p.Place.Errorf("a plan needs a workload's name, steps, and a fault with a pattern")
	}
	return p, p.Fault.check(len(p.Steps))
}

func (f Fault) check(steps int) error {
	stores := []string{history.Kubernetes, history.Postgres, history.Etcd}
	is := func(patterns ...Pattern) bool { return slices.Contains(patterns, f.Pattern) }
	switch {
	case is(Reference):
	case f.Step < 1 || f.Step > steps || f.LastStep() > steps:
		return f.Place.Errorf("the fault acts in step %d, but the steps are 1 to %d", f.LastStep(), steps)
	case is(Crash, LostReply, FailedWrite) && (f.Write == nil || f.Write.Verb == "" || f.Write.Occurrence < 1 || !slices.Contains(stores, f.Write.Store)):
		return f.Place.Errorf("%s needs a write, with a store, a verb and an occurrence from 1", f.Pattern)
	case is(Partition, Latency, StaleCache) && !slices.Contains(stores, f.Store):
		return f.Place.Errorf("%s needs a store; %s", f.Pattern, yamlfile.Suggest(f.Store, stores))
	case is(TimeTravel) && (f.Kind == "" || f.Back < 1 || f.Back >= f.Step):
		return f.Place.Errorf("time-travel needs a kind, and an earlier step to go back to")
	}
	return nil
}

// FindConfig returns the first of the plan's configs that exists. A relative path
// is tried from the plan's folder, and then from each folder above it.
func (p Plan) FindConfig() (string, error) {
	start, err := filepath.Abs(p.Place.File)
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
	return "", p.Place.Errorf("the plan's racelab.yaml is at none of %q; name it with -f", p.Config)
}
