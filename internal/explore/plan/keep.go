package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Part names a part of an HTTP reply: "body", "body.items.0.id" or "header.Location".
type Part string

var partForm = regexp.MustCompile(`^(body(\.[^.]+)*|header\.[\w-]+)$`)

// DecodeYAML checks the form.
func (p *Part) DecodeYAML(n yamlfile.Node) error {
	if !n.IsText() || !partForm.MatchString(n.Value) {
		return n.Place().Errorf("keep needs a part of the answer, as in body.id, body.items.0.id or header.Location")
	}
	*p = Part(n.Value)
	return nil
}

// Header returns its name, if the part is one.
func (p Part) Header() (name string, isOne bool) { return strings.CutPrefix(string(p), "header.") }

// Path returns the keys and indexes that lead to a part of the body.
func (p Part) Path() []string { return strings.Split(string(p), ".")[1:] }

// Keeps returns the variables that the step sets, and from which part of its answer.
func (s Step) Keeps() map[string]Part {
	kept := map[string]Part{}
	for _, branch := range s.Branches() {
		if branch.HTTP != nil {
			maps.Copy(kept, branch.HTTP.Keep)
		}
	}
	return kept
}

// Needs returns the variables in a step that any of the other steps keep.
func (s Step) Needs(steps []Step) (names []string) {
	var texts []string
	for _, branch := range s.Branches() {
		texts = append(texts, string(branch.SQL))
		if branch.Exec != nil {
			texts = append(texts, branch.Exec.Command.Words...)
		} else if h := branch.HTTP; h != nil {
			texts = append(texts, h.String(), history.ValueOf(h.Headers).String())
		}
	}
	text := strings.ReplaceAll(strings.Join(texts, " "), "$${", "")
	for _, other := range steps {
		for name := range other.Keeps() {
			if strings.Contains(text, "${"+name+"}") {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Lacks returns a variable that a step needs from the whole workload, and that no earlier one keeps.
func (s Step) Lacks(earlier, whole []Step) (name string, lacksOne bool) {
	has := s.Needs(earlier)
	for _, name := range s.Needs(whole) {
		if !slices.Contains(has, name) {
			return name, true
		}
	}
	return "", false
}
