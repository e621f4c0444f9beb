package release_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func TestReleasedHistoriesGetTheSameJudgement(t *testing.T) {
	t.Parallel()
	for _, path := range stored(t, "runs/*/*/results.json") {
		dir := filepath.Dir(path)
		results, err := reports.Load(dir)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		for _, then := range results.Scenarios {
			t.Run(then.ID, func(t *testing.T) {
				g := NewWithT(t)
				h, err := history.Load(filepath.Join(dir, then.History))
				g.Expect(err).NotTo(HaveOccurred())
				now := invariants.Judge(t.Context(), h)
				g.Expect(now.Verdict).To(Equal(then.Verdict), now.String())
				g.Expect(summaries(now)).To(Equal(summaries(then.Judgement)))
				g.Expect(now).To(And(HaveField("Checked", then.Checked), HaveField("Faults", then.Faults), HaveField("Calls", then.Calls)))
			})
		}
	}
}

func summaries(j invariants.Judgement) []string {
	var lines []string
	for _, v := range j.Violations {
		lines = append(lines, v.Invariant+": "+v.Summary)
	}
	return lines
}

func TestReleasedResultsMergeWithNothingLost(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	var folders []reports.Folder
	paths := stored(t, "runs/*/*/results.json")
	for _, path := range paths {
		results, err := reports.Load(filepath.Dir(path))
		g.Expect(err).NotTo(HaveOccurred())
		folders = append(folders, reports.Folder{Dir: filepath.Dir(path), Results: results})
	}
	merged, err := reports.Merge(t.Context(), out, folders...)
	g.Expect(err).NotTo(HaveOccurred())
	for _, s := range merged.Scenarios {
		g.Expect(filepath.Join(out, s.History)).To(BeARegularFile())
		if s.Plan != "" {
			g.Expect(filepath.Join(out, s.Plan)).To(BeARegularFile())
		}
	}
	now := scenarioFields(g, filepath.Join(out, "results.json"))
	for _, path := range paths {
		for field, value := range scenarioFields(g, path) {
			g.Expect(now[field]).To(Equal(value), field)
		}
	}
}

// scenarioFields reads a results.json without racelab's types, which could drop a
// field unseen. It leaves out the fields that a merge sets.
func scenarioFields(g Gomega, path string) map[string]string {
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	var results struct{ Scenarios []map[string]any }
	g.Expect(json.Unmarshal(data, &results)).To(Succeed())
	g.Expect(results.Scenarios).NotTo(BeEmpty())
	fields := map[string]string{}
	var flatten func(name string, value any)
	flatten = func(name string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, child := range v {
				flatten(name+"."+key, child)
			}
		case []any:
			for i, child := range v {
				flatten(fmt.Sprintf("%s[%d]", name, i), child)
			}
		default:
			fields[name] = fmt.Sprint(v)
		}
	}
	for _, scenario := range results.Scenarios {
		delete(scenario, "order")
		delete(scenario, "rerun")
		flatten(fmt.Sprint(scenario["id"]), scenario)
	}
	return fields
}
