package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
)

func kubebuilderProject(t *testing.T) string {
	const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: \"123\"}\n"
	return projectOf(t, map[string]string{
		"cmd/main.go":                       `package main; func main() { flag.Bool("leader-elect", false, ""); flag.StringVar(&a, "health-probe-bind-address", "", "") }`,
		"config/default/kustomization.yaml": "\ufeffnamespace: widgets\r\nresources: [all.yaml]\r\n",
		"config/default/all.yaml": `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
 spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: controller-manager}, spec: {template: {spec: {containers: [
 {name: manager, env: [{name: MODE, value: "a: ${B}"}, {name: HERE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: helper}, spec: {template: {spec: {containers: [{name: helper}]}}}}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: issuer}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}, rules: [{resources: [statefulsets]}]}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hooks},
 webhooks: [{name: a, clientConfig: {service: {name: hooks, path: /validate}}}]}`,
		"config/samples/a.yaml":             widget + "spec:\n  # TODO(user): Add fields here\n",
		"config/samples/b.yaml":             widget + "spec: {replicas: 3}\n",
		"config/samples/kustomization.yaml": "resources: [a.yaml]\n",
	})
}

func projectOf(t *testing.T, files map[string]string) string {
	g, dir := NewWithT(t), t.TempDir()
	for name, text := range files {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}
	return filepath.Join(dir, "racelab.yaml")
}

func TestAProjectGivesAConfigAndWarnings(t *testing.T) {
	g, path := NewWithT(t), kubebuilderProject(t)
	g.Expect(Write(t.Context(), path, nil)).To(ConsistOf(
		ContainSubstring("Deployment helper"), ContainSubstring("port 9443"), ContainSubstring("run `make build`"), ContainSubstring("config/samples/a.yaml has an empty spec")))

	c, err := config.Load(t.Context(), path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Operator.Command.Words).To(Equal([]string{"./bin/manager", "--leader-elect=false", "--health-probe-bind-address=0"}))
	g.Expect(c.Operator.Env).To(Equal(map[string]config.Text{"MODE": "a: $${B}", "HERE": "${NAMESPACE}"}))
	g.Expect(c.Cluster.Controllers).To(Equal([]config.Controller{"statefulset"}))
	g.Expect(c.LeftOut).To(ConsistOf(HaveField("String()", "Deployment controller-manager"), HaveField("String()", "Issuer issuer")))
	g.Expect(c.Workloads).To(HaveExactElements(HaveField("Steps", HaveLen(4)), HaveField("Steps", HaveLen(6))))
	g.Expect(c.Workloads[1].Steps[3].String()).To(Equal(`patch Widget 123 with {"spec":{"replicas":1}}`))

	hooks := c.Manifests[len(c.Manifests)-1].WithWebhooksAt("127.0.0.1:1", []byte("ca"))
	g.Expect(hooks.MarshalJSON()).To(ContainSubstring(`"clientConfig":{"caBundle":"Y2E=","url":"https://127.0.0.1:1/validate"}`))
}

func TestNothingIsOverwrittenOrHalfWritten(t *testing.T) {
	g, path := NewWithT(t), kubebuilderProject(t)
	g.Expect(os.WriteFile(path, []byte("mine"), 0o644)).To(Succeed())
	g.Expect(Write(t.Context(), path, nil)).Error().To(MatchError(ContainSubstring("already exists")))
	g.Expect(os.ReadFile(path)).To(BeEquivalentTo("mine"))

	elsewhere := filepath.Join(t.TempDir(), "racelab.yaml")
	g.Expect(Write(t.Context(), elsewhere, nil)).Error().To(MatchError(ContainSubstring("found no CRD")))
	g.Expect(elsewhere).NotTo(BeAnExistingFile())
}

const queueCRDs = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.example.com},
 spec: {group: example.com, names: {kind: Pool}, versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
  spec: {type: object, required: [size, mode], properties: {size: {type: integer, minimum: 1}, mode: {type: string, enum: ["on"]}, note: {type: string}}}}}}}]}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: queues.example.com},
 spec: {group: example.com, names: {kind: Queue}, versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
  spec: {type: object, required: [ip], properties: {ip: {type: string}}}}}}}]}}
`

// written returns the warnings for a project, its config, and the steps of each workload.
func written(t *testing.T, files map[string]string) ([]string, *config.Config, map[string][]string) {
	g, path := NewWithT(t), projectOf(t, files)
	warnings, err := Write(t.Context(), path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	c, err := config.Load(t.Context(), path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	steps := map[string][]string{}
	for _, w := range c.Workloads {
		for _, step := range w.Steps {
			steps[w.Name] = append(steps[w.Name], step.String())
		}
	}
	return warnings, c, steps
}

func TestEveryObjectOfTheSamplesIsUsedOrNamed(t *testing.T) {
	g := NewWithT(t)
	warnings, _, steps := written(t, map[string]string{
		"config/crd/all.yaml": queueCRDs,
		"config/samples/a.yaml": `{apiVersion: example.com/v1, kind: Queue, metadata: {name: fast}, spec: {pool: main}}
