package scaffold

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const (
	plainMain      = "package main"
	controllerMain = `package main; import _ "k8s.io/client-go/util/workqueue"`
)

func deploymentOf(name, container string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {template: {metadata: {labels: {app: %[1]s}}, spec: {serviceAccountName: %[1]s, containers: [{name: main, %s}]}}}}\n", name, container)
}

func accountOf(name string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [{apiGroups: [example.com], resources: ["*"], verbs: [watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s}, roleRef: {kind: ClusterRole, name: %[1]s},
 subjects: [{kind: ServiceAccount, name: %[1]s, namespace: default}]}
`, name)
}

func TestTheMainPackageIsTheOneThatTheDeploymentRuns(t *testing.T) {
	for name, c := range map[string]struct {
		container string
		files     map[string]string
		want      string
	}{
		"a Dockerfile builds its command": {"command: [/run]", map[string]string{
			"Dockerfile": "FROM go\nRUN go build -ldflags '-s' \\\n  -o /out/run cmd/b/main.go\n"}, "build: ./cmd/b\nm"},
		"a Makefile builds the entry point": {"image: x", map[string]string{
			"Dockerfile": "FROM go\nENTRYPOINT [\"/other\"]\nFROM base\nENTRYPOINT [\"/run\", \"serve\"]\nCMD [\"--all\"]\n",
			"Makefile":   "x:\n\tgo build -o bin/other ./cmd/a\n\t$(GO) build -o $(OUT)/run ./cmd/b\n"}, "build: ./cmd/b\n  args: [serve, --all]\n"},
		"its own arguments replace the image's": {"args: [--one]", map[string]string{"Dockerfile": "ENTRYPOINT [\"/b\"]\nCMD [\"--all\"]"}, "build: ./cmd/b\nm"},
		"a release config": {"command: [run]", map[string]string{
			".goreleaser.yml": "builds: [{binary: cli, main: ./cmd/a}, {binary: run, main: ./cmd/b/main.go}]"}, "build: ./cmd/b\n"},
		"ko":               {`image: "ko://example.com/pools/v2/cmd/b"`, nil, "build: ./cmd/b\n"},
		"the image's name": {`image: "example.com/team/b:v1"`, nil, "build: ./cmd/b\n"},
		"the image's Dockerfile": {`image: "example.com/hub@sha256:00"`, map[string]string{
			"Dockerfile": "RUN go build ./cmd/a", "docker/hub.Dockerfile": "RUN go build ./cmd/b"}, "build: ./cmd/b\n"},
		"its imports, and not a client of the image's name": {"image: a", map[string]string{
			"cmd/b/main.go": `package main; import _ "example.com/pools/v2/loop"`, "loop/loop.go": `package loop; import _ "k8s.io/client-go/informers"`}, "build: ./cmd/b\n"},
		"a nested module, and not a test's program": {"image: x", map[string]string{
			"test/main.go": controllerMain, "z/go.mod": "module example.com/z", "z/main.go": controllerMain}, "build: ./z\n"},
		"the end of the image's name": {"image: pools-b", map[string]string{"cmd/b/go.mod": "module example.com/pools/b-binary"}, "build: ./cmd/b\n"},
		"the root":                    {"image: x", map[string]string{"main.go": controllerMain}, "build: .\n"},
		"a script": {"command: [/usr/bin/python3, /app/run.py, /etc/a/go.mod], volumeMounts: [{name: a, mountPath: /etc/a}]", map[string]string{
			"src/run.py": ""}, "command: [python3, src/run.py, /etc/a/go.mod]\n"},
		"nothing to tell": {"image: x", nil, "command: [./bin/manager]\n"},
	} {
		files := map[string]string{
			"go.mod": "module example.com/pools/v2", "cmd/a/main.go": plainMain, "cmd/b/main.go": plainMain,
			"deploy/install.yaml": queueCRDs + deploymentOf("hub", c.container),
		}
		maps.Copy(files, c.files)
		NewWithT(t).Expect(written(t, files).text).To(HavePrefix("operator:\n  deployment: hub\n  "+c.want), name)
	}
}

func TestTheWebhooksDeploymentIsASecondProgram(t *testing.T) {
	g := NewWithT(t)
	files := map[string]string{
		"go.mod": "module example.com/pools", "cmd/pools/main.go": controllerMain, "cmd/hooks/main.go": controllerMain,
		"samples/a.yaml": pool("a", "mode: x"),
		"install.yaml": queueCRDs + deploymentOf("dashboard", "image: web") + deploymentOf("hooks", "image: hooks") + accountOf("hooks") +
			deploymentOf("pools", "image: pools") + accountOf("pools") + deploymentOf("mirror", "image: mirror") + accountOf("mirror") + `---
{apiVersion: v1, kind: Service, metadata: {name: hooks}, spec: {selector: {app: hooks}, ports: [{port: 443}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hooks}, webhooks: [{name: a, clientConfig: {service: {name: hooks}}}]}`,
	}
	f := written(t, files)
	g.Expect(f.text).To(HavePrefix("operator:\n  deployment: pools\n  build: ./cmd/pools\nprograms:\n  - name: webhook\n    deployment: hooks\n    build: ./cmd/hooks\n"))
	g.Expect(f.warnings).To(ConsistOf(ContainSubstring("Deployment mirror")))

	files["install.yaml"] = strings.Replace(files["install.yaml"], "image: hooks", "image: others", 1)
	g.Expect(written(t, files).Programs).To(BeEmpty())
}

func TestWithoutADeploymentTheSourceTellsWhatToPass(t *testing.T) {
	f := written(t, map[string]string{
		"go.mod":                  "module example.com/pools",
		"main.go":                 `package main; func main() { flag.String("kubeconfig", "", ""); os.Getenv("POD_NAMESPACE"); os.Getenv("HOME") } // "OTHER_NAMESPACE"`,
		"files/examples/old.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.example.com}}",
		"files/examples/new.yaml": queueCRDs, "files/examples/pool.yaml": pool("a", "size: 1"), "files/examples/app.yaml": deploymentOf("demo", "image: nginx"),
	})
	NewWithT(t).Expect(f.text).To(HavePrefix(`operator:
  build: .
  args: ["--kubeconfig=${KUBECONFIG}"]
  env:
    POD_NAMESPACE: "${NAMESPACE}"
manifests: [files/examples/new.yaml]
`))
}
