package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/invariants"
)

// configWith returns a copy of the config in which the programs have the bug.
func configWith(t *testing.T, b bug) string {
	g := NewWithT(t)
	text, err := os.ReadFile("racelab.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	here, err := os.Getwd()
	g.Expect(err).NotTo(HaveOccurred())
	config := filepath.Join(t.TempDir(), "racelab.yaml")
	edited := strings.NewReplacer("env: {", `env: {BUG: "`+string(b)+`", `, "build: .", "build: "+here).Replace(string(text))
	g.Expect(os.WriteFile(config, []byte(edited), 0o600)).To(Succeed())
	return config
}

func TestEachBugIsFound(t *testing.T) {
	for _, c := range []struct {
		bug                                      bug
		workload, pattern, check, damage, onPage string
	}{
		{replicaRead, "withdrawals", "postgres-failure", "matches-reference", "INSERT INTO entries (id, amount)", "from a replica that lacks"},
		{defaultBalance, "withdrawals", "failed-read", "answers", "body.balance = 0 instead of", "SELECT sum(amount)"},
		{earlyAnswer, "data", "failed-write", "data", "1 of 3 acknowledged values are lost", "v00000"},
		{halfMigration, "data", "crash", "matches-reference", "index entries_by_amount is missing", "CREATE TABLE"},
		{twoMigrators, "data", "overtake", "matches-reference", "INSERT INTO entries (amount) VALUES (100)", "the first of the two is written"},
	} {
		t.Run(string(c.bug), func(t *testing.T) {
			t.Parallel()
			g, options := NewWithT(t), explore.Options{Config: configWith(t, c.bug), Workloads: []string{c.workload}, Patterns: []string{c.pattern}, Out: t.TempDir()}
			result, err := explore.Run(t.Context(), options)
			g.Expect(result.Findings, err).To(ContainElement(And(HaveField("Check", c.check), HaveField("String()", ContainSubstring(c.damage))), &result.Findings), result.String())
			g.Expect(os.ReadFile(filepath.Join(result.Findings[0].Dir, "history.html"))).To(ContainSubstring(c.onPage))
		})
	}
}

func TestNoFaultHarmsTheSoundService(t *testing.T) {
	g := NewWithT(t)
	patterns := []string{"postgres-failure", "crash", "failed-read", "overtake"}
	result, err := explore.Run(t.Context(), explore.Options{Config: "racelab.yaml", Workloads: []string{"withdrawals"}, Patterns: patterns, Strict: true})
	g.Expect(result, err).To(explore.FindNothing())
	for _, fault := range []string{"Postgres restarts", "sessions in Postgres are ended", "replica of Postgres lags", "fails over", "other replica starts", "At the start, migrate is killed"} {
		g.Expect(result.Scenarios).To(ContainElement(And(HaveField("Observations", ContainElement(ContainSubstring(fault))), HaveField("Verdict", invariants.Held))), fault)
	}
}
