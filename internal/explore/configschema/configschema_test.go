package configschema_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/configschema"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// validator uses another library than the one that made the schema.
func validator(g Gomega) func(config []byte) error {
	parse := func(data []byte, err error) any {
		g.Expect(err).NotTo(HaveOccurred())
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		g.Expect(err).NotTo(HaveOccurred())
		return value
	}
	compiler := jsonschema.NewCompiler()
	g.Expect(compiler.AddResource("schema.json", parse(json.Marshal(configschema.Generate())))).To(Succeed())
	schema, err := compiler.Compile("schema.json")
	g.Expect(err).NotTo(HaveOccurred())
	return func(config []byte) error {
		documents, err := yamlfile.Parse("racelab.yaml", config)
		g.Expect(err).NotTo(HaveOccurred())
		for _, document := range documents {
			err = errors.Join(err, schema.Validate(parse(document.JSON())))
		}
		return err
	}
}

func TestTheProjectsOwnConfigsAreValid(t *testing.T) {
	g := NewWithT(t)
	validate := validator(g)
	for _, pattern := range []string{"examples/*/racelab*.yaml", "examples/races/*.yaml", "examples/stock/k*.yaml", "examples/stock/argo.yaml",
		"internal/release/testdata/configs/racelab*.yaml", "internal/release/testdata/configs/helm.yaml"} {
		paths, _ := filepath.Glob("../../../" + pattern)
		g.Expect(paths).NotTo(BeEmpty(), pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(validate(data)).To(Succeed(), path)
		}
	}
}

const valid = `
operator: {deployment: pools, build: ., args: [--a, 1], env: {A: true}, replicas: 2}
manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}, {helm: {chart: ., set: {a: b}}}]
cluster: {controllers: [StatefulSets, deployment, replicaset, job]}
etcd:
network: isolated
checks: {hot-loop: off, makes-progress: warning}
ignore: [status.a, {kind: Pod}]
settle: {quiet: 0.5s}
workloads:
  - name: one
    steps:
      - exec: [./client, add]
      - together: [{finish: {phase: Failed}}, {delete: {apiVersion: v1, kind: Pod, name: a}}]
      - wait: "true"
`

func TestTheSchemaAndTheReaderRefuseTheSameNearCopies(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	validate := validator(g)
	g.Expect(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("name: pools"), 0o600)).To(Succeed())
	read := func(text string) error {
		g.Expect(os.WriteFile(filepath.Join(dir, "racelab.yaml"), []byte(text), 0o600)).To(Succeed())
		_, err := config.Outline(filepath.Join(dir, "racelab.yaml"))
		return err
	}
	g.Expect(read(valid)).To(Succeed())
	g.Expect(validate([]byte(valid))).To(Succeed())
	for _, change := range [][2]string{
		{"operator:", "operators:"}, {"etcd:", "Path: a"}, {"etcd:", "etcd: {size: 1}"}, {"build:", "built:"}, {"replicas: 2", "replicas: two"},
		{"A: true", "A: [b]"}, {"--a, 1", "{a: 1}"}, {"apiVersion: v1, kind: ConfigMap", "kind: ConfigMap"}, {"set:", "sets:"},
		{"job]", "cron]"}, {"isolated", "open"}, {"hot-loop", "hot-lop"}, {"warning", "fatal"}, {"{kind: Pod}", "{type: Pod}"},
		{"0.5s", "5"}, {"0.5s", "soon"}, {"Failed", "Gone"}, {"name: a}}]", "named: a}}]"}, {`- wait: "true"`, `- {wait: "true", exec: a}`},
	} {
		text := strings.Replace(valid, change[0], change[1], 1)
		g.Expect(read(text)).NotTo(Succeed(), change[1])
		g.Expect(validate([]byte(text))).NotTo(Succeed(), change[1])
	}
}
