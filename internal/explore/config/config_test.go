package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/input/manifests"
)

const valid = `operator:
  command: [./bin/manager, --leader-elect=false]
  env: {DATABASE_URL: "${POSTGRES_URL}", WORKERS: 2}
manifests: [crds]
postgres: {init: [schema.sql]}
workloads:
  - name: scale-down
    steps:
      - apply: cluster.yaml
      - patch: {apiVersion: example.com/v1, kind: Cluster, name: demo, merge: {spec: {replicas: 2}}}
      - delete: {apiVersion: example.com/v1, kind: Cluster, name: demo}
`

func parse(t testing.TB, path string, data []byte) (*Config, error) {
	return Parse(t.Context(), path, data, &manifests.Helm{})
}

// project writes the files that valid names, and returns the config's path.
func project(t testing.TB) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"schema.sql":   "\ufeffCREATE TABLE a (\r\n);\r\n",
		"cluster.yaml": "# A comment\r\n---\r\napiVersion: example.com/v1\r\nkind: Cluster\r\nmetadata: {name: demo}\r\n---\r\n",
		"broken.yaml":  "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n---\napiVersion: v1\nkind: Secret\n",
		"crds/a.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: clusters.example.com},
 spec: {group: example.com, names: {kind: Cluster}, versions: [{name: v1}]}}`,
	} {
		g, path := NewWithT(t), filepath.Join(dir, name)
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	}
	return filepath.Join(dir, "racelab.yaml")
}

func TestConfigIsReadHoweverItWasSaved(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(valid)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"plain":     valid,
		"BOM, CRLF": "\ufeff" + strings.ReplaceAll(valid, "\n", "\r\n"),
		"UTF-16":    string(wide),
		"documents": "# Ours\n---\n" + strings.Replace(valid, "workloads:", "---\nworkloads:", 1) + "---\n",
		"merge key": strings.NewReplacer("- patch: {apiVersion: example.com/v1, kind: Cluster, name: demo,",
			"- patch: {<<: &demo {apiVersion: example.com/v1, kind: Cluster, name: demo},",
			"- delete: {apiVersion: example.com/v1, kind: Cluster, name: demo}", "- delete: *demo").Replace(valid),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			c, err := parse(t, project(t), []byte(text))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(c.Operator.Env).To(Equal(map[string]Text{"DATABASE_URL": "${POSTGRES_URL}", "WORKERS": "2"}))
			g.Expect(c.Postgres.Init[0].SQL).To(Equal("CREATE TABLE a (\n);\n"))
			g.Expect(c.Cluster).NotTo(BeNil())
			g.Expect(c.Etcd).To(BeNil())
			g.Expect(c.Workloads[0].Steps).To(HaveExactElements(
				HaveField("String()", "apply Cluster demo"),
				HaveField("String()", `patch Cluster demo with {"spec":{"replicas":2}}`),
				HaveField("String()", "delete Cluster demo")))
		})
	}
}

func TestMistakesGetAPlaceAndAFix(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"manifests:", "manifest:", `racelab.yaml:4: unknown key "manifest"; did you mean "manifests"?`},
		{"- apply:", "- aply:", `racelab.yaml:9: unknown key "aply"; did you mean "apply"?`},
		{"cluster.yaml", "clustr.yaml", `racelab.yaml:9: clustr.yaml does not exist; did you mean "cluster.yaml"?`},
		{"cluster.yaml", "broken.yaml", `broken.yaml:5: this Secret needs a metadata.name`},
		{"POSTGRES_URL", "POSTGRES_URI", `racelab.yaml:3: unknown variable ${POSTGRES_URI}; did you mean "POSTGRES_URL"?`},
		{`"${POSTGRES_URL}"`, "${POSTGRES_URL}", "put quotes round"},
		{"Cluster, name: demo}", "Clustr, name: demo}", `racelab.yaml:11: no CRD among the manifests serves example.com/v1 Clustr; did you mean`},
		{"Cluster, name: demo}", "Cluster}", `racelab.yaml:11: the key "name" is missing`},
		{", merge: {spec: {replicas: 2}}", "", `racelab.yaml:10: a patch takes either merge or json`},
		{"- delete:", "  delete:", `racelab.yaml:10: a step holds one of`},
		{"apply: cluster.yaml", "wait: size(objets) > 1", `racelab.yaml:9: invalid CEL`},
		{"apply: cluster.yaml", "wait: size(objects)", `racelab.yaml:9: a condition must be true or false`},
		{"scale-down", "../up", `racelab.yaml:7: a workload needs a name`},
		{"postgres:", "settle: {quiet: 5}\npostgres:", `racelab.yaml:5: expected a duration such as 500ms or 10s, found "5"`},
		{"postgres:", "checks: {hot-lop: off}\npostgres:", `racelab.yaml:5: unknown check "hot-lop"; did you mean "hot-loop"?`},
		{"postgres:", "checks: {hot-loop: fatal}\npostgres:", `racelab.yaml:5: unknown level "fatal"`},
		{"postgres:", "programs: [{name: user, command: [a]}]\npostgres:", `racelab.yaml:5: the name "user" is taken`},
		{"apply: cluster.yaml", "vary: {apiVersion: example.com/v1, kind: Cluster, name: demo}", `racelab.yaml:9: Cluster demo cannot be varied: no earlier step applies it`},
		{"apply: cluster.yaml", "together: [{exec: [a]}]", `racelab.yaml:9: together takes a list of 2 to 4 steps`},
		{"scale-down", "index.html", `racelab.yaml:7: "index.html" is the name of one of racelab's reports`},
		{"postgres:", "manifests: []\npostgres:", `racelab.yaml:5: the key "manifests" is already set on line 4`},
		{"postgres:", "references: 2.5\npostgres:", `racelab.yaml:5: expected a whole number`},
		{"  env:", "\tenv:", "indent with spaces"},
		{"[crds]", strings.Repeat("[", 300) + strings.Repeat("]", 300), "nested deeper than the limit of 200"},
		{"[crds]", "&loop [*loop]", "nested deeper than the limit of 200"},
		{valid, "# nothing\n", "racelab.yaml:1: the file is empty"},
	} {
		_, err := parse(t, project(t), []byte(strings.Replace(valid, c.old, c.typed, 1)))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)))
	}
}

