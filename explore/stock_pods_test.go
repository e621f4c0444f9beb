//go:build long

package explore_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/explore/scaffold"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/invariants"
)

// imagesAndData has the texts of init's config, each followed by what takes its place.
var imagesAndData = []string{
	"manifests:", "  env: {POSTGRES_IMAGE_NAME: \"example.com/postgresql:15\"}\nmanifests:",
	"workloads:", `  images:
    controller:latest: {from: manager.tar}
    example.com/postgresql:15: {from: postgres.tar}
data:
  write: [./cloudnative-pg-data.sh, cluster-example, put, "${VALUE}"]
  read: [./cloudnative-pg-data.sh, cluster-example, list]
workloads:`,
}

const cutOffPrimary = `format: 2
workload: cluster
faults: [{pattern: member-failure, variant: isolated, step: 1, role: primary, object: {apiVersion: v1, kind: Pod, name: "cluster-example-*"}}]
steps:
  - apply: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: cluster-example}, spec: {instances: 3, storage: {size: 1Gi}, postgresql: {%s}}}
`

func TestCloudNativePG(t *testing.T) {
	const module = "github.com/cloudnative-pg/cloudnative-pg"
	NeedRealPods(t)
	dir := checkOut(t, required("cloudnative-pg", module, map[string]string{"manager": module + "/cmd/manager"}), runner.Process)
	config := filepath.Join(dir, "racelab.yaml")
	Check(t, Must(scaffold.Write(t.Context(), config, nil))(t).Prove(t.Context(), scaffold.DefaultTimeout, t.Output()))
	written := string(Must(os.ReadFile(config))(t))
	NewWithT(t).Expect(written).To(ContainSubstring("pods: real"))

	Check(t, os.WriteFile(config, []byte(strings.NewReplacer(imagesAndData...).Replace(written)), 0o600))
	Check(t, os.CopyFS(dir, os.DirFS("../examples/stock")))
	Check(t, managerImage(t, filepath.Join(dir, "bin", "manager")).WriteArchive(filepath.Join(dir, "manager.tar")))
	Check(t, postgresImage(t).WriteArchive(filepath.Join(dir, "postgres.tar")))
	optionsOf := func(t *testing.T) explore.Options {
		return explore.Options{Config: config, Out: filepath.Join(cmp.Or(os.Getenv("RACELAB_STOCK_OUT"), t.TempDir()), t.Name()), Progress: t.Output()}
	}
	failOver := func(t *testing.T, replication string) explore.Result {
		plan := filepath.Join(t.TempDir(), "plan.yaml")
		Check(t, os.WriteFile(plan, fmt.Appendf(nil, cutOffPrimary, replication), 0o600))
		result := Must(explore.Replay(t.Context(), plan, optionsOf(t)))(t)
		t.Log(result)
		return result
	}

	t.Run("asynchronous", func(t *testing.T) {
		NewWithT(t).Expect(failOver(t, "").Findings).To(ConsistOf(HaveField("Check", "data")))
	})
	t.Run("synchronous", func(t *testing.T) {
		g, result := NewWithT(t), failOver(t, "synchronous: {method: any, number: 1}")
		g.Expect(result).To(explore.FindNothing())
		g.Expect(result.Scenarios).To(ConsistOf(And(HaveField("Verdict", invariants.Held), HaveField("Faults.Fired", 1))))
	})
	// A finding but those of docs/track-record.md may be a real race: it is printed, to be read.
	t.Run("search", func(t *testing.T) {
		g, options := NewWithT(t), optionsOf(t)
		options.Budget = 30 * time.Minute
		result := Must(explore.Run(t.Context(), options))(t)
		t.Log(result)
		g.Expect(result.Problems).To(BeEmpty())
		g.Expect(result.Scenarios).To(ContainElement(HaveField("Verdict", invariants.Held)))
	})
}
