package reports_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// shardWith has one violated plan for each finding.
func shardWith(findings ...reports.Finding) reports.Results {
	results := reports.Results{Format: reports.Format, Findings: findings}
	for _, f := range findings {
		s := reports.Scenario{ID: f.Scenarios[0], Expect: invariants.Held}
		s.Record(invariants.Judgement{Verdict: invariants.Violated, Violations: []invariants.Violation{{Invariant: f.Check, Summary: f.Summary}}}, nil)
		if f.Known != nil {
			s.Known = f.ID
		}
		results.Scenarios = append(results.Scenarios, s)
	}
	return results
}

func findingAt(id, plan string, source *reports.Source) reports.Finding {
	f := reports.Finding{
		ID: id, Level: history.LevelError, Check: "matches-reference", Summary: "Service demo is missing.", Scenarios: []string{plan},
		Source: source, Config: "deploy/racelab.yaml",
	}
	if source != nil {
		f.Sites = []reports.Site{{Title: "The faulted call", Source: source}}
	}
	return f
}

// sarifSchema is OASIS's, of SARIF 2.1.0 with errata 01.
func sarifSchema(g Gomega) *jsonschema.Schema {
	file, err := os.Open("testdata/sarif-schema-2.1.0.json.gz")
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	text, err := gzip.NewReader(file)
	g.Expect(err).NotTo(HaveOccurred())
	document, err := jsonschema.UnmarshalJSON(text)
	g.Expect(err).NotTo(HaveOccurred())
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	g.Expect(compiler.AddResource("sarif.json", document)).To(Succeed())
	return compiler.MustCompile("sarif.json")
}

func TestSARIFFitsItsSchema(t *testing.T) {
	g := NewWithT(t)
	schema := sarifSchema(g)
	validate := func(text string) error {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred())
		return schema.Validate(document)
	}
	write := func(results reports.Results) string {
		dir := t.TempDir()
		g.Expect(reports.Write(dir, results)).To(Succeed())
		text, err := os.ReadFile(filepath.Join(dir, "results.sarif"))
		g.Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	unplaced := findingAt("aaaaaa222222", "w/crash/2", nil)
	unplaced.Summary = "[a link](1)"
	text := write(shardWith(findingAt("aaaaaa111111", "w/crash/1", &reports.Source{File: "a b.go", InRepository: "op/a b.go", Line: 7}), unplaced))

	g.Expect(validate(text)).To(Succeed())
	g.Expect(validate(write(shardWith()))).To(Succeed())
	g.Expect(validate(strings.ReplaceAll(text, `"error"`, `"grave"`))).NotTo(Succeed())
	for _, part := range []string{`"uri": "op/a%20b.go"`, `"startLine": 7`, `"uri": "deploy/racelab.yaml"`, `\\[a link\\]`} {
		g.Expect(text).To(ContainSubstring(part))
	}
}

func TestSARIFOpensOneAlertForEachNewFinding(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	known := findingAt("cccccc000000", "w/crash/3", nil)
	known.Known, known.Check = &reports.Known{ID: known.ID}, "no-panic"
	// All three are at the config's first line.
	g.Expect(reports.Write(dir, shardWith(findingAt("aaaaaa000000", "w/crash/1", nil), findingAt("bbbbbb000000", "w/crash/2", nil), known))).To(Succeed())

	type text struct{ Text string }
	type rule struct {
		ID                    string
		FullDescription, Help text
	}
	var log struct {
		Runs []struct {
			Tool    struct{ Driver struct{ Rules []rule } }
			Results []struct {
				PartialFingerprints struct{ PrimaryLocationLineHash string }
			}
		}
	}
	g.Expect(json.Unmarshal([]byte(read(t, dir, "results.sarif")), &log)).To(Succeed())
	const fingerprint = "PartialFingerprints.PrimaryLocationLineHash"
	g.Expect(log.Runs[0].Results).To(ConsistOf(HaveField(fingerprint, "aaaaaa000000:1"), HaveField(fingerprint, "bbbbbb000000:1")))
	g.Expect(log.Runs[0].Tool.Driver.Rules).To(ConsistOf(And(
		HaveField("ID", "matches-reference"),
		HaveField("FullDescription.Text", ContainSubstring("matches-reference")),
		HaveField("Help.Text", ContainSubstring("racelab replay")))))
}

