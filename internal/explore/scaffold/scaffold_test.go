package scaffold

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
)

func kubebuilderProject(t *testing.T) string {
	const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: \"123\"}\n"
	g, dir := NewWithT(t), t.TempDir()
	for name, text := range map[string]string{
		"cmd/main.go":                       `flag.Bool("leader-elect"); flag.String("health-probe-bind-address")`,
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
	} {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}
	return filepath.Join(dir, "racelab.yaml")
}

func TestAProjectGivesAConfigAndWarnings(t *testing.T) {
	g, path := NewWithT(t), kubebuilderProject(t)
	g.Expect(Write(path)).To(ConsistOf(
		ContainSubstring("port 9443"), ContainSubstring("run `make build`"), ContainSubstring("config/samples/a.yaml has an empty spec")))

	c, err := config.Load(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Operator.Command.Words).To(Equal([]string{"./bin/manager", "--leader-elect=false", "--health-probe-bind-address=0"}))
	g.Expect(c.Operator.Env).To(Equal(map[string]config.Text{"MODE": "a: $${B}", "HERE": "${NAMESPACE}"}))
	g.Expect(c.Cluster.Controllers).To(Equal([]config.Controller{"statefulset"}))
	g.Expect(c.LeftOut).To(ConsistOf(HaveField("String()", "Deployment controller-manager"), HaveField("String()", "Issuer issuer")))
	g.Expect(c.Workloads).To(HaveExactElements(HaveField("Steps", HaveLen(3)), HaveField("Steps", HaveLen(5))))
	g.Expect(c.Workloads[1].Steps[2].String()).To(Equal(`patch Widget 123 with {"spec":{"replicas":1}}`))

	hooks := c.Manifests[len(c.Manifests)-1].WithWebhooksAt("127.0.0.1:1", []byte("ca"))
	g.Expect(hooks.MarshalJSON()).To(ContainSubstring(`"clientConfig":{"caBundle":"Y2E=","url":"https://127.0.0.1:1/validate"}`))
}

func TestNothingIsOverwrittenOrHalfWritten(t *testing.T) {
	g, path := NewWithT(t), kubebuilderProject(t)
	g.Expect(os.WriteFile(path, []byte("mine"), 0o644)).To(Succeed())
	g.Expect(Write(path)).Error().To(MatchError(ContainSubstring("already exists")))
	g.Expect(os.ReadFile(path)).To(BeEquivalentTo("mine"))

	elsewhere := filepath.Join(t.TempDir(), "racelab.yaml")
	g.Expect(Write(elsewhere)).Error().To(MatchError(ContainSubstring("found no CRD")))
	g.Expect(elsewhere).NotTo(BeAnExistingFile())
}
