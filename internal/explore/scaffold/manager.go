package scaffold

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// quietFlags are kubebuilder's, old and new, with the values that let several copies
// of a manager run side by side.
var quietFlags = [][2]string{
	{"leader-elect", "false"}, {"enable-leader-election", "false"},
	{"metrics-bind-address", "0"}, {"metrics-addr", "0"}, {"health-probe-bind-address", "0"},
}

// manager is what the project shows of its program.
type manager struct {
	// flags are those that its source defines, or its Deployment passes.
	flags              map[string]bool
	args               []string
	canDisableWebhooks bool
}

func (p *project) readManager() manager {
	m := manager{flags: map[string]bool{}}
	dirs := []string{"cmd", ".", "cmd/manager"}
	for _, o := range p.objects {
		container, isManager := o.Manager()
		if !isManager {
			continue
		}
		words := slices.Concat(container.Command, container.Args)
		if len(container.Command) > 0 {
			dirs, words = append(dirs, "cmd/"+path.Base(words[0])), words[1:]
		}
		m.args = append(m.args, words...)
	}
	for _, arg := range m.args {
		m.flags[flagName(arg)] = true
	}
	for _, dir := range dirs {
		if m.readSource(filepath.Join(p.dir, dir)) {
			return m
		}
	}
	// The manager may be named after the project, as in cmd/kueue.
	if mains, _ := filepath.Glob(filepath.Join(p.dir, "cmd", "*", "main.go")); len(mains) == 1 {
		m.readSource(filepath.Dir(mains[0]))
	}
	return m
}

// flagName returns "" for an argument that is no flag.
func flagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// argsLeft returns the Deployment's arguments that a lab has no setting of its own for.
func (m *manager) argsLeft() []string {
	var left []string
	replaced := false
	for _, arg := range m.args {
		if name := flagName(arg); name != "" {
			replaced = name == "webhook-port" || strings.HasSuffix(name, "-cert-path") ||
				slices.ContainsFunc(quietFlags, func(flag [2]string) bool { return flag[0] == name })
		}
		if !replaced {
			left = append(left, arg)
		}
	}
	return left
}

// readSource notes what the main package in dir defines, and reports whether there is one.
func (m *manager) readSource(dir string) (isMain bool) {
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

func (m *manager) readCall(call *ast.CallExpr) {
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
