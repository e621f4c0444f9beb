//go:build long

package explore_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/invariants"
)

// exploreStockService explores a copy of a config in examples/stock, with some of its texts replaced.
func exploreStockService(t *testing.T, name string, budget time.Duration, edits ...string) explore.Result {
	dir, cache := t.TempDir(), Must(binaries.OpenCache(t.Output()))(t)
	Check(t, os.CopyFS(dir, os.DirFS("../examples/stock")))
	if name != "patroni" {
		Check(t, os.Mkdir(filepath.Join(dir, "bin"), 0o750))
		Check(t, os.Symlink(Must(cache.BuildLocal(t.Context(), name, "testdata/stock/services", "./"+name, binaries.Native()))(t), filepath.Join(dir, "bin", name)))
	}
	config := filepath.Join(dir, name+".yaml")
	Check(t, os.WriteFile(config, []byte(strings.NewReplacer(edits...).Replace(string(Must(os.ReadFile(config))(t)))), 0o600))
	options := explore.Options{Config: config, Budget: budget, Out: filepath.Join(cmp.Or(os.Getenv("RACELAB_STOCK_OUT"), t.TempDir()), t.Name()), Progress: t.Output()}
	if name == "patroni" { // Each run has five servers, and its two nodes must not be starved.
		options.Lanes = 2
	}
	result := Must(explore.Run(t.Context(), options))(t)
	t.Log(result)
	NewWithT(t).Expect(result.Scenarios).To(ContainElement(HaveField("Verdict", invariants.Held)))
	return result
}

// A finding but those of docs/track-record.md may be a real race: it is printed, to be read.
func TestServices(t *testing.T) {
	NeedPostgres(t)
	says := func(text string) OmegaMatcher { return HaveField("String()", ContainSubstring(text)) }
	t.Run("goose", func(t *testing.T) {
		NewWithT(t).Expect(exploreStockService(t, "goose", 0).Findings).To(ConsistOf(says(`relation "accounts_by_name" already exists`)))
	})
	t.Run("goose without its lock", func(t *testing.T) {
		NewWithT(t).Expect(exploreStockService(t, "goose", 0, `, LOCK: "yes"`, "").Findings).To(ContainElement(says("accounts row")))
	})
	t.Run("river", func(t *testing.T) {
		t.Parallel()
		NewWithT(t).Expect(exploreStockService(t, "river", 8*time.Minute).Findings).NotTo(ContainElement(says("shipments row * is missing")))
	})
	t.Run("patroni", func(t *testing.T) {
		t.Parallel()
		NeedCommand(t, "patroni")
		NewWithT(t).Expect(exploreStockService(t, "patroni", 12*time.Minute).Findings).NotTo(ContainElement(HaveField("Check", "data")))
	})
}
