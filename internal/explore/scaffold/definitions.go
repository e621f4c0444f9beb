package scaffold

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// definitions is what the source of a Go program shows.
type definitions struct {
	flags              map[string]bool
	canDisableWebhooks bool
}

// readDefinitions looks for the program's main package.
func (p *project) readDefinitions(name string, command []string) definitions {
	m := definitions{flags: map[string]bool{}}
	dirs := []string{"cmd/" + name}
	if len(command) > 0 {
		dirs = append(dirs, "cmd/"+path.Base(command[0]))
	}
	if name == "manager" {
		dirs = slices.Concat([]string{"cmd", "."}, dirs, []string{"cmd/" + p.moduleName(), "cmd/controller", "cmd/operator"})
		if mains, _ := fs.Glob(os.DirFS(p.dir), "cmd/*/main.go"); len(mains) == 1 {
			dirs = append(dirs, path.Dir(mains[0]))
		}
	}
	for _, dir := range dirs {
		if m.readSource(filepath.Join(p.dir, dir)) {
			break
		}
	}
	return m
}

var modulePath = regexp.MustCompile(`(?m)^module\s+(\S+?)(/v\d+)?\s`)

func (p *project) moduleName() string {
	data, _ := os.ReadFile(filepath.Join(p.dir, "go.mod"))
	if m := modulePath.FindSubmatch(data); m != nil {
		return path.Base(string(m[1]))
	}
	return ""
}

// readSource notes what the main package in dir defines, and reports whether there is one.
func (m *definitions) readSource(dir string) (isMain bool) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name != "main" {
			continue
		}
		isMain = true
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok {
				m.readCall(call)
			}
		}
	}
	return isMain
}

var definesFlag = regexp.MustCompile(`^(Bool|String|Int\d*|Uint\d*)(Var)?P?$`)

func (m *definitions) readCall(call *ast.CallExpr) {
	function, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return
	}
	for _, arg := range call.Args {
		if literal, ok := arg.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			first, _ := strconv.Unquote(literal.Value)
			// A logger's String takes two arguments, and a flag's at least three.
			if definesFlag.MatchString(function.Sel.Name) && len(call.Args) >= 3 {
				m.flags[first] = true
			}
			m.canDisableWebhooks = m.canDisableWebhooks || first == "ENABLE_WEBHOOKS"
			return
		}
	}
}
