package scaffold

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
)

func kubebuilderProject(t *testing.T) string {
	const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: \"123\"}\n"
	return projectOf(t, map[string]string{
		"cmd/main.go":                       "package main",
		"go.mod":                            "module example.com/widgets",
		"config/default/kustomization.yaml": "\ufeffnamespace: widgets\r\nresources: [all.yaml]\r\n",
		"config/default/all.yaml": `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
 spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {replicas: {}}}}}}}]}}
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

// found is what init makes of a project.
type found struct {
	warnings []string
	text     string
	*config.Config
	// steps has those of each workload.
	steps map[string][]string
}

func written(t *testing.T, files map[string]string) found { return writtenAt(t, projectOf(t, files)) }

func writtenAt(t *testing.T, path string) found {
	g := NewWithT(t)
	draft, err := Write(t.Context(), path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	text, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	f := found{warnings: draft.Warnings(), text: string(text), steps: map[string][]string{}}
	f.Config, err = config.Parse(t.Context(), path, text, &manifests.Helm{Offline: true})
	g.Expect(err).NotTo(HaveOccurred())
	for _, w := range f.Workloads {
		for _, step := range w.Steps {
			f.steps[w.Name] = append(f.steps[w.Name], step.String())
		}
	}
	return f
}

func TestAKubebuilderProjectNeedsNoWarningAndNoCopyOfItsPod(t *testing.T) {
	g, f := NewWithT(t), writtenAt(t, kubebuilderProject(t))
	g.Expect(f.warnings).To(BeEmpty())
	g.Expect(f.text).To(HavePrefix("operator:\n  deployment: controller-manager\n  build: ./cmd\nmanifests: [config/default]\nworkloads:"))
	g.Expect(f.steps).To(Equal(map[string][]string{"widget": {"apply Widget 123", "vary Widget 123",
		`patch Widget 123 with {"spec":{"replicas":2}}`, `patch Widget 123 with {"spec":{"replicas":1}}`, "delete Widget 123", "apply Widget 123"}}))
}

func TestAFileThatWasEditedDuringTheProofIsKept(t *testing.T) {
	g, path := NewWithT(t), projectOf(t, map[string]string{"crds/all.yaml": queueCRDs})
	draft, err := Write(t.Context(), path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(draft.keep(draft.candidates[:1])).To(Succeed())
	g.Expect(os.ReadFile(path)).To(And(ContainSubstring("Pool"), Not(ContainSubstring("Queue"))))

	g.Expect(os.WriteFile(path, []byte("mine"), 0o644)).To(Succeed())
	g.Expect(draft.keep(draft.candidates[1:])).To(MatchError(ContainSubstring("was changed while init ran")))
	g.Expect(os.ReadFile(path)).To(BeEquivalentTo("mine"))
}

func TestAConfigThatNeedsAnEditIsKept(t *testing.T) {
	g := NewWithT(t)
	path := projectOf(t, map[string]string{"install.yaml": queueCRDs + deploymentOf("pools", "env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: cloud, key: token}}}]")})
	g.Expect(Write(t.Context(), path, nil)).Error().To(MatchError(MatchRegexp(`needs an edit: .*racelab.yaml:2: .*TOKEN`)))
	g.Expect(os.ReadFile(path)).To(ContainSubstring("deployment: pools"))
}
