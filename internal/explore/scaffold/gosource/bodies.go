package gosource

import (
	"cmp"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/requests"
)

var roleSuffix = regexp.MustCompile(`(?i)s?(handlers?|controller|server|api|resource)$`)

// handlersOf returns the functions that an expression may stand for, through any middleware. Of several
// with one name, those come first whose receiver is named in the expression or in the hint.
func (p *Program) handlersOf(e ast.Expr, hint string) (handlers []ast.Node) {
	switch e := e.(type) {
	case *ast.FuncLit:
		return []ast.Node{e}
	case *ast.CallExpr:
		for _, part := range append(slices.Clone(e.Args), e.Fun) {
			handlers = append(handlers, p.handlersOf(part, hint)...)
		}
		return handlers
	}
	hint = strings.ToLower(hint + types.ExprString(e))
	for _, function := range p.functions[nameOf(e)] {
		at := len(handlers)
		if function.Recv != nil && len(function.Recv.List) > 0 {
			if subject := strings.ToLower(roleSuffix.ReplaceAllString(nameOf(function.Recv.List[0].Type), "")); subject != "" && strings.Contains(hint, subject) {
				at = 0
			}
		}
		handlers = slices.Insert(handlers, at, ast.Node(function))
	}
	return handlers
}

var (
	decodes      = regexp.MustCompile(`(?i)decode|bind|unmarshal|bodyparser|^(body|read)$|(read|parse)(json|body|request)`)
	holdsRequest = regexp.MustCompile(`^(r|req|request|c)$`)
)

// bodyOf returns JSON for the first struct that the handlers decode, or that the functions do which they call.
func (p *Program) bodyOf(handlers []ast.Node) string {
	var callees []ast.Node
	for call := range all[*ast.CallExpr](handlers...) {
		if slices.ContainsFunc(call.Args, func(e ast.Expr) bool { return holdsRequest.MatchString(nameOf(e)) }) {
			callees = append(callees, p.handlersOf(call.Fun, "")...)
		}
	}
	for _, handler := range slices.Concat(handlers, callees) {
		for call := range all[*ast.CallExpr](handler) {
			if !decodes.MatchString(nameOf(call.Fun)) || strings.HasSuffix(nameOf(call.Fun), "Uri") {
				continue
			}
			var candidates []ast.Expr
			if generic, ok := call.Fun.(*ast.IndexExpr); ok {
				candidates = append(candidates, generic.Index)
			}
			for _, argument := range call.Args {
				candidates = append(candidates, typeOfVariable(handler, nameOf(argument)))
			}
			for _, candidate := range candidates {
				if s := p.structOf(candidate); s != nil {
					return p.objectOf(s, 0)
				}
			}
		}
	}
	return ""
}

// typeOfVariable returns the type that a function's declaration of a variable names, or nil.
func typeOfVariable(function ast.Node, name string) ast.Expr {
	for spec := range all[*ast.ValueSpec](function) {
		if spec.Names[0].Name == name && spec.Type != nil {
			return spec.Type
		}
	}
	for assignment := range all[*ast.AssignStmt](function) {
		if nameOf(assignment.Lhs[0]) != name {
			continue
		}
		if call, ok := assignment.Rhs[0].(*ast.CallExpr); ok && nameOf(call.Fun) == "new" && len(call.Args) == 1 {
			return call.Args[0]
		}
		for literal := range all[*ast.CompositeLit](assignment.Rhs[0]) {
			return literal.Type
		}
	}
	return nil
}

// isServers matches the fields that a server fills in.
var isServers = regexp.MustCompile(`(?i)^(id|uuid|(created|updated|deleted)_?(at|on)?)$`)

func (p *Program) objectOf(s *ast.StructType, depth int) string {
	return "{" + strings.Join(p.membersOf(s, depth), ",") + "}"
}

func (p *Program) membersOf(s *ast.StructType, depth int) (members []string) {
	for _, field := range s.Fields.List {
		tag := tagOf(field)
		if embedded := p.structOf(field.Type); field.Names == nil && embedded != nil && depth < deepest {
			members = append(members, p.membersOf(embedded, depth+1)...)
		}
		for _, name := range field.Names {
			key, _, _ := strings.Cut(tag.Get("json"), ",")
			key = cmp.Or(key, name.Name)
			rules := tag.Get("binding") + "," + tag.Get("validate")
			if key == "-" || !name.IsExported() || isServers.MatchString(key) && !strings.Contains(rules, "required") {
				continue
			}
			if value := p.valueOf(field.Type, key, rules, depth); value != "" {
				members = append(members, strconv.Quote(key)+":"+value)
			}
		}
	}
	return members
}

const sampleTime = "2030-01-02T03:04:05Z"

// samples are the texts that a field's name or its rules ask for.
var samples = []struct {
	asks *regexp.Regexp
	text string
}{
	{regexp.MustCompile(`(?i)e-?mail`), requests.Word + "@example.com"},
	{regexp.MustCompile(`(?i)ur[li]\b|link|website`), "https://example.com/"},
	{regexp.MustCompile(`(?i)password`), "Sample-password-1"},
	{regexp.MustCompile(`(?i)uuid`), "00000000-0000-4000-8000-000000000001"},
	{regexp.MustCompile(`(?i)currency`), "USD"},
	{regexp.MustCompile(`(?i)(\b|_)date\b`), sampleTime[:10]},
	{regexp.MustCompile(`(_id|I[dD]) `), "1"},
}

var number = regexp.MustCompile(`^(u?int\d*|float\d+|Decimal)$`)

// valueOf returns "" for a type that it does not know.
func (p *Program) valueOf(t ast.Expr, key, rules string, depth int) string {
	if depth > deepest {
		return ""
	}
	if list, ok := t.(*ast.ArrayType); ok {
		if element := p.valueOf(list.Elt, key, "", depth+1); element != "" {
			return "[" + element + "]"
		}
		return ""
	}
	choice, _, _ := strings.Cut(optionIn(rules, "oneof"), " ")
	switch name := nameOf(t); {
	case name == "string" || name == "UUID":
		for _, sample := range samples {
			if choice == "" && sample.asks.MatchString(key+" "+rules+" "+name) {
				choice = sample.text
			}
		}
		return strconv.Quote(cmp.Or(choice, requests.Word))
	case name == "bool":
		return "true"
	case name == "Time":
		return strconv.Quote(sampleTime)
	case number.MatchString(name):
		least, _ := strconv.Atoi(cmp.Or(choice, optionIn(rules, "min"), optionIn(rules, "gte")))
		return strconv.Itoa(max(1, least))
	case p.structOf(t) != nil:
		return p.objectOf(p.structOf(t), depth+1)
	case len(p.types[name]) > 0:
		return p.valueOf(p.types[name][0], key, rules, depth+1)
	}
	return ""
}
