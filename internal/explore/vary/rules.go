package vary

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
)

// ruleCostLimit is the API server's for one rule.
const ruleCostLimit = 1_000_000

var ruleEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Lists(), ext.Sets())
})

// rules evaluates x-kubernetes-validations, and keeps them compiled. A rule that
// needs one of Kubernetes' own CEL libraries is left to the server.
type rules map[string]cel.Program

// allow reports whether a field may go from before to after, and back. Either may be nil.
func (r rules) allow(s *schema, before, after any) bool {
	switch {
	case s.inferred || reflect.DeepEqual(before, after):
		return true
	case s.immutable && before != nil, after != nil && slices.ContainsFunc(s.rules, func(rule string) bool { return r.forbids(rule, before, after) }):
		return false
	case s.kind == "array":
		old, _ := before.([]any)
		items, _ := after.([]any)
		return !slices.ContainsFunc(items, func(item any) bool { return !r.allow(s.item(item), earlierItem(s, old, item), item) })
	}
	old, _ := before.(map[string]any)
	fields, _ := after.(map[string]any)
	for key, child := range fields {
		if !r.allow(s.child(key, child), old[key], child) {
			return false
		}
	}
	for key, child := range old {
		if fields[key] == nil && s.properties[key] != nil && !r.allow(s.properties[key], child, nil) {
			return false
		}
	}
	return true
}

// earlierItem returns the item of old that the server takes item to be, or nil.
func earlierItem(list *schema, old []any, item any) any {
	keys := list.listKeys()
	for _, earlier := range old {
		if reflect.DeepEqual(earlier, item) || len(keys) > 0 && agree(earlier, item, keys...) {
			return earlier
		}
	}
	return nil
}

func (r rules) forbids(rule string, before, after any) bool {
	isTransition := strings.Contains(rule, "oldSelf")
	if before == nil {
		return !isTransition && r.isFalse(rule, after, nil)
	}
	// The server has accepted the sample, so a rule that refuses it is misread here.
	return (r.isFalse(rule, after, before) || isTransition && r.isFalse(rule, before, after)) && !r.isFalse(rule, before, before)
}

func (r rules) isFalse(rule string, self, oldSelf any) bool {
	program, seen := r[rule]
	if !seen {
		program = compile(rule)
		r[rule] = program
	}
	if program == nil {
		return false
	}
	result, _, err := program.Eval(map[string]any{"self": self, "oldSelf": oldSelf})
	return err == nil && result == types.False
}

func compile(rule string) cel.Program {
	env, err := ruleEnvironment()
	if err != nil {
		return nil
	}
	parsed, issues := env.Parse(rule)
	if issues.Err() != nil {
		return nil
	}
	program, err := env.Program(parsed, cel.CostLimit(ruleCostLimit))
	if err != nil {
		return nil
	}
	return program
}
