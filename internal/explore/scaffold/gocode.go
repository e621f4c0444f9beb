package scaffold

import (
	"go/build"
	"go/scanner"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// goCode is the Go source of a project. It is read without the go command, which might reach the network.
type goCode struct {
	tree
	// modules has the path of each module, by its folder.
	modules map[string]string
	// packages are by folder, and nil where there is none.
	packages map[string]*build.Package
}

func readGoCode(t tree) *goCode {
	code := &goCode{t, map[string]string{}, map[string]*build.Package{}}
	for _, file := range t.named(regexp.MustCompile(`^go\.mod$`)) {
		code.modules[path.Dir(file)] = modfile.ModulePath([]byte(t.text(file)))
	}
	return code
}

// withOuterModule returns the code as a part of the module in a folder above, if it has none at its root.
func (c *goCode) withOuterModule() *goCode {
	dir, err := filepath.Abs(c.dir)
	for inner := ""; err == nil && c.modules["."] == "" && dir != filepath.Dir(dir); {
		dir, inner = filepath.Dir(dir), path.Join(filepath.Base(dir), inner)
		if name := modfile.ModulePath([]byte(tree{dir: dir}.text("go.mod"))); name != "" {
			modules := maps.Clone(c.modules)
			modules["."] = path.Join(name, inner)
			return &goCode{c.tree, modules, c.packages}
		}
	}
	return c
}

// moduleOf returns the folder of the module that has dir.
func (c *goCode) moduleOf(dir string) (root string, ok bool) {
	for root = dir; c.modules[root] == ""; root = path.Dir(root) {
		if root == "." {
			return root, false
		}
	}
	return root, true
}

// nameOf returns the name that go build gives to the program in dir.
func (c *goCode) nameOf(dir string) string {
	if c.modules[dir] == "" {
		return path.Base(dir)
	}
	prefix, _, _ := module.SplitPathVersion(c.modules[dir])
	return path.Base(prefix)
}

func (c *goCode) packageIn(dir string) *build.Package {
	pkg, isRead := c.packages[dir]
	if !isRead {
		var err error
		if pkg, err = build.ImportDir(c.path(dir), 0); err != nil {
			pkg = nil
		}
		c.packages[dir] = pkg
	}
	return pkg
}

var goFile = regexp.MustCompile(`\.go$`)

// mains returns the folders of the programs that are no tests, tools or examples.
func (c *goCode) mains() (dirs []string) {
	for _, file := range c.named(goFile) {
		dir := path.Dir(file)
		if areaOf(file) != inProduct || slices.Contains(dirs, dir) {
			continue
		}
		if pkg := c.packageIn(dir); pkg != nil && pkg.IsCommand() {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// closure returns the project's packages that the one in dir is built from, itself first.
func (c *goCode) closure(dir string) []string {
	dirs := []string{dir}
	for i := 0; i < len(dirs); i++ {
		for _, imported := range c.packageIn(dirs[i]).Imports {
			if other := c.folderOf(imported); other != "" && !slices.Contains(dirs, other) && c.packageIn(other) != nil {
				dirs = append(dirs, other)
			}
		}
	}
	return dirs
}

// folderOf returns "" for a package of another project.
func (c *goCode) folderOf(imported string) (dir string) {
	longest := 0
	for root, name := range c.modules {
		if rest, ok := strings.CutPrefix(imported+"/", name+"/"); ok && len(name) > longest {
			dir, longest = path.Join(root, rest), len(name)
		}
	}
	return dir
}

var controlLoop = regexp.MustCompile(`^(sigs\.k8s\.io/controller-runtime(/pkg/(manager|controller|builder))?|k8s\.io/client-go/(util/workqueue|informers|tools/cache)|knative\.dev/pkg/controller)$`)

// controls reports whether the program in dir has the parts of a controller.
func (c *goCode) controls(dir string) bool {
	return slices.ContainsFunc(c.closure(dir), func(part string) bool {
		return slices.ContainsFunc(c.packageIn(part).Imports, controlLoop.MatchString)
	})
}

// literals returns the strings that are written in some packages.
func (c *goCode) literals(dirs ...string) map[string]bool {
	all := map[string]bool{}
	for _, dir := range dirs {
		for _, name := range c.packageIn(dir).GoFiles {
			for _, literal := range literalsIn(c.text(path.Join(dir, name))) {
				all[literal] = true
			}
		}
	}
	return all
}

func literalsIn(source string) (literals []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	for {
		_, kind, text := s.Scan()
		if kind == token.EOF {
			return literals
		}
		if value, err := strconv.Unquote(text); kind == token.STRING && err == nil {
			literals = append(literals, value)
		}
	}
}
