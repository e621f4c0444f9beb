package reference

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"reflect"
	"strings"
)

const modulePath = "github.com/racelab/racelab/"

// source reads what reflection cannot give: the comments.
type source struct {
	files    fs.FS
	packages map[string]declarations
}

// declarations are those of one package, by name. A field's name is Type.Field.
type declarations map[string]declaration

type declaration struct {
	name string
	doc  *ast.CommentGroup
	// value is that of a constant or a variable, and group has the names that are declared with it, in order.
	value ast.Expr
	group []string
}

// packageOf returns the declarations of the package that defines a type.
func (s *source) packageOf(t reflect.Type) (declarations, error) {
	dir := strings.TrimPrefix(t.PkgPath(), modulePath)
	if known := s.packages[dir]; known != nil {
		return known, nil
	}
	names, err := fs.Glob(s.files, path.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	found := declarations{}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(s.files, name)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			if general, isGeneral := decl.(*ast.GenDecl); isGeneral {
				found.add(general)
			}
		}
	}
	s.packages[dir] = found
	return found, nil
}

func (d declarations) add(decl *ast.GenDecl) {
	var shared *ast.CommentGroup
	if len(decl.Specs) == 1 {
		shared = decl.Doc
	}
	var group []string
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d[spec.Name.Name] = declaration{name: spec.Name.Name, doc: cmp.Or(spec.Doc, shared)}
			d.addFields(spec)
		case *ast.ValueSpec:
			if len(spec.Values) == 1 {
				name := spec.Names[0].Name
				d[name] = declaration{name: name, doc: cmp.Or(spec.Doc, shared), value: spec.Values[0]}
				group = append(group, name)
			}
		}
	}
	for _, name := range group {
		member := d[name]
		member.group = group
		d[name] = member
	}
}

func (d declarations) addFields(spec *ast.TypeSpec) {
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		return
	}
	for _, field := range structure.Fields.List {
		for _, name := range field.Names {
			d[spec.Name.Name+"."+name.Name] = declaration{name: name.Name, doc: field.Doc}
		}
	}
}

// text returns the string that a literal or a constant stands for, or "".
func (d declarations) text(value ast.Expr) string {
	switch value := value.(type) {
	case *ast.BasicLit:
		return strings.Trim(value.Value, `"`)
	case *ast.Ident:
		return d.text(d[value.Name].value)
	}
	return ""
}

// withName finds the variable whose value is a literal of the type, with that text in its field Name.
func (d declarations) withName(t reflect.Type, name string) declaration {
	for _, candidate := range d {
		literal, isLiteral := candidate.value.(*ast.CompositeLit)
		if !isLiteral || !isIdent(literal.Type, t.Name()) {
			continue
		}
		for _, element := range literal.Elts {
			if field, isField := element.(*ast.KeyValueExpr); isField && isIdent(field.Key, "Name") && d.text(field.Value) == name {
				return candidate
			}
		}
	}
	return declaration{name: name}
}

func isIdent(e ast.Expr, name string) bool {
	ident, ok := e.(*ast.Ident)
	return ok && ident.Name == name
}
