package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Step is one act of a user. Exactly one action is set.
type Step struct {
	Place  yamlfile.Place `yaml:"-"`
	Apply  Objects        `yaml:"apply,omitempty"`
	Patch  *Patch         `yaml:"patch,omitempty"`
	Delete *Target        `yaml:"delete,omitempty"`
	Wait   *Wait          `yaml:"wait,omitempty"`
	Exec   *Exec          `yaml:"exec,omitempty"`
	Finish *Finish        `yaml:"finish,omitempty"`
}

// DecodeYAML insists on one action.
func (s *Step) DecodeYAML(n yamlfile.Node) error {
	if err := n.DecodeFields(s); err != nil {
		return err
	}
	switch {
	case len(n.Content) != 2:
		return s.Place.Errorf("a step holds one of apply, patch, delete, wait, exec and finish; start each step with its own \"-\"")
	case n.Content[0].Value == "apply" && len(s.Apply) == 0:
		return s.Place.Errorf("there is no object to apply")
	case s.Delete != nil:
		return s.Delete.check(s.Place)
	}
	return nil
}

func (s Step) usesKubernetes() bool { return s.Wait == nil && s.Exec == nil }

// String tells the step in a few words.
func (s Step) String() string {
	switch {
	case s.Patch != nil:
		patch, _ := json.Marshal(cmp.Or(s.Patch.Merge, s.Patch.JSON).Value)
		return fmt.Sprintf("patch %s with %s", s.Patch.Target, patch)
	case s.Delete != nil:
		return "delete " + s.Delete.String()
	case s.Wait != nil:
		return "wait until " + string(s.Wait.Until)
	case s.Exec != nil:
		return "exec " + strings.Join(s.Exec.Command.Words, " ")
	case s.Finish != nil:
		return fmt.Sprintf("finish the pods %s as %s", cmp.Or(s.Finish.Name, s.Finish.Selector, "that run"), s.Finish.Phase)
	}
	var names []string
	for _, o := range s.Apply {
		names = append(names, o.String())
	}
	return "apply " + strings.Join(names, ", ")
}

// Target names one object.
type Target struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Namespace  string `yaml:"namespace,omitempty"`
	Name       string `yaml:"name"`
}

func (t Target) String() string { return t.Kind + " " + t.Name }

func (t Target) check(place yamlfile.Place) error {
	for _, field := range [][2]string{{"apiVersion", t.APIVersion}, {"kind", t.Kind}, {"name", t.Name}} {
		if field[1] == "" {
			return place.Errorf("the key %q is missing; name the object by apiVersion, kind and name", field[0])
		}
	}
	return nil
}

// Patch changes one object.
type Patch struct {
	Target      `yaml:",inline"`
	Subresource string `yaml:"subresource,omitempty"`
	Merge       *JSON  `yaml:"merge,omitempty"`
	JSON        *JSON  `yaml:"json,omitempty"`
}

// DecodeYAML insists on one patch, of the right shape.
func (p *Patch) DecodeYAML(n yamlfile.Node) error {
	if err := n.DecodeFields(p); err != nil {
		return err
	}
	if (p.Merge == nil) == (p.JSON == nil) {
		return n.Place().Errorf("a patch takes either merge or json, as in merge: {spec: {replicas: 2}}")
	}
	value := cmp.Or(p.Merge, p.JSON).Value
	_, isMapping := value.(map[string]any)
	_, isList := value.([]any)
	if p.Merge != nil && !isMapping || p.JSON != nil && !isList {
		return n.Place().Errorf("merge takes a mapping, and json a list of operations")
	}
	return p.check(n.Place())
}

// Wait lasts until a condition holds.
type Wait struct {
	Until   Condition     `yaml:"until"`
	Timeout time.Duration `yaml:"timeout,omitempty"`
}

