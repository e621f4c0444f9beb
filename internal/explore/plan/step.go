package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/redact"
)

// Step is one act of a user. Exactly one action is set.
type Step struct {
	Place yamlfile.Place `yaml:"-"`
	// Apply is a server-side apply of a file, a folder, an inline object, or a list of them.
	Apply Objects `yaml:"apply,omitempty"`
	// Patch changes a target.
	Patch *Patch `yaml:"patch,omitempty"`
	// Delete deletes a target.
	Delete *Target `yaml:"delete,omitempty"`
	// Wait lasts until a condition holds. Its short form is the condition.
	Wait *Wait `yaml:"wait,omitempty"`
	// Exec runs a command, which must exit 0, with the variables as its environment. Its short form is the command.
	Exec *Exec `yaml:"exec,omitempty"`
	// HTTP sends a request to a program. Its short form is `URL` or `METHOD URL`.
	HTTP *HTTP `yaml:"http,omitempty"`
	// SQL runs statements in Postgres, as `psql -c` does.
	SQL SQL `yaml:"sql,omitempty"`
	// Data is how many values `data.write` is to store, from 1 to 100.
	Data int `yaml:"data,omitempty"`
	// Finish ends running simulated pods. With this step in any workload, no Job's pod ends by itself.
	Finish *Finish `yaml:"finish,omitempty"`
	// Vary proposes edits of a target that an earlier step applied.
	Vary *Vary `yaml:"vary,omitempty"`
	// Restore brings a target back from a backup.
	Restore *Restore `yaml:"restore,omitempty"`
	// Together runs 2 to 4 steps at once. The result must be that of a serial order, of which a workload may have 24.
	Together []Step `yaml:"together,omitempty"`

	// Foreground makes a delete wait for the object's dependents. Only a fault sets it.
	Foreground bool `yaml:"-"`

	// sources is nil until the step is part of a config.
	sources *Sources
	// unresolved tells that it was read from a plan, and may still hold references.
	unresolved bool
}

// DecodeYAML insists on one action.
func (s *Step) DecodeYAML(n yamlfile.Node) error {
	if err := n.DecodeFields(s); err != nil {
		return err
	}
	switch {
	case len(n.Content) != 2:
		return s.Place.Errorf("a step holds one of apply, patch, delete, wait, exec, http, sql, data, finish, vary, restore and together; start each step with its own \"-\"")
	case n.Content[0].Value == "apply" && len(s.Apply) == 0:
		return s.Place.Errorf("there is no object to apply")
	case n.Content[0].Value == "data" && (s.Data < 1 || s.Data > 100):
		return s.Place.Errorf("data takes the number of values to write, from 1 to 100")
	case n.Content[0].Value == "http" && s.HTTP == nil, n.Content[0].Value == "sql" && s.SQL == "":
		return s.Place.Errorf("the step %s is empty", n.Content[0].Value)
	case n.Content[0].Value == "together" && (len(s.Together) < 2 || len(s.Together) > 4):
		return s.Place.Errorf("together takes a list of 2 to 4 steps")
	case s.Delete != nil:
		return s.Delete.check(s.Place)
	}
	for _, branch := range s.Together {
		if !branch.acts() || branch.Together != nil || branch.Restore != nil || branch.Data > 0 {
			return branch.Place.Errorf("only apply, patch, delete, exec, http, sql and finish can run together")
		}
	}
	return nil
}

func (s Step) acts() bool { return s.Wait == nil && s.Vary == nil }

// Branches returns the steps that run together, or else the step alone.
func (s Step) Branches() []Step {
	if s.Together != nil {
		return s.Together
	}
	return []Step{s}
}

// UsesKubernetes reports whether the step needs a cluster.
func (s Step) UsesKubernetes() bool {
	return slices.ContainsFunc(s.Branches(), func(branch Step) bool { return branch.Wait == nil && !branch.IsRequest() })
}

// IsRequest reports whether the step asks a program or a database for something, and waits for the answer.
func (s Step) IsRequest() bool { return s.Exec != nil || s.HTTP != nil || s.SQL != "" || s.Data > 0 }

// Targets returns the objects that the step writes.
func (s Step) Targets() []Target {
	var targets []Target
	for _, branch := range s.Branches() {
		for _, o := range branch.Apply {
			targets = append(targets, TargetOf(o))
		}
		if branch.Patch != nil {
			targets = append(targets, branch.Patch.Target)
		}
		if branch.Delete != nil {
			targets = append(targets, *branch.Delete)
		}
		if branch.Restore != nil {
			targets = append(targets, branch.Restore.Target)
		}
	}
	return targets
}

// Undoes reports whether the step applies the object that an earlier one deletes.
func (s Step) Undoes(earlier Step) bool {
	return earlier.Delete != nil && slices.ContainsFunc(s.Branches(), func(branch Step) bool {
		return branch.Apply != nil && slices.ContainsFunc(branch.Targets(), earlier.Delete.Same)
	})
}

// String tells the step in a few words, and without a Secret's values.
func (s Step) String() string { return redact.Text(s.words()) }

func (s Step) words() string {
	var parts []string
	switch {
	case s.Patch != nil && s.Patch.isSecret():
		return "patch " + s.Patch.String()
	case s.Patch != nil:
		return fmt.Sprintf("patch %s with %s", s.Patch.Target, history.ValueOf(cmp.Or(s.Patch.Merge, s.Patch.JSON).Value))
	case s.Delete != nil:
		return "delete " + s.Delete.String()
	case s.Wait != nil:
		return "wait until " + string(s.Wait.Until)
	case s.Exec != nil:
		return "exec " + strings.Join(s.Exec.Command.Words, " ")
	case s.HTTP != nil:
		return s.HTTP.String()
	case s.SQL != "":
		return "sql " + strings.Join(strings.Fields(string(s.SQL)), " ")
	case s.Data > 0:
		return fmt.Sprintf("write %d values of data", s.Data)
	case s.Finish != nil:
		return fmt.Sprintf("finish the pods %s as %s", cmp.Or(s.Finish.Name, s.Finish.Selector, "that run"), s.Finish.Phase)
	case s.Vary != nil:
		return "vary " + s.Vary.String()
	case s.Restore != nil:
		return fmt.Sprintf("restore %s, %s", s.Restore.Target, s.Restore.Order)
	case s.Together != nil:
		for _, branch := range s.Together {
			parts = append(parts, branch.words())
		}
		return "together: " + strings.Join(parts, "; ")
	}
	for _, o := range s.Apply {
		parts = append(parts, o.String())
	}
	return "apply " + strings.Join(parts, ", ")
}

// Redact takes the values that the step gives a Secret out of a text, such as a
// server's complaint about it.
func (s Step) Redact(text string) string {
	var secret []any
	for _, branch := range s.Branches() {
		for _, o := range branch.Apply {
			if TargetOf(o).isSecret() {
				secret = append(secret, o.Object["data"], o.Object["stringData"])
			}
		}
		if p := branch.Patch; p != nil && p.isSecret() {
			secret = append(secret, cmp.Or(p.Merge, p.JSON).Value)
		}
	}
	for _, leaf := range Leaves(secret) {
		if value := fmt.Sprint(leaf.Value); len(value) >= 4 {
			text = strings.ReplaceAll(text, value, "<secret>")
		}
	}
	return redact.Text(text)
}