---
{apiVersion: example.com/v1, kind: Pool, metadata: {name: main}, spec: {secret: token}}`,
		"config/samples/b.yaml":      `{apiVersion: example.com/v1, kind: Pool, metadata: {name: spare}, spec: {mode: "on"}}`,
		"config/samples/c.yaml":      `{apiVersion: example.com/v1, kind: Queue, metadata: {name: slow}, spec: {pool: spare}}`,
		"config/samples/job.yaml":    `{apiVersion: batch/v1, kind: Job, metadata: {name: work, labels: {example.com/queue: fast}}}`,
		"config/samples/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: token}}`,
		"config/samples/issuer.yaml": `{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}}`,
		"config/samples/more/d.yaml": ``,
	})
	g.Expect(steps).To(Equal(map[string][]string{
		"queue": {"apply Secret token", "apply Queue fast, Pool main", "apply Job work", "vary Queue fast", "vary Pool main",
			"delete Job work", "delete Queue fast", "delete Pool main", "apply Queue fast, Pool main"},
		"pool":    {"apply Pool spare", "vary Pool spare", "delete Pool spare", "apply Pool spare"},
		"queue-2": {"apply Pool spare", "apply Queue slow", "vary Queue slow", "delete Queue slow", "apply Queue slow"},
	}))
	g.Expect(warnings).To(ContainElements(
		ContainSubstring("config/samples/issuer.yaml was passed over: no CRD"), ContainSubstring("the folders in config/samples were passed over (more)")))
}

func TestWithoutSamplesOneIsMadeFromEachSchema(t *testing.T) {
	g := NewWithT(t)
	warnings, c, steps := written(t, map[string]string{"config/crd/all.yaml": queueCRDs})
	g.Expect(steps).To(HaveKeyWithValue("pool", []string{"apply Pool sample", "vary Pool sample", "delete Pool sample", "apply Pool sample"}))
	g.Expect(c.Workloads[0].Steps[0].Apply[0].Object["spec"]).To(Equal(map[string]any{"size": int64(1), "mode": "on"}))
	g.Expect(warnings).To(ContainElement(ContainSubstring("the made-up Queue lacks")))
}

func TestOnlyFlagsThatTheManagerHasAreWritten(t *testing.T) {
	const deployment = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: controller-manager}, spec: {template: {spec: {containers: [
 {name: manager, command: [/pools], args: [--metrics-addr, ":8080", --config=/etc/pools.yaml]}]}}}}`
	for _, c := range []struct {
		file, source, deployment string
		flags                    []string
		warning                  string
	}{
		{"README.md", "", "", nil, "found no flag"},
		{"cmd/main.go", `log.Print("leader-elect") /* flag.Bool("leader-elect") */`, "", nil, "found no flag"},
		{"cmd/pools/flags.go", `set.BoolVarP(&a.b, "enable-leader-election", "e", false, "")`, deployment,
			[]string{"--config=/etc/pools.yaml", "--enable-leader-election=false", "--metrics-addr=0"}, "does not exist yet"},
	} {
		g := NewWithT(t)
		warnings, loaded, _ := written(t, map[string]string{
			"config/crd/all.yaml": queueCRDs + c.deployment, c.file: "package main\nfunc main() { " + c.source + " }",
			"cmd/tool/main.go": `package main; func main() { flag.String("health-probe-bind-address", "", "") }`, "cmd/other/main.go": "package main",
		})
		g.Expect(loaded.Operator.Command.Words).To(Equal(append([]string{"./bin/manager"}, c.flags...)))
		g.Expect(warnings).To(ContainElement(ContainSubstring(c.warning)))
	}
}

func TestAnInstallationIsFoundOutsideKubebuildersLayout(t *testing.T) {
	const deployment = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {template: {spec: {containers: [{name: a, args: [%[1]s]}]}}}}"
	shipped, demo := fmt.Sprintf(deployment, "real"), fmt.Sprintf(deployment, "demo")
	for name, files := range map[string]map[string]string{
		"a kustomization": {
			"manifests/a-demo.yaml": queueCRDs + demo, "manifests/base/all.yaml": queueCRDs + shipped,
			"manifests/base/kustomization.yaml": "resources: [all.yaml]", "manifests/cluster-install/kustomization.yaml": "resources: [../base]",
		},
		"one file":      {"dist/broken.yaml": "{", "dist/pools.yaml": queueCRDs + shipped},
		"several files": {"deploy/crds.yaml": queueCRDs, "deploy/operator.yaml": shipped},
	} {
		_, c, _ := written(t, files)
		NewWithT(t).Expect(c.Operator.Command.Words).To(Equal([]string{"./bin/manager", "real"}), name)
	}
}

func TestManyExamplesGiveAFewWorkloads(t *testing.T) {
	g, files := NewWithT(t), map[string]string{
		"config/crd/all.yaml": queueCRDs, "examples/queue.yaml": "{apiVersion: example.com/v1, kind: Queue, metadata: {generateName: q-}}",
		"examples/unnamed.yaml": "{apiVersion: example.com/v1, kind: Pool, metadata: {generateName: p-}}",
		"examples/quota.yaml":   "{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}}",
	}
	for i, note := range []int{400, 100, 300, 500, 200} {
		files[fmt.Sprint("examples/", i, ".yaml")] = fmt.Sprintf("{apiVersion: example.com/v1, kind: Pool, metadata: {name: p%d}, spec: {note: %s}}", i, strings.Repeat("x", note))
	}
	warnings, _, steps := written(t, files)
	g.Expect(steps).To(And(HaveLen(4), HaveKeyWithValue("queue", []string{"apply Queue q-", "apply Queue q-"})))
	g.Expect([]string{steps["pool"][0], steps["pool-2"][0], steps["pool-3"][0]}).To(Equal([]string{"apply Pool p1", "apply Pool p2", "apply Pool p4"}))
	g.Expect(warnings).To(ContainElements(ContainSubstring("of the 6 samples of Pool"), ContainSubstring("examples/queue.yaml has only a generateName"),
		ContainSubstring("examples/quota.yaml was passed over")))
	g.Expect(warnings).NotTo(ContainElement(ContainSubstring("unnamed.yaml")))
}
