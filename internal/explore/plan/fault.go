package plan

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/store/model"
)

// Fault is what a plan does to an actor. Its pattern says which fields it reads.
type Fault struct {
	Place   yamlfile.Place `yaml:"-"`
	Pattern string         `yaml:"pattern"`
	Variant string         `yaml:"variant,omitempty"`
	// Actor is empty for the operator.
	Actor string `yaml:"actor,omitempty"`
	// Step is when the fault is armed, from 1; 0 is the start. If Through is set,
	// the fault lasts until that step, and no state before it is compared.
	Step    int `yaml:"step,omitempty"`
	Through int `yaml:"through,omitempty"`
	// Branch, from 1, is the one of a together step that begins ahead of the others.
	Branch int `yaml:"branch,omitempty"`
	// Back is an earlier step that the fault returns to.
	Back int `yaml:"back,omitempty"`
	// Call is the one that the fault acts on.
	Call *Trigger `yaml:"call,omitempty"`
	// Store is the far end of a link, or the store of a watch. Kind is a resource.
	Store string `yaml:"store,omitempty"`
	Kind  string `yaml:"kind,omitempty"`
	// Other is an actor that goes ahead of this one.
	Other string `yaml:"other,omitempty"`
	// Object is what another client changes, and Patch is how.
	Object *Target `yaml:"object,omitempty"`
	Patch  *JSON   `yaml:"patch,omitempty"`
	// Role picks one of the pods that Object names.
	Role string `yaml:"role,omitempty"`
	// Edit tells a change in words.
	Edit string `yaml:"edit,omitempty"`
}

// LastStep is the last step that the fault touches.
func (f Fault) LastStep() int { return max(f.Step, f.Through) }

// ActorName is the actor's name in the config.
func (f Fault) ActorName() string { return cmp.Or(f.Actor, traffic.Operator) }

// Trigger picks a call of an actor, in terms that hold in every run.
type Trigger struct {
	Store string `yaml:"store"`
	Verb  string `yaml:"verb"`
	// Kind is a resource or a table. Name is an object's name or an etcd key, in
	// which * stands for a part that varies from run to run.
	Kind        string `yaml:"kind,omitempty"`
	Name        string `yaml:"name,omitempty"`
	Subresource string `yaml:"subresource,omitempty"`
	// Statement, without its literals, tells apart SQL that does not look like a write.
	Statement string `yaml:"statement,omitempty"`
	// Any counts every such call. Otherwise only those that change something count.
	Any bool `yaml:"any,omitempty"`
	// Occurrence counts from 1 in each step.
	Occurrence int `yaml:"occurrence"`
}

func (t Trigger) String() string {
	words := []string{t.Verb, "of", t.Kind, t.Name}
	switch {
	case model.IsService(t.Store):
		words = []string{strings.ToUpper(t.Verb), t.Name, "at", t.Store}
	case t.Statement != "":
		words = []string{strconv.Quote(t.Statement)}
	case t.Kind+t.Name == "":
		words = []string{t.Store, t.Verb}
	case t.Store == history.Postgres && t.Verb == "create": // It may make an index or a trigger, and not the table.
		words = []string{"CREATE statement on", t.Kind, t.Name}
	}
	if t.Subresource != "" {
		words = append(words, "("+t.Subresource+")")
	}
	if t.Occurrence > 1 {
		words = append(words, "number "+strconv.Itoa(t.Occurrence))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
