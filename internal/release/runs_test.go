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
	for _, v := range j.Warnings {
		lines = append(lines, "warning: "+v.Invariant+": "+v.Summary)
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
	now := fieldsOf(g, filepath.Join(out, "results.json"), "scenarios")
	for _, path := range paths {
		for field, value := range fieldsOf(g, path, "scenarios") {
			g.Expect(now[field]).To(Equal(value), field)
		}
	}
}

// Each folder is merged by itself, since findings of one cause would become one.
func TestReleasedFindingsMergeWithNothingLost(t *testing.T) {
	t.Parallel()
	for _, path := range stored(t, "runs/*/*/results.json") {
		g, out := NewWithT(t), t.TempDir()
		results, err := reports.Load(filepath.Dir(path))
		g.Expect(err).NotTo(HaveOccurred())
		if len(results.Findings) == 0 {
			continue
		}
		_, err = reports.Merge(t.Context(), out, reports.Folder{Dir: filepath.Dir(path), Results: results})
		g.Expect(err).NotTo(HaveOccurred())
		now := fieldsOf(g, filepath.Join(out, "results.json"), "findings")
		for field, value := range fieldsOf(g, path, "findings") {
			g.Expect(now[field]).To(Equal(value), field)
		}
	}
}

// fieldsOf reads one list of a results.json without racelab's types, which could
// drop a field unseen. It leaves out the fields that a merge sets.
func fieldsOf(g Gomega, path, list string) map[string]string {
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	var results map[string]json.RawMessage
	var items []map[string]any
	g.Expect(json.Unmarshal(data, &results)).To(Succeed())
	g.Expect(json.Unmarshal(results[list], &items)).To(Succeed())
	g.Expect(items).NotTo(BeEmpty())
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
	for _, item := range items {
		delete(item, "order")
		delete(item, "rerun")
		flatten(fmt.Sprint(item["id"]), item)
	}
	return fields
}
