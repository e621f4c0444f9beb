package config

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/redact"
)

const withSecrets = `operator: {command: [./manager, "--licence=${secret:licence/code}"]}
manifests: [{apiVersion: v1, kind: Secret, metadata: {name: licence}, stringData: {code: MADEUP1x}}]
invariants: [{always: "'MADEUP1x' != 'inventory'"}]
workloads:
  - name: w
    steps:
      - apply: secret.yaml
      - apply: {apiVersion: v1, kind: Secret, metadata: {name: inline}, stringData: {a: MADEUP3x, pin: "471", db: inventory}}
      - patch: {apiVersion: v1, kind: Secret, name: inline, merge: {stringData: {a: MADEUP4x}}}
      - patch: {apiVersion: v1, kind: Secret, name: inline, json: [{op: add, path: /stringData/a, value: MADEUP5x}]}
      - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}, data: {conf: "pass MADEUP2x\nlicence MADEUP1x", mode: strict, odd: "${from:a/b}"}}
      - together:
          - exec: [kubectl, create, secret, generic, s, --from-literal=a=MADEUP6x]
          - exec: [./client, MADEUP6x]
      - wait: "'MADEUP3x' != ''"
`

var inFile = base64.StdEncoding.EncodeToString([]byte("MADEUP2x"))

func secretProject(t *testing.T) (load func(text string) *Config, dir string) {
	dir = t.TempDir()
	g := NewWithT(t)
	g.Expect(os.WriteFile(filepath.Join(dir, "secret.yaml"), []byte(`{apiVersion: v1, kind: Secret, metadata: {name: cloud}, data: {a: `+inFile+`}}`), 0o600)).To(Succeed())
	return func(text string) *Config {
		c, err := parse(t, filepath.Join(dir, "racelab.yaml"), []byte(text))
		g.Expect(err).NotTo(HaveOccurred())
		return c
	}, dir
}

func store(t *testing.T, steps []plan.Step) string {
	text, err := plan.Plan{Workload: "w", Steps: steps}.Marshal("with MADEUP1x")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, step := range steps {
		NewWithT(t).Expect(step.String()).NotTo(ContainSubstring("MADEUP"))
	}
	NewWithT(t).Expect(string(text)).To(And(ContainSubstring("format: 3"), Not(MatchRegexp(`MADEUP|TUFERVVQ|\b471\b`))))
	return string(text)
}

func adopt(c *Config, path, text string) (plan.Plan, error) {
	p, err := plan.Parse(path, []byte(text))
	if err != nil {
		return p, err
	}
	return c.Adopt(p)
}

func TestAPlanRefersToSecretsAndComesBackTheSame(t *testing.T) {
	g := NewWithT(t)
	load, _ := secretProject(t)
	steps := load(withSecrets).Workloads[0].Steps
	fresh, _ := plan.Fresh(steps[:5])
	merged, _, _ := plan.Merged(steps, 2)
	edited := []plan.Step{plan.MergeStep(steps[4], plan.TargetOf(steps[4].Apply[0]), []byte(`{"data":{"conf":"licence MADEUP1x\nport 1\npass MADEUP2x"}}`))}
	for _, steps := range [][]plan.Step{steps, fresh, merged, edited} {
		text := store(t, steps)
		read, err := adopt(load(withSecrets), "elsewhere/copy.yaml", text)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(plan.Key(read.Steps)).To(Equal(plan.Key(steps)), text)
		g.Expect(store(t, read.Steps)).To(Equal(text))
	}
	g.Expect(store(t, steps)).To(And(
		ContainSubstring("${from:secret.yaml#cloud/data.a}"), ContainSubstring("${from:inline/stringData.a,2}"), ContainSubstring("mode: strict")))
}

func TestAPlanOutlivesItsWorkloadIfItsSecretIsInAFile(t *testing.T) {
	g := NewWithT(t)
	load, dir := secretProject(t)
	steps := load(withSecrets).Workloads[0].Steps
	const other = `{operator: {command: [./manager]}, cluster: {}, workloads: [{name: v, steps: [{exec: ./client}]}]}`
	read, err := adopt(load(other), "plan.yaml", store(t, steps[:1]))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Key(read.Steps)).To(Equal(plan.Key(steps[:1])))
	g.Expect(adopt(load(other), "plan.yaml", store(t, steps[1:2]))).Error().To(MatchError(MatchRegexp(
		`^plan.yaml:\d+: the plan refers to \$\{from:inline/stringData.a}, which racelab.yaml no longer has`)))

	// An earlier release's plan holds the values, and so becomes the file that is referred to.
	old, text := filepath.Join(dir, "old.yaml"), `{format: 2, workload: w, steps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: MADEUP7x}}}]}`
	g.Expect(os.WriteFile(old, []byte(text), 0o600)).To(Succeed())
	first, err := adopt(load(other), old, text)
	g.Expect(err).NotTo(HaveOccurred())
	second, err := adopt(load(other), "plan.yaml", store(t, first.Steps))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Key(second.Steps)).To(Equal(plan.Key(first.Steps)))
}

func TestARunKnowsTheConfigsSecretsFromItsStart(t *testing.T) {
	g := NewWithT(t)
	load, dir := secretProject(t)
	c, run := load(withSecrets), new(redact.Known)
	c.Secrets.Tell(run, plan.Plan{Workload: "w"})
	g.Expect(run.InValue("MADEUP1x MADEUP2x MADEUP3x MADEUP4x MADEUP5x MADEUP6x inventory")).To(MatchRegexp(`^(sha256:\w+ ){6}inventory$`))
	g.Expect(c.Invariants[0].Always).To(BeEquivalentTo("'" + redact.Digest("MADEUP1x") + "' != 'inventory'"))
	g.Expect(c.Operator.Command.Words[1]).To(Equal("--licence=MADEUP1x"))
	g.Expect(parse(t, filepath.Join(dir, "racelab.yaml"), []byte(strings.Replace(withSecrets, "licence/code", "licence/cod", 1)))).Error().To(
		MatchError(ContainSubstring(`racelab.yaml:1: ${secret:licence/cod}: the Secret licence has no key "cod"; did you mean "code"?`)))
}

func TestAValueThatEachRunStoresIsKnownToLaterOnes(t *testing.T) {
	load, _ := secretProject(t)
	c, reference := load(withSecrets), plan.Plan{Workload: "w"}
	for _, generated := range []string{"k7Hq2mZp", "Rr81xQ0c"} {
		run := new(redact.Known)
		run.Meet("a", "builtIn7x")
		run.Meet("b", generated)
		c.Secrets.Learn(run, reference)
	}
	later := new(redact.Known)
	c.Secrets.Tell(later, reference)
	NewWithT(t).Expect(later.InValue("builtIn7x k7Hq2mZp")).To(Equal(redact.Digest("builtIn7x") + " k7Hq2mZp"))
}
