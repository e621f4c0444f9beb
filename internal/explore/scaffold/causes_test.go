package scaffold

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/pod"
)

func TestTheCauseComesFromTheLogAndTheCalls(t *testing.T) {
	g := NewWithT(t)
	p := &project{tree: readTree(filepath.Dir(projectOf(t, map[string]string{"test/crds.yaml": queueCRDs}))), entries: []string{"deploy"}, programs: []program{{}}}
	explain := func(o outcome) string {
		o.result, o.detail = neverStarted, "it exited"
		return p.explain(o)
	}
	for log, want := range map[string]string{
		`E0101 Get "https://api.cloud.test/v1": dial tcp: lookup api.cloud.test on 127.0.0.1:53: no such host`: "it calls api.cloud.test, ",
		`level=error msg="dial tcp 192.0.2.7:5432: connect: network is unreachable"`:                           "it calls 192.0.2.7:5432, ",
		`{"error":"no matches for kind \"Queue\" in version \"example.com/v1\""}`:                              "manifests: [deploy, test/crds.yaml]",
		"unable to load in-cluster configuration, KUBERNETES_SERVICE_HOST and _PORT must be defined":           "deployment: NAME",
		"error: open /opt/rules.json: no such file or directory\na\nb\nc\nd":                                   "files: [{path: /opt/rules.json, ",
		`Error: required flag(s) "region" not set`:                                                             "args: [--region=VALUE]",
		"--zone-name must be set":                         "args: [--zone-name=VALUE]",
		"WATCH_NAMESPACE must be set":                     `env: {WATCH_NAMESPACE: "${NAMESPACE}"}`,
		"panic: missing environment variable CLOUD_TOKEN": "env: {CLOUD_TOKEN: VALUE}",
	} {
		g.Expect(explain(outcome{log: log})).To(ContainSubstring(want))
	}
	for _, log := range []string{"LOG_LEVEL is not set, using the default", "CLOUD_TOKEN is empty\na\nb\nc", "serving on 127.0.0.1:80", ""} {
		g.Expect(explain(outcome{log: log})).To(Equal("it exited"))
	}

	p.programs[0].deployment = &deployment{Template: &pod.Template{Container: corev1.Container{Args: []string{"--log=2", "--rules=/opt/rules.json"}}}}
	g.Expect(explain(outcome{log: "open /opt/rules.json: no such file"})).To(HaveSuffix("args: [--rules=]"))
	g.Expect(explain(outcome{log: "open /opt/other.json: no such file"})).NotTo(ContainSubstring("args"))

	failed := func(verb, refusal string) outcome {
		return outcome{failedCalls: []history.Operation{{Call: &history.Call{Verb: verb, Kind: "queues.example.com"}, Result: &history.Return{Error: refusal}}}}
	}
	g.Expect(explain(failed("list", `403 User "a" cannot list resource "jobs" in API group "batch"`))).To(ContainSubstring(`{apiGroups: ["batch"], resources: [jobs], verbs: [list]}`))
	g.Expect(explain(failed("list", "404 not found"))).To(ContainSubstring("manifests: [deploy, test/crds.yaml]"))
	g.Expect(explain(failed("get", "404 not found"))).To(Equal("it exited"))
}