func TestOversizedConfigsAreRefused(t *testing.T) {
	g, path := NewWithT(t), project(t)
	g.Expect(os.WriteFile(path, []byte(valid+strings.Repeat("#", maxBytes)), 0o644)).To(Succeed())
	g.Expect(Load(t.Context(), path, nil)).Error().To(MatchError(ContainSubstring("limit of 1 MiB")))

	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'k'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "]\n"
	}
	g.Expect(parse(t, path, []byte(bomb))).Error().To(MatchError(ContainSubstring("limit of 2000000 values")))
}

func TestExpandLeavesWhatIsNotItsOwn(t *testing.T) {
	NewWithT(t).Expect(Variables{Namespace: "n1"}.Expand("${NAMESPACE} $${NAMESPACE} ${HOME} $NAMESPACE")).To(Equal("n1 ${NAMESPACE} ${HOME} $NAMESPACE"))
}

// stayInProject skips input that could name a file elsewhere.
func stayInProject(t *testing.T, data []byte) {
	rest := strings.NewReplacer("./bin/", "", "./client", "", "com/v1", "").Replace(string(data))
	if strings.ContainsAny(rest, `/\`) || strings.Contains(rest, "..") {
		t.Skip()
	}
}

func FuzzConfig(f *testing.F) {
	path := project(f)
	f.Add([]byte(valid))
	f.Add([]byte("operator: {image: a}\netcd:\nworkloads: [{name: a, steps: [{exec: [a]}, {wait: 'true'}]}]\nignore: [a.b]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		stayInProject(t, data)
		if _, err := parse(t, path, data); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Fatalf("the error names no file: %v", err)
		}
	})
}