func TestAnnotationsNameEveryFindingWithinGitHubsLimit(t *testing.T) {
	t.Setenv("GITHUB_ACTIONS", "true")
	g := NewWithT(t)
	var findings []reports.Finding
	for i := range 33 { // 12 errors, 10 warnings, and 11 that are known
		f := findingAt(fmt.Sprintf("%06d111111", i), fmt.Sprint("w/crash/", i), &reports.Source{File: "a.go", Line: i + 1})
		if i >= 22 {
			f.Known = &reports.Known{ID: f.ID}
		} else if i >= 12 {
			f.Level = history.LevelWarning
		}
		findings = append(findings, f)
	}
	var out strings.Builder
	reports.Annotate(&out, shardWith(findings...))

	for level, atTheirLines := range map[string]int{"error": 9, "warning": 10, "notice": 9} {
		g.Expect(strings.Count(out.String(), "::"+level+" ")).To(Equal(10), level)
		g.Expect(strings.Count(out.String(), "::"+level+" file=a.go,")).To(Equal(atTheirLines), level)
	}
	for _, f := range findings {
		g.Expect(out.String()).To(ContainSubstring(f.ID))
	}
	g.Expect(out.String()).To(ContainSubstring("::error file=deploy/racelab.yaml,line=1,title=racelab%3A 3 more findings::"))
}

func TestAnnotationsKeepTheOperatorsTextAsText(t *testing.T) {
	g := NewWithT(t)
	f := findingAt("aaaaaa111111", "w/crash/1", &reports.Source{File: "a,line=1::b.go", Line: 7})
	f.Summary = "100%\n::stop-commands::x\r ##[error]y"
	var out strings.Builder

	t.Setenv("GITHUB_ACTIONS", "")
	reports.Annotate(&out, shardWith(f))
	g.Expect(out.String()).To(BeEmpty())

	t.Setenv("GITHUB_ACTIONS", "true")
	reports.Annotate(&out, shardWith(f))
	g.Expect(out.String()).To(HavePrefix("::error file=a%2Cline=1%3A%3Ab.go,line=7,title=racelab matches-reference aaaaaa111111::100%25%0A::stop-commands::x%0D"))
	g.Expect(strings.Count(out.String(), "\n")).To(Equal(1))

	out.Reset()
	reports.Print(&out, shardWith(f))
	g.Expect(out.String()).To(And(ContainSubstring("stop-commands"), Not(MatchRegexp(`(?m)^\s*::|##\[`))))
}

func TestShardsMergeByCause(t *testing.T) {
	g := NewWithT(t)
	known := findingAt("bbbbbb111111", "w/crash/3", nil)
	known.Known = &reports.Known{ID: known.ID}
	first := shardWith(findingAt("aaaaaa000000", "w/crash/1", nil), findingAt("aaaaaa222222", "w/crash/4", &reports.Source{File: "b.go", Line: 1}))
	first.Unseen = []reports.Known{{ID: known.ID}, {ID: "cccccc111111"}}
	second := shardWith(findingAt("aaaaaa111111", "w/crash/2", &reports.Source{File: "a.go", Line: 1}), known)
	second.Unseen = []reports.Known{{ID: "cccccc111111"}}

	merged, err := reports.Merge(t.Context(), t.TempDir(), reports.Folder{Dir: t.TempDir(), Results: first}, reports.Folder{Dir: t.TempDir(), Results: second})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(merged.Findings).To(ConsistOf(
		And(HaveField("ID", "aaaaaa111111"), HaveField("Scenarios", []string{"w/crash/2", "w/crash/1"}), HaveField("Source.File", "a.go")),
		HaveField("ID", "aaaaaa222222"), HaveField("ID", known.ID)))
	g.Expect(merged.Unseen).To(Equal([]reports.Known{{ID: "cccccc111111"}}))
	g.Expect(merged.Passed()).To(BeFalse())
	g.Expect(shardWith(known).Passed()).To(BeTrue())
}
