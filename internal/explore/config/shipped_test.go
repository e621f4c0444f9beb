package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const shipped = `operator:
  command: [./bin/manager]
  serviceAccount: manager
  files: [{path: /etc/a, secret: token}, {path: /b.txt, configMap: settings, key: b}]
manifests:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: pools-manager}}
  - {apiVersion: v1, kind: Secret, metadata: {name: token}, data: {a: YQ==}, stringData: {c: c}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {b: "${POSTGRES_HOST}"}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: pools}, spec: {template: {spec: {serviceAccountName: pools-manager, containers: [{name: a}]}}}}
  # more
workloads: [{name: one, steps: [{apply: cluster.yaml}]}]
`

func TestAnAccountAndFilesComeFromTheManifests(t *testing.T) {
	g := NewWithT(t)
	c, err := parse(t, project(t), []byte(shipped))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Users()).To(Equal(map[string]string{"operator": "system:serviceaccount:default:pools-manager"}))
	g.Expect(c.LeftOut).To(ConsistOf(HaveField("String()", "Deployment pools")))
	g.Expect(c.Operator.Files).To(HaveExactElements(
		HaveField("Content", map[string]string{"/etc/a/a": "a", "/etc/a/c": "c"}), HaveField("Content", HaveKey("/b.txt"))))
	g.Expect(c.Postgres).NotTo(BeNil())
}

func TestWhatIsMissingIsNamedWithItsLine(t *testing.T) {
	g, path := NewWithT(t), project(t)
	chart := filepath.Join(filepath.Dir(path), "chart")
	g.Expect(os.Mkdir(chart, 0o755)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("name: pools\n"), 0o644)).To(Succeed())
	// There is no helm, and no go to build one.
	for name, value := range map[string]string{"PATH": t.TempDir(), "RACELAB_CACHE": t.TempDir(), "RACELAB_SERVERS": "source", "RACELAB_HELM_BINARY": ""} {
		t.Setenv(name, value)
	}
	for _, c := range [][3]string{
		{"Account: manager", "Account: pools-manger", `:3: the manifests have no ServiceAccount "pools-manger"; did you mean "pools-manager"?`},
		{"Account: manager", "Account:", ":3: serviceAccount needs a name"},
		{"# more", "- {apiVersion: v1, kind: ServiceAccount, metadata: {name: other-manager}}", `:3: "manager" fits several`},
		{"secret: token", "secret: tokn", `:4: the manifests have no Secret "tokn"; did you mean "token"?`},
		{"key: b", "key: z", `:4: the ConfigMap settings has no key "z"`},
		{"/etc/a", "../a", ":4: a file needs the absolute path"},
		{"{c: c}", "{../c: c}", `:4: the key "../c" of the Secret token is no name for a file`},
		{"secret: token", "certificate: true", ":4: the certificate is that of the webhooks"},
		{"# more", "- helm: {chart: chrt}", `:10: chrt does not exist; did you mean "chart"?`},
		{"# more", "- helm: {chart: crds}", ":10: crds is no chart"},
		{"# more", "- helm: {values: [cluster.yaml]}", ":10: helm needs a chart"},
		{"# more", "- helm: {chart: chart, values: [ci.yaml]}", ":10: ci.yaml does not exist"},
		{"# more", "- helm: oci://charts.invalid/pools", ":10: racelab fetches no chart"},
		{"# more", "- helm: chart", ":10: a chart needs helm, which is not on PATH"},
	} {
		_, err := parse(t, path, []byte(strings.Replace(shipped, c[0], c[1], 1)))
		g.Expect(err).To(MatchError(ContainSubstring("racelab.yaml" + c[2])))
	}
}
