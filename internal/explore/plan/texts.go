package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/redact"
)

// text is a string in a step, other than one that names an object.
type text struct {
	value string
	// file is where it was written. owner is an object's name, or a kind of step.
	file, owner string
	path        []string
	// inSecret is its path within a Secret, or nil.
	inSecret []string
}

// secretValue returns what the text stands for, if it is a value of a Secret or a copy of one.
func (t text) secretValue() (value string, ok bool) {
	path := t.inSecret
	if len(path) == 0 || strings.HasPrefix(path[len(path)-1], "$") {
		return "", false
	}
	switch isData, plain := redact.DataField(path[0]); {
	case isData && !plain:
		return redact.Decoded(t.value), true
	case isData:
		return t.value, true
	}
	return t.value, len(path) == 3 && path[1] == "annotations" && redact.IsCopy(path[2], t.value)
}

// isPassword reports whether the name of its field says so.
func (t text) isPassword() bool { return len(t.path) > 0 && redact.NamesSecret(t.path[len(t.path)-1]) }

func (t text) below(key string) text {
	t.path = append(slices.Clip(t.path), key)
	if t.inSecret != nil {
		t.inSecret = append(slices.Clip(t.inSecret), key)
	}
	return t
}

// mapTexts returns a copy of the steps with each text changed. It takes them in a fixed order.
func mapTexts(steps []Step, change func(text) string) []Step {
	steps = slices.Clone(steps)
	for i, s := range steps {
		at := text{file: s.Place.File}
		s.Together, s.Apply = mapTexts(s.Together, change), slices.Clone(s.Apply)
		for j, o := range s.Apply {
			fields, _ := mapTree(o.Object, text{file: o.Place.File, owner: o.GetName() + o.GetGenerateName()}, change).(map[string]any)
			s.Apply[j].Unstructured = &unstructured.Unstructured{Object: fields}
		}
		switch {
		case s.Patch != nil:
			s.Patch = s.Patch.mapTexts(at, change)
		case s.Exec != nil:
			s.Exec, at.owner = new(*s.Exec), "exec"
			s.Exec.Command.Words = slices.Clone(s.Exec.Command.Words)
			for j, word := range s.Exec.Command.Words {
				at.value, at.path = word, []string{strconv.Itoa(j)}
				s.Exec.Command.Words[j] = change(at)
			}
		case s.HTTP != nil:
			at.owner = "http"
			s.HTTP = s.HTTP.mapTexts(at, change)
		case s.SQL != "":
			at.owner, at.path, at.value = "sql", []string{"statement"}, string(s.SQL)
			s.SQL = SQL(change(at))
		case s.Wait != nil:
			s.Wait, at.owner, at.path, at.value = new(*s.Wait), waitOwner, []string{"until"}, string(s.Wait.Until)
			s.Wait.Until = Condition(change(at))
		}
		steps[i] = s
	}
	return steps
}

const waitOwner = "wait"

func (h HTTP) mapTexts(at text, change func(text) string) *HTTP {
	h.URL, _ = mapTree(h.URL, at.below("url"), change).(string)
	h.Headers = maps.Clone(h.Headers)
	for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
		header := at.below("headers").below(name)
		header.value = h.Headers[name]
		if redact.SuggestsCredential(name) { // It is kept as a value of a Secret is.
			header.inSecret = []string{"stringData", name}
		}
		h.Headers[name] = change(header)
	}
	if h.Body != nil {
		h.Body = &JSON{mapTree(h.Body.Value, at.below("body"), change)}
	}
	return &h
}

func (p Patch) mapTexts(at text, change func(text) string) *Patch {
	at.owner = p.Name
	if p.isSecret() {
		at.inSecret = []string{}
	}
	if p.Merge != nil {
		p.Merge = &JSON{mapTree(p.Merge.Value, at, change)}
	}
	if p.JSON == nil {
		return &p
	}
	operations, _ := p.JSON.Value.([]any)
	operations = slices.Clone(operations)
	for i, item := range operations {
		operation, _ := item.(map[string]any)
		pointer, _ := operation["path"].(string)
		if operation["value"] == nil {
			continue
		}
		place := at
		for _, key := range strings.Split(pointer, "/")[1:] {
			place = place.below(strings.NewReplacer("~1", "/", "~0", "~").Replace(key))
		}
		operation = maps.Clone(operation)
		operation["value"], operations[i] = mapTree(operation["value"], place, change), operation
	}
	p.JSON = &JSON{operations}
	return &p
}

var naming = []string{"apiVersion", "kind", "metadata.name", "metadata.generateName", "metadata.namespace"}

func mapTree(node any, at text, change func(text) string) any {
	switch n := node.(type) {
	case string:
		if len(at.path) <= 2 && slices.Contains(naming, strings.Join(at.path, ".")) {
			return n
		}
		at.value = n
		return change(at)
	case []any:
		out := slices.Clone(n)
		for i := range n {
			out[i] = mapTree(n[i], at.below(strconv.Itoa(i)), change)
		}
		return out
	case map[string]any:
		if n["kind"] == "Secret" && at.inSecret == nil {
			at.inSecret = []string{}
		}
		out := maps.Clone(n)
		for _, key := range slices.Sorted(maps.Keys(n)) {
			out[key] = mapTree(n[key], at.below(key), change)
		}
		return out
	}
	return node
}

func textsOf(steps []Step) []text {
	var texts []text
	mapTexts(steps, func(t text) string {
		texts = append(texts, t)
		return t.value
	})
	return texts
}

// Declare tells a set what the steps say: the values that they give Secrets, the
// names of their objects, and all that they spell out elsewhere.
func Declare(known *redact.Known, steps []Step) {
	for _, step := range steps {
		for _, target := range step.Targets() {
			known.Spare(target.Name, target.Namespace)
		}
	}
	texts := textsOf(steps)
	for _, t := range texts {
		if t.owner == waitOwner {
			known.SpareLiterals(t.value)
		}
	}
	for _, t := range texts {
		for _, value := range redact.Literals(t.value) {
			known.Declare(value)
		}
		if value, ok := t.secretValue(); ok && t.inSecret[0] != "metadata" {
			known.Declare(value)
		}
	}
	Publish(known, steps)
}

// Publish tells a set only what the steps spell out outside Secrets.
func Publish(known *redact.Known, steps []Step) {
	var public strings.Builder
	for _, t := range textsOf(steps) {
		if _, isSecret := t.secretValue(); !isSecret && !t.isPassword() {
			public.WriteString(redact.ByForm(t.value) + "\n")
		}
	}
	known.Publish(public.String())
}
