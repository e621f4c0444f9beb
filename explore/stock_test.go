//go:build long

package explore_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/explore/scaffold"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// finding matches one that shows the damage in each replay, with a plan of the pattern.
func finding(pattern, damage string) OmegaMatcher {
	return And(
		HaveField("Plans", ContainElement(ContainSubstring("/"+pattern+"/"))),
		HaveField("String()", MatchRegexp(damage)),
		HaveField("Reproduced", reports.Reproduced{Runs: 3, Hits: 3}))
}

// The findings are those of docs/track-record.md that replay every time. A further
// one may be a real race: it is printed, to be read.
var stockProjects = []struct {
	name    string
	release release
	// runtime is where its config runs its programs.
	runtime  string
	findings []OmegaMatcher
}{
	{"kuberay", pinned("ray-operator"), runner.Docker, []OmegaMatcher{
		finding("time-travel", `(?s)Pod demo-small-worker-\* was created too often.*createWorkerPod`),
	}},
	{"argo", pinned("workflow-controller"), runner.Process, []OmegaMatcher{
		finding("lost-reply", `(?s)Workflow demo has \S*completed\S* = "true" instead of "false".*persistUpdates`),
		finding("lost-reply", `operator panicked`),
		finding("outage", `(?s)left out its update of workflows.*persistUpdates`),
	}},
	{"kueue", required("kueue", "sigs.k8s.io/kueue", map[string]string{"manager": "sigs.k8s.io/kueue/cmd/kueue"}),
		runner.Process, []OmegaMatcher{
			finding("crash", `status.admittedWorkloads = 1 instead of 0`),
			finding("coalesce", `(?s)Workload team/job-first-\* is missing.*jobframework/reconciler.go`),
		}},
	{"cert-manager", required("cert-manager", "github.com/cert-manager/cert-manager", map[string]string{"manager": "./controller", "webhook": "./webhook"}),
		runner.Process, []OmegaMatcher{
			finding("stale-cache", `(?s)Secret web-\* was created too often.*createNewPrivateKeySecret`),
		}},
}

// falseAlarms match a lost lease, a counter that is lower after two steps were seen as one, a migration and a logging transport.
const falseAlarms = `exited by itself|status\.revision = 1 instead|hot-loop|RoundTrip`

func TestStockOperatorsShowTheirKnownRaces(t *testing.T) {
	for _, stock := range stockProjects {
		t.Run(stock.name, func(t *testing.T) {
			g, dir := NewWithT(t), checkOut(t, stock.release, stock.runtime)
			Check(t, os.CopyFS(dir, os.DirFS("../examples/stock")))
			written, config := filepath.Join(dir, "racelab.yaml"), filepath.Join(dir, stock.name+".yaml")
			Must(scaffold.Write(t.Context(), written, &scaffold.Fetch{Progress: t.Output()}))(t)
			g.Expect(os.ReadFile(written)).To(HavePrefix("operator:\n  deployment: "))

			out := filepath.Join(cmp.Or(os.Getenv("RACELAB_STOCK_OUT"), t.TempDir()), stock.name)
			result := Must(explore.Run(t.Context(), explore.Options{Config: config, Out: out, Runtime: stock.runtime, Budget: 5 * time.Minute, Progress: t.Output()}))(t)
			t.Log(result)
			g.Expect(result.Problems).To(BeEmpty())
			g.Expect(result.Scenarios).To(ContainElement(And(HaveField("ID", ContainSubstring("/crash/")), HaveField("Verdict", invariants.Held))))
			found := slices.Concat(result.Findings, result.Warnings)
			for _, known := range stock.findings {
				g.Expect(found).To(ContainElement(known))
			}
			g.Expect(found).NotTo(ContainElement(HaveField("String()", MatchRegexp(falseAlarms))))
		})
	}
}
