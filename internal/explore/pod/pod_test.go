package pod

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/input/manifests"
)

func template(t *testing.T, spec string) *Template {
	t.Helper()
	objects, err := manifests.Parse("made-up.yaml", []byte(
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: x-main}, spec: {template: {metadata: {labels: {a: b}}, spec: {"+spec+"}}}}"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	found, err := Find(objects, "main")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return found
}

func TestArgumentsAreThoseAfterTheProgram(t *testing.T) {
	for container, want := range map[string][]string{
		"args: [run, -a]":                                       {"run", "-a"},
		"args: [/bin/x, -a]":                                    {"-a"},
		"command: [/x, run], args: [-a]":                        {"run", "-a"},
		"command: [/sbin/tini, --, /x], args: [-a]":             {"-a"},
		"command: [python3, /app/x.py], args: [-a]":             {"-a"},
		"command: [/bin/sh, -c], args: ['exec /x --a=$(NAME)']": {"--a=$(NAME)"},
	} {
		NewWithT(t).Expect(template(t, "containers: [{name: a, "+container+"}]").Arguments()).To(Equal(want), container)
	}
	NewWithT(t).Expect(template(t, "containers: [{name: a, command: [sh, -c, 'cp a b && /x']}]").Arguments()).Error().To(MatchError(ErrScript))
}

func TestAnAddedFlagReplacesItsNamesake(t *testing.T) {
	NewWithT(t).Expect(Override([]string{"run", "--a=1", "--b", "2", "--c", "--ab=3"}, []string{"--a=4", "--b=5", "--c=false"})).
		To(Equal([]string{"run", "--ab=3", "--a=4", "--b=5", "--c=false"}))
}

func TestVariablesAreThoseOfAKubelet(t *testing.T) {
	g := NewWithT(t)
	p := Pod{Name: "p", Home: "home", Data: map[Source]map[string]string{{Secret, "s"}: {"K": "k"}}, Template: template(t, `containers: [{
		name: a, resources: {limits: {cpu: 1500m, memory: 64Mi}}, envFrom: [{prefix: S_, secretRef: {name: s}}, {configMapRef: {name: no-map, optional: true}}], env: [
		{name: HOME_NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}},
		{name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu}}},
		{name: MEMORY, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}},
		{name: ABSENT, valueFrom: {secretKeyRef: {name: s, key: other, optional: true}}},
		{name: NEEDED, valueFrom: {secretKeyRef: {name: s, key: other}}},
		{name: JOINED, value: "$(S_K) $(NEEDED) $$(S_K) $(LATER)"}, {name: LATER, value: z}]}]`)}

	g.Expect(p.Env(nil)).Error().To(MatchError(ContainSubstring("env: {NEEDED: VALUE}")))
	g.Expect(p.Env(map[string]string{"NEEDED": "given"})).To(Equal(map[string]string{
		"HOSTNAME": "p", "S_K": "k", "HOME_NS": "home", "CORES": "2", "MEMORY": "64", "NEEDED": "given", "JOINED": "k given $(S_K) $(LATER)", "LATER": "z",
	}))
}

func TestOnlyTheProgramsOwnInitContainersRun(t *testing.T) {
	found := template(t, `containers: [{name: a, image: x, command: [/x]}, {name: side, image: z}], initContainers: [
		{name: own, image: x, command: [/x, init]}, {name: tool, image: x, command: [/bin/cp]}, {name: foreign, image: z, command: [/x]},
		{name: lasting, image: x, command: [/x], restartPolicy: Always}]`)
	NewWithT(t).Expect(found.Inits()).To(HaveExactElements(HaveField("Container.Name", "own")))
	NewWithT(t).Expect(found.Others()).To(Equal([]string{"tool", "foreign", "lasting", "side"}))
}

func TestAFolderFollowsItsObject(t *testing.T) {
	g, folder := NewWithT(t), Folder{Path: t.TempDir()}
	p := Pod{Template: template(t, `containers: [{name: a, volumeMounts: [{name: v, mountPath: /v}]}],
		volumes: [{name: v, secret: {secretName: s, items: [{key: a, path: in/a}, {key: b, path: b}]}}]`)}
	fill := func(data map[string]string) (bool, error) {
		p.Data = map[Source]map[string]string{{Secret, "s"}: data}
		return folder.Fill(p.Files(p.Volumes()[0]))
	}

	g.Expect(fill(map[string]string{"a": "1", "b": "2", "unlisted": "3"})).To(BeTrue())
	g.Expect(fill(map[string]string{"a": "1", "b": "2"})).To(BeFalse())
	g.Expect(os.ReadFile(filepath.Join(folder.Path, "b"))).To(BeEquivalentTo("2"))
	g.Expect(fill(map[string]string{"a": "4"})).To(BeTrue())
	g.Expect(os.ReadFile(filepath.Join(folder.Path, "in", "a"))).To(BeEquivalentTo("4"))
	g.Expect(os.ReadDir(folder.Path)).To(HaveLen(3), "in, ..data, and where that leads")

	g.Expect(folder.Fill(map[string]File{"../out": {}})).Error().To(MatchError(ContainSubstring("within its volume")))
	g.Expect(folder.Part("../out")).Error().To(MatchError(ContainSubstring("within its volume")))
}