// DecodeYAML also accepts the condition alone.
func (w *Wait) DecodeYAML(n yamlfile.Node) error {
	if n.IsText() {
		return n.Decode(&w.Until)
	}
	err := n.DecodeFields(w)
	if err == nil && w.Until == "" {
		return n.Place().Errorf("wait needs a CEL condition, as in wait: size(objects) > 1")
	}
	return err
}

// Exec runs a command on the host.
type Exec struct {
	Command Command `yaml:"command"`
	// Retry runs the command again if it fails during a fault, as a client would.
	Retry bool `yaml:"retry"`
}

// DecodeYAML also accepts the command alone.
func (e *Exec) DecodeYAML(n yamlfile.Node) (err error) {
	e.Retry = true
	if n.IsText() || n.IsList() {
		err = n.Decode(&e.Command)
	} else {
		err = n.DecodeFields(e)
	}
	if err == nil && len(e.Command.Words) == 0 {
		return n.Place().Errorf("exec needs a command, as in exec: [./client, add, a]")
	}
	return err
}

// Finish ends simulated pods: the one named, those selected, or all that run.
type Finish struct {
	Name     string `yaml:"name,omitempty"`
	Selector string `yaml:"selector,omitempty"`
	Phase    Phase  `yaml:"phase"`
}

// DecodeYAML checks the selector.
func (f *Finish) DecodeYAML(n yamlfile.Node) error {
	f.Phase = "Succeeded"
	if err := n.DecodeFields(f); err != nil {
		return err
	}
	if _, err := labels.Parse(f.Selector); err != nil {
		return n.Place().Errorf("%w", err)
	}
	return nil
}

// Phase is how a pod ends.
type Phase string

// DecodeYAML accepts the two final phases.
func (p *Phase) DecodeYAML(n yamlfile.Node) error {
	return decodeChoice(n, "phase", p, []Phase{"Succeeded", "Failed"})
}

func decodeChoice[T ~string](n yamlfile.Node, what string, out *T, choices []T) error {
	var names []string
	for _, choice := range choices {
		if strings.EqualFold(n.Value, string(choice)) || strings.EqualFold(n.Value, string(choice)+"s") {
			*out = choice
			return nil
		}
		names = append(names, string(choice))
	}
	return n.Place().Errorf("unknown %s %q; %s", what, n.Value, yamlfile.Suggest(n.Value, names))
}

// CheckSteps finds kinds that the manifests' CRDs rule out.
func (c *Config) CheckSteps(steps []Step) error {
	kinds := c.customKinds()
	for _, step := range steps {
		if step.usesKubernetes() && c.Cluster == nil {
			return step.Place.Errorf("this step needs Kubernetes, which %s does not use", c.Place.File)
		}
		for _, target := range step.Targets() {
			group, _, _ := strings.Cut(target.APIVersion, "/")
			named := target.APIVersion + " " + target.Kind
			if len(kinds[group]) > 0 && !slices.Contains(kinds[group], named) {
				return step.Place.Errorf("no CRD among the manifests serves %s; %s", named, yamlfile.Suggest(named, kinds[group]))
			}
		}
	}
	return nil
}

// Targets returns the objects that the step writes.
func (s Step) Targets() []Target {
	var targets []Target
	for _, o := range s.Apply {
		targets = append(targets, Target{o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName()})
	}
	if s.Patch != nil {
		targets = append(targets, s.Patch.Target)
	}
	if s.Delete != nil {
		targets = append(targets, *s.Delete)
	}
	return targets
}

// customKinds lists "group/version Kind" by group.
func (c *Config) customKinds() map[string][]string {
	kinds := map[string][]string{}
	for _, o := range c.Manifests {
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
		versions, _ := field.([]any)
		for _, version := range versions {
			if fields, ok := version.(map[string]any); ok && o.IsCRD() {
				kinds[group] = append(kinds[group], fmt.Sprintf("%s/%v %s", group, fields["name"], kind))
			}
		}
	}
	return kinds
}
