package scaffold

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func pool(name, spec string) string {
	return fmt.Sprintf("apiVersion: example.com/v1\nkind: Pool\nmetadata:\n  name: %s\nspec: {%s}\n", name, spec)
}

func TestASampleBringsWhatItRefersTo(t *testing.T) {
	f := written(t, map[string]string{
		"config/crd/all.yaml":        queueCRDs,
		"config/samples/a.yaml":      "{apiVersion: example.com/v1, kind: Queue, metadata: {name: fast}, spec: {pool: main}}\n---\n" + pool("main", "auth: token"),
		"config/samples/b.yaml":      pool("spare", "note: plain, secretKeyRef: {name: absent, key: pin}, configMapRef: {name: settings}"),
		"config/samples/c.yaml":      `{apiVersion: example.com/v1, kind: Queue, metadata: {name: slow}, spec: {pool: spare}}`,
		"config/samples/job.yaml":    `{apiVersion: batch/v1, kind: Job, metadata: {name: work, labels: {example.com/queue: fast}}, spec: {secretRef: {name: fast}}}`,
		"config/samples/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: token}}`,
		"config/samples/issuer.yaml": `{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: token}}`,
		"docs/settings.md":           "```yaml\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: documented}}\n```\n",
		"test/namesake.yaml":         `{apiVersion: v1, kind: Service, metadata: {name: plain}}`,
	})
	g := NewWithT(t)
	g.Expect(f.steps).To(Equal(map[string][]string{
		"queue": {"apply ConfigMap settings", "apply Secret absent", "apply Pool spare", "apply Queue slow", "vary Queue slow", "delete Queue slow", "apply Queue slow"},
		"pool":  {"apply ConfigMap settings", "apply Secret absent", "apply Pool spare", "vary Pool spare", "delete Pool spare", "apply Pool spare"},
		"queue-2": {"apply Secret token", "apply Queue fast, Pool main", "apply Job work", "vary Queue fast", "vary Pool main",
			"delete Job work", "delete Queue fast", "delete Pool main", "apply Queue fast, Pool main"},
	}))
	g.Expect(f.text).To(And(ContainSubstring("documented"), ContainSubstring(`"stringData":{"pin":"made-up"}`)))
}

func TestAStubMakesWayForASampleAnywhereElse(t *testing.T) {
	good := pool("good", "mode: x")
	for file, text := range map[string]string{
		"site/static/examples/deep/a.yaml": good,
		"README.md":                        "```yaml\nspec: {}\n```\n1. Apply:\n   ```yaml\n   " + strings.ReplaceAll(good, "\n", "\n   ") + "```\n",
		"docs/start.md":                    "```sh\r\nkubectl apply -f - <<'EOF'\r\n" + good + "EOF\r\n```\r\n",
		"test/e2e/pool.yaml":               good,
		"tests/pool_test.go":               "package tests\nconst a = `" + pool("{{.PoolName}}\n  namespace: {{ .Namespace }}", "mode: x") + "`",
	} {
		f := written(t, map[string]string{
			"config/crd/all.yaml": queueCRDs, file: text,
			"config/samples/empty.yaml": pool("a", ""), "config/samples/foo.yaml": pool("a", "foo: bar"), "config/samples/blank.yaml": pool("a", `mode: "<mode>"`),
			"config/samples/invalid-mode.yaml": pool("a", "mode: x"), "config/samples/old.yaml": strings.Replace(pool("a", "mode: x"), "v1", "v0", 1),
			"vendor/x/samples/a.yaml": pool("a", "mode: x"), "design/idea.md": "```\n" + pool("a", "mode: x") + "```\n",
			"test/a_test.go": "package test\nconst a = `" + pool("a", `mode: "{{.Mode}}"`) + "`",
		})
		g := NewWithT(t)
		g.Expect(f.steps).To(And(HaveLen(1), HaveKeyWithValue("pool", HaveEach(MatchRegexp(`Pool (good|poolname)$`)))), file)
		g.Expect(f.text).To(ContainSubstring(file))
	}
}

func TestWithoutSamplesOneIsMadeFromEachSchema(t *testing.T) {
	g, f := NewWithT(t), written(t, map[string]string{"config/crd/all.yaml": queueCRDs})
	g.Expect(f.steps).To(HaveKeyWithValue("pool", []string{"apply Pool sample", "vary Pool sample", "delete Pool sample", "apply Pool sample"}))
	g.Expect(f.Workloads[0].Steps[0].Apply[0].Object["spec"]).To(Equal(map[string]any{"size": int64(1), "mode": "on"}))
	g.Expect(f.warnings).To(ContainElement(ContainSubstring("found no usable sample")))
}

