package plan

import (
	"cmp"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Target names one object.
type Target struct {
	// APIVersion is as in the object.
	APIVersion string `yaml:"apiVersion"`
	// Kind is as in the object.
	Kind string `yaml:"kind"`
	// Namespace is the run's by default.
	Namespace string `yaml:"namespace,omitempty"`
	// Name is the object's name.
	Name string `yaml:"name"`
}

func (t Target) String() string { return t.Kind + " " + t.Name }

// TargetOf names the object of a manifest.
func TargetOf(o manifests.Object) Target {
	return Target{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Same reports whether both name one object, in whatever version.
func (t Target) Same(other Target) bool {
	return path.Dir(t.APIVersion) == path.Dir(other.APIVersion) && t.Kind == other.Kind && t.Namespace == other.Namespace && t.Name == other.Name
}

func (t Target) isSecret() bool { return t.APIVersion == "v1" && t.Kind == "Secret" }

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
	Target `yaml:",inline"`
	// Subresource is optional, such as `status`.
	Subresource string `yaml:"subresource,omitempty"`
	// Merge is a merge patch.
	Merge *JSON `yaml:"merge,omitempty"`
	// JSON is a list of operations instead.
	JSON *JSON `yaml:"json,omitempty"`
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
	// Until is the condition.
	Until Condition `yaml:"until"`
	// Timeout bounds the wait.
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
	// Command is a list of words.
	Command Command `yaml:"command"`
	// Retry runs it again if it fails during a fault (true). With false, the plan is then skipped.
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
	// Name picks one pod.
	Name string `yaml:"name,omitempty"`
	// Selector picks pods by label. With neither, all end.
	Selector string `yaml:"selector,omitempty"`
	// Phase is `Succeeded` (the default) or `Failed`.
	Phase Phase `yaml:"phase"`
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
	return Choose(n, "phase", p, []Phase{"Succeeded", "Failed"})
}

// Command is a program and its arguments. No shell reads it.
type Command struct {
	Place yamlfile.Place
	Words []string
}

// DecodeYAML accepts a list, or a line that needs no shell.
func (c *Command) DecodeYAML(n yamlfile.Node) error {
	c.Place = n.Place()
	if !n.IsText() {
		return n.Decode(&c.Words)
	}
	if strings.ContainsAny(n.Value, `'"|&;<>`) {
		return c.Place.Errorf("no shell reads a command; write it as a list, or as [sh, -c, '...']")
	}
	c.Words = strings.Fields(n.Value)
	return nil
}

// MarshalYAML writes the list.
func (c Command) MarshalYAML() (any, error) { return c.Words, nil }

// Condition is a CEL expression that compiles.
type Condition string

// DecodeYAML compiles the expression, unless a plan only refers to it.
func (c *Condition) DecodeYAML(n yamlfile.Node) error {
	if !n.IsText() {
		return n.Place().Errorf("expected a CEL condition; put it in quotes")
	}
	if _, err := state.Compile(n.Value); err != nil && !strings.HasPrefix(n.Value, referenceStart) {
		return n.Place().Errorf("%w", err)
	}
	*c = Condition(n.Value)
	return nil
}

// Vary stands for edits of an object that are drawn from its schema. Each edit is
// a plan of its own; in any other run the step does nothing.
type Vary struct {
	Target `yaml:",inline"`
	// Edits is how many are tried (30).
	Edits int `yaml:"edits"`
	// Seed picks them.
	Seed int `yaml:"seed,omitempty"`
}

// DecodeYAML sets the default number of edits.
func (v *Vary) DecodeYAML(n yamlfile.Node) error {
	v.Edits = 30
	if err := n.DecodeFields(v); err != nil {
		return err
	}
	if v.Edits < 1 {
		return n.Place().Errorf("edits must be at least 1")
	}
	return v.check(n.Place())
}

// Restore takes an object away with no finalizer's doing, restarts the actors, and brings it back with a new UID and no status.
type Restore struct {
	Target `yaml:",inline"`
	// Order is `children-first`, `owner-first` or `children-stay`.
	Order RestoreOrder `yaml:"order"`
}

// DecodeYAML sets the default order.
func (r *Restore) DecodeYAML(n yamlfile.Node) error {
	r.Order = ChildrenFirst
	if err := n.DecodeFields(r); err != nil {
		return err
	}
	return r.check(n.Place())
}

// RestoreOrder is what becomes of the object's children. Its claims always stay.
type RestoreOrder string

// The orders.
const (
	// ChildrenFirst puts its Secrets and ConfigMaps back before it, and OwnerFirst once the actors have acted on it.
	ChildrenFirst RestoreOrder = "children-first"
	OwnerFirst    RestoreOrder = "owner-first"
	// ChildrenStay leaves them all where they are, with no owner.
	ChildrenStay RestoreOrder = "children-stay"
)

// RestoreOrders lists them.
var RestoreOrders = []RestoreOrder{ChildrenFirst, ChildrenStay, OwnerFirst}

// DecodeYAML accepts the known orders.
func (o *RestoreOrder) DecodeYAML(n yamlfile.Node) error { return Choose(n, "order", o, RestoreOrders) }
