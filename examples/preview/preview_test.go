package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/invariants"
)

// explored runs the situations that the bugs are named after, with these switched on.
func explored(t *testing.T, on string, situations ...bug) explore.Result {
	g, dir := NewWithT(t), t.TempDir()
	here, err := os.Getwd()
	g.Expect(err).NotTo(HaveOccurred())
	text, err := os.ReadFile("racelab.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	moved := strings.NewReplacer("build: .", fmt.Sprintf("build: %q", here), "crd.yaml", fmt.Sprintf("%q", filepath.Join(here, "crd.yaml")), `BUG: ""`, fmt.Sprintf("BUG: %q", on))
	options := explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Out: filepath.Join(dir, "out"), Strict: true}
	g.Expect(os.WriteFile(options.Config, []byte(moved.Replace(string(text))), 0o600)).To(Succeed())
	for _, situation := range situations {
		options.Patterns = append(options.Patterns, string(situation))
	}
	result, err := explore.Run(t.Context(), options)
	g.Expect(err).NotTo(HaveOccurred())
	t.Log(result)
	return result
}

func TestTheCorrectOperatorHoldsInEverySituation(t *testing.T) {
	g, result := NewWithT(t), explored(t, "", bugs...)
	g.Expect(result).To(explore.FindNothing())
	for _, situation := range bugs {
		g.Expect(result.Scenarios).To(ContainElement(And(HaveField("ID", HavePrefix("preview/"+string(situation)+"/")), HaveField("Verdict", invariants.Held))))
	}
	g.Expect(result.Scenarios).To(HaveEach(HaveField("Verdict", invariants.Held)), "no step is refused, and admission takes effect")
}

func TestEachBugIsFoundInItsSituation(t *testing.T) {
	// Those of one search do not hide each other.
	for _, together := range []map[bug]string{
		{
			secondInstance: "coexists", referent: "path-independent", restore: "keeps-restored",
			otherWriter: "shares-fields", namespaceDeletion: "cleans-up", timers: "misses-nothing",
		},
		{badEdit: "path-independent", metadata: "ends-alike"},
	} {
		var situations []bug
		on := ""
		for one := range together {
			situations, on = append(situations, one), on+","+string(one)
		}
		result := explored(t, on, situations...)
		for one, check := range together {
			NewWithT(t).Expect(append(result.Findings, result.Warnings...)).To(ContainElement(And(
				HaveField("Check", check), HaveField("Plans", ContainElement(HavePrefix("preview/"+string(one)+"/"))))), string(one))
		}
	}
}
