package reach

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"strings"
)

// Spot is a piece of code that a run enters or does not: the body of a function, or of a branch.
type Spot struct {
	// File is absolute. Line is that of the if, the case or the func.
	File     string
	Line     int
	Function string
	// IsErrorPath marks the body of an `if err != nil`.
	IsErrorPath bool

	// name is what a profile calls the file.
	name     string
	from, to position
}

type position struct{ line, column int }

func (p position) compare(other position) int {
	return cmp.Or(p.line-other.line, p.column-other.column)
}

// Function is equal in two builds if neither it has changed, nor the types, constants and variables of its file.
type Function struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
}

// outline is what some files hold. Each function has the body of the same index.
type outline struct {
	functions        []Function
	bodies, branches []Spot
}

// add reads a file, unless it is generated. name is what a profile calls it.
func (o *outline) add(path, name string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || ast.IsGenerated(file) {
		return err
	}
	lines := files.File(file.FileStart)
	textOf := func(n ast.Node) []byte { return text[lines.Offset(n.Pos()):lines.Offset(n.End())] }
	at := func(pos token.Pos) position {
		p := lines.PositionFor(pos, false)
		return position{p.Line, p.Column}
	}
	shared := sha256.New()
	for _, decl := range file.Decls {
		if other, isOther := decl.(*ast.GenDecl); isOther && other.Tok != token.IMPORT {
			shared.Write(textOf(other))
		}
	}
	for _, decl := range file.Decls {
		function := nameOf(decl)
		spot := func(head, from, to token.Pos) Spot {
			return Spot{File: path, Line: at(head).line, Function: function, name: name, from: at(from), to: at(to)}
		}
		if f, isFunction := decl.(*ast.FuncDecl); isFunction && f.Body != nil {
			hash := sha256.Sum256(append(shared.Sum(nil), textOf(f)...))
			o.functions = append(o.functions, Function{name + " " + function, fmt.Sprintf("%.8x", hash)})
			o.bodies = append(o.bodies, spot(f.Pos(), f.Body.Lbrace, f.Body.End()))
		}
		o.addBranches(decl, spot)
	}
	return nil
}

func (o *outline) addBranches(decl ast.Decl, spot func(head, from, to token.Pos) Spot) {
	for node := range ast.Preorder(decl) {
		switch n := node.(type) {
		case *ast.IfStmt:
			body := spot(n.Pos(), n.Body.Lbrace, n.Body.End())
			body.IsErrorPath = asksForError(n.Cond)
			o.branches = append(o.branches, body)
		case *ast.CaseClause:
			o.branches = append(o.branches, spot(n.Pos(), n.Colon, n.End()))
		case *ast.CommClause:
			o.branches = append(o.branches, spot(n.Pos(), n.Colon, n.End()))
		}
	}
}

// nameOf gives "(*Reconciler).Reconcile", or "" for what is no function.
func nameOf(decl ast.Decl) string {
	f, isFunction := decl.(*ast.FuncDecl)
	switch {
	case !isFunction:
		return ""
	case f.Recv == nil || len(f.Recv.List) == 0:
		return f.Name.Name
	}
	return "(" + types.ExprString(f.Recv.List[0].Type) + ")." + f.Name.Name
}

// asksForError reports whether a condition has a part such as err != nil. It goes by names, and so needs no types.
func asksForError(condition ast.Expr) bool {
	e, isBinary := ast.Unparen(condition).(*ast.BinaryExpr)
	switch {
	case !isBinary:
		return false
	case e.Op == token.LAND || e.Op == token.LOR:
		return asksForError(e.X) || asksForError(e.Y)
	}
	return e.Op == token.NEQ && types.ExprString(e.Y) == "nil" && isError(e.X)
}

func isError(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.Ident:
		name := strings.TrimRight(e.Name, "0123456789")
		return strings.HasPrefix(name, "err") || strings.HasSuffix(name, "Err") || strings.HasSuffix(name, "Error")
	case *ast.SelectorExpr:
		return isError(e.Sel)
	case *ast.CallExpr: // As in ctx.Err(), or client.IgnoreNotFound(err).
		return isError(e.Fun) || len(e.Args) == 1 && isError(e.Args[0])
	}
	return false
}
