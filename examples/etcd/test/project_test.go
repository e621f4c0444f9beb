package test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/etcd/internal/controller"
	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries"
)

// programs has the path of each that the config has in bin.
var programs = sync.OnceValues(func() (map[string]string, error) {
	ctx, paths := context.Background(), map[string]string{}
	cache, err := binaries.OpenCache(nil)
	if err != nil {
		return nil, err
	}
	for name, pkg := range map[string]string{"manager": "./cmd", "client": "./client"} {
		if paths[name], err = cache.BuildLocal(ctx, name, "..", pkg, binaries.Native()); err != nil {
			return nil, err
		}
	}
	etcd, _ := binaries.Find("etcd", "") // It is in the catalog.
	paths["etcd"], err = cache.Build(ctx, etcd, binaries.Native())
	return paths, err
})

// newProject returns the options that explore a copy of the example, with a bug switched on. edits has old and new texts of its config, in turns.
func newProject(t testing.TB, bug controller.Bug, edits ...string) explore.Options {
	labtest.NeedRealPods(t)
	dir := t.TempDir()
	labtest.Check(t, os.CopyFS(filepath.Join(dir, "config"), os.DirFS("../config")))
	labtest.Check(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
	for name, path := range labtest.Must(programs())(t) {
		labtest.Check(t, os.Symlink(path, filepath.Join(dir, "bin", name)))
	}
	text := strings.NewReplacer(append(edits, "  env:\n", fmt.Sprintf("  env:\n    BUG: %q\n", bug))...).Replace(string(labtest.Must(os.ReadFile("../racelab.yaml"))(t)))
	options := explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Out: filepath.Join(dir, "out"), Runtime: "process", Progress: t.Output()}
	labtest.Check(t, os.WriteFile(options.Config, []byte(text), 0o600))
	return options
}

// quickly is the edit that saves a run.
var quickly = []string{"workloads:", "references: 2\nworkloads:"}

// expectFinding demands that the first finding breaks the check, at a line that the function has led to.
func expectFinding(t *testing.T, result explore.Result, check, function string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(result.Findings).NotTo(BeEmpty())
	found := result.Findings[0]
	g.Expect(found.Check).To(Equal(check))
	g.Expect(found.Source).To(HaveField("Line", BeNumerically(">", 0)))
	g.Expect(fmt.Sprintf("%+v", found.Sites)).To(ContainSubstring(")." + function))
}
