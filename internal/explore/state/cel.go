package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// costLimit stops a condition that would run for more than about a second.
const costLimit = 5_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("objects", cel.ListType(cel.DynType)),
		cel.Variable("object", cel.MapType(cel.StringType, cel.MapType(cel.StringType, cel.DynType))),
		cel.Variable("rows", cel.MapType(cel.StringType, cel.ListType(cel.DynType))),
		cel.Variable("keys", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("services", cel.MapType(cel.StringType, cel.MapType(cel.StringType, cel.DynType))),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Lists(), ext.Sets(),
	)
})

// Condition is a compiled CEL expression over the stores.
type Condition struct {
	checked *cel.Ast
	program cel.Program
}

// Compile checks that source is a condition.
func Compile(source string) (Condition, error) {
	env, err := environment()
	if err != nil {
		return Condition{}, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return Condition{}, fmt.Errorf("invalid CEL (the variables are objects, object, rows, keys and services): %w", issues.Err())
	}
	if output := checked.OutputType(); output != cel.BoolType && output != cel.DynType {
		return Condition{}, fmt.Errorf("a condition must be true or false, and this one gives %s", output)
	}
	program, err := env.Program(checked, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptTrackState))
	return Condition{checked, program}, err
}

// Holds evaluates the condition on the run's present state. Reading a field that
// is not there is an error.
func (c Condition) Holds(r *Run) (bool, error) {
	holds, _, err := c.evaluate(r.variables())
	return holds, err
}

func (c Condition) evaluate(variables map[string]any) (bool, *cel.EvalDetails, error) {
	result, details, err := c.program.Eval(variables)
	if err != nil {
		return false, details, err
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, details, errors.New("the condition gives neither true nor false")
	}
	return holds, details, nil
}

// variables returns the state as a condition sees it: a tree of decoded JSON.
func (r *Run) variables() map[string]any {
	objects, object := []any{}, map[string]any{}
	rows, keys := map[string]any{}, map[string]any{}
	for _, e := range r.born {
		if e.store == history.Postgres && !e.isDefinition() {
			rows[e.kind] = []any{} // A table that was emptied is still there.
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.live)) {
		e := r.live[key]
		if e.isDefinition() {
			continue
		}
		switch value := withNumbers(e.tree); e.store {
		case history.Kubernetes:
			byName, _ := object[e.kind].(map[string]any)
			if byName == nil {
				byName = map[string]any{}
			}
			objects, object[e.kind], byName[e.name] = append(objects, value), byName, value
		case history.Postgres:
			table, _ := rows[e.kind].([]any)
			rows[e.kind] = append(table, value)
		default:
			if !model.IsService(e.store) {
				keys[e.key] = value
			}
		}
	}
	return map[string]any{"objects": objects, "object": object, "rows": rows, "keys": keys, "services": r.services()}
}

// withNumbers copies a tree, with whole numbers as CEL's ints.
func withNumbers(node any) any {
	switch n := node.(type) {
	case json.Number:
		if whole, err := n.Int64(); err == nil {
			return whole
		}
		fraction, _ := n.Float64()
		return fraction
	case []any:
		out := make([]any, len(n))
		for i := range n {
			out[i] = withNumbers(n[i])
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(n))
		for key, child := range n {
			out[key] = withNumbers(child)
		}
		return out
	}
	return node
}
