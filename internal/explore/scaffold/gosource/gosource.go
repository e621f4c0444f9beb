// Package gosource reads from a Go program's syntax how it is configured, and what it serves.
//
// It resolves names without types, since those need the program's dependencies. So a result is a guess, for a run to confirm.
package gosource

import (
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// File is one of a program's.
type File struct{ Path, Text string }

// Program is the project's own part of one.
type Program struct {
	files []*ast.File
	paths map[*ast.File]string
	// The declarations of all packages are by their bare names.
	constants map[string]ast.Expr
	types     map[string][]ast.Expr
	functions map[string][]*ast.FuncDecl
	typeNames map[ast.Expr]string
}

// Parse takes the main package's files first. It leaves syntax errors to the compiler.
func Parse(files []File) *Program {
	p := &Program{
		paths: map[*ast.File]string{}, constants: map[string]ast.Expr{}, types: map[string][]ast.Expr{},
		functions: map[string][]*ast.FuncDecl{}, typeNames: map[ast.Expr]string{},
	}
	for _, file := range files {
		if syntax, err := parser.ParseFile(token.NewFileSet(), file.Path, file.Text, parser.SkipObjectResolution); err == nil {
			p.files, p.paths[syntax] = append(p.files, syntax), file.Path
		}
	}
	for spec := range all[*ast.ValueSpec](p.roots()...) {
		for i, value := range spec.Values[:min(len(spec.Values), len(spec.Names))] {
			if _, isLiteral := value.(*ast.BasicLit); isLiteral && p.constants[spec.Names[i].Name] == nil {
				p.constants[spec.Names[i].Name] = value
			}
		}
	}
	for spec := range all[*ast.TypeSpec](p.roots()...) {
		p.types[spec.Name.Name], p.typeNames[spec.Type] = append(p.types[spec.Name.Name], spec.Type), spec.Name.Name
	}
	for function := range all[*ast.FuncDecl](p.roots()...) {
		if function.Body != nil {
			p.functions[function.Name.Name] = append(p.functions[function.Name.Name], function)
		}
	}
	return p
}

func (p *Program) roots() (nodes []ast.Node) {
	for _, file := range p.files {
		nodes = append(nodes, file)
	}
	return nodes
}

// all yields the nodes of a type, in the order of the source.
func all[N ast.Node](roots ...ast.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for _, root := range roots {
			for node := range ast.Preorder(root) {
				if n, ok := node.(N); ok && !yield(n) {
					return
				}
			}
		}
	}
}

// nameOf returns the last name in a callee, a type or a variable, or "".
func nameOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return nameOf(e.X)
	case *ast.UnaryExpr:
		return nameOf(e.X)
	case *ast.IndexExpr:
		return nameOf(e.X)
	}
	return ""
}

// receiverOf returns what a call's function is selected from, or nil.
func receiverOf(call *ast.CallExpr) ast.Expr {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}

// text returns the value of a constant string or number.
func (p *Program) text(e ast.Expr) (value string, ok bool) {
	switch e := e.(type) {
	case *ast.BasicLit:
		if e.Kind != token.STRING {
			return e.Value, true
		}
		value, err := strconv.Unquote(e.Value)
		return value, err == nil
	case *ast.BinaryExpr:
		left, isLeft := p.text(e.X)
		right, isRight := p.text(e.Y)
		return left + right, isLeft && isRight && e.Op == token.ADD
	case *ast.SelectorExpr:
		if method, ok := strings.CutPrefix(e.Sel.Name, "Method"); ok && nameOf(e.X) == "http" {
			return strings.ToUpper(method), true
		}
		return p.text(e.Sel)
	case *ast.Ident:
		return p.text(p.constants[e.Name])
	}
	return "", false
}

// argument returns the value of a call's constant argument, or "".
func (p *Program) argument(call *ast.CallExpr, index int) string {
	if index < len(call.Args) {
		if value, ok := p.text(call.Args[index]); ok {
			return value
		}
	}
	return ""
}

// Imports reports whether the path of an import matches.
func (p *Program) Imports(path *regexp.Regexp) bool {
	return slices.ContainsFunc(p.files, func(file *ast.File) bool {
		return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return path.MatchString(strings.Trim(spec.Path.Value, "\"`")) })
	})
}

// Calls reports whether the name of a function that it calls matches.
func (p *Program) Calls(name *regexp.Regexp) bool {
	for call := range all[*ast.CallExpr](p.roots()...) {
		if name.MatchString(nameOf(call.Fun)) {
			return true
		}
	}
	return false
}

// Literal returns the groups of the first string that matches, or nil.
func (p *Program) Literal(pattern *regexp.Regexp) []string {
	for literal := range all[*ast.BasicLit](p.roots()...) {
		if value, _ := p.text(literal); literal.Kind == token.STRING && pattern.MatchString(value) {
			return pattern.FindStringSubmatch(value)
		}
	}
	return nil
}

// fieldOf returns the value that a struct's literal gives to a field, or nil.
func fieldOf(literal *ast.CompositeLit, name string) ast.Expr {
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok && nameOf(pair.Key) == name {
			return pair.Value
		}
	}
	return nil
}

func tagOf(field *ast.Field) reflect.StructTag {
	if field.Tag == nil {
		return ""
	}
	tag, _ := strconv.Unquote(field.Tag.Value)
	return reflect.StructTag(tag)
}

func (p *Program) structOf(e ast.Expr) *ast.StructType {
	for _, declared := range append([]ast.Expr{e}, p.types[nameOf(e)]...) {
		if s, ok := declared.(*ast.StructType); ok {
			return s
		}
	}
	return nil
}
