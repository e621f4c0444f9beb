package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
)

// Audit evaluates a condition on many states, and finds what makes it say less
// than it seems to: a misspelt field, or a list that is always empty.
type Audit struct {
	condition Condition
	decided   bool
	lastErr   error
	// missed has the keys that the condition read in vain. known has each key
	// that any state had, alone and after that of its parent.
	missed, known map[string]bool
	// lists has the ids of those that all() runs over, and whether each ever had an item.
	lists map[int64]bool
}

// NewAudit starts with no state seen.
func (c Condition) NewAudit() *Audit {
	a := &Audit{condition: c, missed: map[string]bool{}, known: map[string]bool{}, lists: map[int64]bool{}}
	for _, e := range c.find(ast.ComprehensionKind) {
		init := e.AsComprehension().AccuInit()
		if init.Kind() == ast.LiteralKind && init.AsLiteral() == types.True && !isInLoop(e) {
			a.lists[e.AsComprehension().IterRange().ID()] = false
		}
	}
	return a
}

func (c Condition) find(kind ast.ExprKind) []ast.NavigableExpr {
	return ast.MatchDescendants(ast.NavigateAST(c.checked.NativeRep()), ast.KindMatcher(kind))
}

func isInLoop(e ast.NavigableExpr) bool {
	parent, ok := e.Parent()
	return ok && (parent.Kind() == ast.ComprehensionKind && parent.AsComprehension().IterRange().ID() != e.ID() || isInLoop(parent))
}

// Holds is [Condition.Holds], and takes note of the state.
func (a *Audit) Holds(r *Run) (bool, error) {
	variables := r.variables()
	a.learnKeys("", variables)
	holds, details, err := a.condition.evaluate(variables)
	a.decided, a.lastErr = a.decided || err == nil, cmp.Or(err, a.lastErr)
	if err != nil {
		if key, isMissing := strings.CutPrefix(err.Error(), "no such key: "); isMissing {
			a.missed[key] = true
		}
	}
	for id := range a.lists {
		if details == nil {
			break
		}
		value, _ := details.State().Value(id)
		if list, ok := value.(traits.Sizer); ok && list.Size() != types.IntZero {
			a.lists[id] = true
		}
	}
	return holds, err
}

func (a *Audit) learnKeys(parent string, node any) {
	switch n := node.(type) {
	case map[string]any:
		for key, child := range n {
			a.known[key], a.known[parent+"\x00"+key] = true, true
			a.learnKeys(key, child)
		}
	case []any:
		for _, child := range n {
			a.learnKeys("", child)
		}
	}
}

// Err tells why the states that were seen prove nothing of the condition, or is nil.
func (a *Audit) Err() error {
	if !a.decided {
		return fmt.Errorf("could never be evaluated: %w", cmp.Or(a.lastErr, errors.New("no store changed")))
	}
	for _, key := range slices.Sorted(maps.Keys(a.missed)) {
		path, existed := key, a.known[key]
		for _, e := range a.condition.find(ast.SelectKind) {
			if s := e.AsSelect(); existed && s.FieldName() == key && !s.IsTestOnly() && s.Operand().Kind() == ast.SelectKind {
				parent := s.Operand().AsSelect().FieldName()
				path, existed = parent+"."+key, a.known[parent+"\x00"+key]
			}
		}
		if !existed {
			return fmt.Errorf("reads %s, which never existed; correct it, or ask has() first", path)
		}
	}
	return nil
}

// IsVacuous reports whether the condition speaks of all items of a list that never had any.
func (a *Audit) IsVacuous() bool { return slices.Contains(slices.Collect(maps.Values(a.lists)), false) }

// Saw reports whether any state had an object of the kind.
func (a *Audit) Saw(kind string) bool { return a.known["object\x00"+kind] }

// Kinds returns the Kubernetes kinds that the condition names.
func (c Condition) Kinds() []string {
	var objectVariables, kinds []string
	for _, e := range c.find(ast.ComprehensionKind) {
		if isIdent(sourceOf(e), "objects") {
			objectVariables = append(objectVariables, e.AsComprehension().IterVar())
		}
	}
	isKind := func(e ast.Expr) bool {
		return e.Kind() == ast.SelectKind && e.AsSelect().FieldName() == "kind" && isIdent(e.AsSelect().Operand(), objectVariables...)
	}
	for _, e := range c.find(ast.SelectKind) {
		if isIdent(e.AsSelect().Operand(), "object") {
			kinds = append(kinds, e.AsSelect().FieldName())
		}
	}
	for _, e := range c.find(ast.CallKind) {
		name, args := e.AsCall().FunctionName(), e.AsCall().Args()
		switch {
		case len(args) != 2:
		case name == operators.Index && isIdent(args[0], "object"), name == operators.In && isIdent(args[1], "object"),
			slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, name) && slices.ContainsFunc(args, isKind):
			kinds = append(kinds, texts(args)...)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// sourceOf returns the list at the start of a chain of macros.
func sourceOf(e ast.Expr) ast.Expr {
	for e.Kind() == ast.ComprehensionKind {
		e = e.AsComprehension().IterRange()
	}
	return e
}

func isIdent(e ast.Expr, names ...string) bool {
	return e.Kind() == ast.IdentKind && slices.Contains(names, e.AsIdent())
}

func texts(exprs []ast.Expr) []string {
	var found []string
	for _, e := range exprs {
		if e.Kind() == ast.ListKind {
			found = append(found, texts(e.AsList().Elements())...)
		} else if text, ok := e.AsLiteral().(types.String); ok {
			found = append(found, string(text))
		}
	}
	return found
}
