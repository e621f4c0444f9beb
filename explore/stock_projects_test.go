//go:build long

package explore_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// release builds a stock project. It returns the folder of its
// source, and its programs by the names that its config gives them.
type release func(*testing.T, *binaries.Cache, binaries.Platform) (source string, programs map[string]string)

// pinned is a program that the scenarios use too.
func pinned(name string) release {
	return func(t *testing.T, cache *binaries.Cache, platform binaries.Platform) (string, map[string]string) {
		pin := Must(binaries.Find(name, ""))(t)
		return Must(cache.SourceDir(t.Context(), pin))(t), map[string]string{"manager": Must(cache.Build(t.Context(), pin, platform))(t)}
	}
}

// required is a module that one in testdata/stock requires, with a package for each program.
func required(folder, module string, packages map[string]string) release {
	return func(t *testing.T, cache *binaries.Cache, platform binaries.Platform) (string, map[string]string) {
		dir, programs := filepath.Join("testdata", "stock", folder), map[string]string{}
		for name, pkg := range packages {
			programs[name] = Must(cache.BuildLocal(t.Context(), name, dir, pkg, platform))(t)
		}
		source := Must(exec.CommandContext(t.Context(), "go", "-C", dir, "list", "-m", "-f", "{{.Dir}}", module).Output())(t)
		return strings.TrimSpace(string(source)), programs
	}
}

// checkOut returns a copy of the project, as after `make build`.
func checkOut(t *testing.T, build release, runtime string) string {
	source, programs := build(t, Must(binaries.OpenCache(t.Output()))(t), Must(runner.PlatformOf(t.Context(), runtime))(t))
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS(source)))
	Check(t, os.MkdirAll(filepath.Join(dir, "bin"), 0o750))
	for name, binary := range programs {
		Check(t, os.Symlink(binary, filepath.Join(dir, "bin", name)))
	}
	return dir
}