func TestWithoutACRDTheSamplesAreThoseWithTheOperatorsAnnotation(t *testing.T) {
	page := func(name, annotation string) string {
		return fmt.Sprintf("```\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, annotations: {%s: x}}, spec: {template: {metadata: {labels: {a: b}},\n"+
			" spec: {containers: [{name: a, envFrom: [{configMapRef: {name: settings}}]}]}}}}\n```\n", name, annotation)
	}
	g, f := NewWithT(t), written(t, map[string]string{
		"go.mod": "module example.com/roll", "main.go": `package main; import _ "example.com/roll/keys"`, "keys/keys.go": `package keys; const a = "example.com/roll"`,
		"deploy/all.yaml": deploymentOf("roll", "image: roll"), "README.md": page("other", "example.com/else") + page("app", "example.com/roll"),
	})
	g.Expect(f.steps).To(Equal(map[string][]string{"deployment": {"apply ConfigMap settings", "apply Deployment app",
		`patch ConfigMap settings with {"data":{"EDITED":"ZWRpdGVk"}}`, "delete Deployment app", "apply Deployment app"}}))
	g.Expect(f.text).To(ContainSubstring(`"selector":{"matchLabels":{"a":"b"}}`))
}

func TestManyExamplesGiveAFewWorkloads(t *testing.T) {
	g, files := NewWithT(t), map[string]string{
		"config/crd/all.yaml": queueCRDs, "examples/queue.yaml": "{apiVersion: example.com/v1, kind: Queue, metadata: {generateName: q-}, spec: {ip: a}}",
		"examples/basic.yaml": pool("basic", "note: "+strings.Repeat("x", 600)),
		"examples/quota.yaml": "{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}}",
	}
	for i, note := range []int{400, 100, 300, 500, 200} {
		files[fmt.Sprint("examples/", i, ".yaml")] = pool(fmt.Sprint("p", i), "note: "+strings.Repeat("x", note))
	}
	f := written(t, files)
	g.Expect(f.steps).To(And(HaveLen(4), HaveKeyWithValue("queue", []string{"apply Queue q-sample", "vary Queue q-sample", "delete Queue q-sample", "apply Queue q-sample"})))
	g.Expect([]string{f.steps["pool"][0], f.steps["pool-2"][0], f.steps["pool-3"][0]}).To(Equal([]string{"apply Pool basic", "apply Pool p1", "apply Pool p4"}))
	g.Expect(f.warnings).To(ConsistOf(ContainSubstring("no Go main package")))
}

func TestASampleIsFittedToALab(t *testing.T) {
	g := NewWithT(t)
	textOf := func(files map[string]string) string {
		files["config/crd/all.yaml"] = queueCRDs
		return written(t, files).text
	}
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: default}, data: {pin: aHVudGVyMg==}, stringData: {word: hunter2}}"
	inDefault := pool("main\n  namespace: default", "secretRef: {name: token, namespace: default}")

	g.Expect(textOf(map[string]string{"samples/a.yaml": inDefault, "README.md": "```\n" + secret + "\n```\n"})).To(And(
		ContainSubstring(`"secretRef":{"name":"token","namespace":"${NAMESPACE}"}`), ContainSubstring(`"stringData":{"pin":"made-up","word":"made-up"}`),
		Not(MatchRegexp(`default|hunter2|aHVudGVyMg`))))
	g.Expect(textOf(map[string]string{"samples/a.yaml": inDefault, "samples/secret.yaml": secret})).To(And(
		ContainSubstring(`apply: "samples/secret.yaml"`), ContainSubstring(`apply: "samples/a.yaml"`)))

	g.Expect(textOf(map[string]string{"samples/a.yaml": pool("a", `schedules: ["*/5 * * * *", "0 0 3 * * MON"], note: "1 2 3 4 5"`)})).To(
		ContainSubstring(`{"note":"1 2 3 4 5","schedules":["0 0 29 2 *","0 0 0 29 2 *"]}`))
	g.Expect(textOf(map[string]string{"samples/a.yaml": pool("a", `schedule: round-robin`)})).To(ContainSubstring(`apply: "samples/a.yaml"`))
}
