package config

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

const deployed = `operator: {command: [./bin/manager], deployment: main}
manifests:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: main, namespace: home}}
  - {RBAC, kind: ClusterRole, metadata: {name: main}, rules: [{apiGroups: [""], resources: [pods], verbs: [watch]}]}
  - {RBAC, kind: ClusterRoleBinding, metadata: {name: main, namespace: home}, roleRef: {kind: ClusterRole, name: main}, subjects: [{kind: ServiceAccount, name: main, namespace: home}]}
  - {apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: home}, spec: {selector: {app: main}, ports: [{port: 443, targetPort: 10250}]}}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: main}, webhooks: [{clientConfig: {service: {name: hooks, namespace: home}}}]}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: main, namespace: home}, spec: {template: {metadata: {labels: {app: main}}, spec: {
      serviceAccountName: main, volumes: [{name: v, secret: {secretName: webhook-cert}}],
      containers: [{name: a, args: [--log=2], volumeMounts: [{name: v, mountPath: /v}]}]}}}}
  # more
workloads: [{name: one, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}}}]}]
`

func parseDeployed(t *testing.T, edits ...string) (*Config, error) {
	t.Helper()
	text := strings.NewReplacer(edits...).Replace(deployed)
	return parse(t, project(t), []byte(strings.ReplaceAll(text, "RBAC", "apiVersion: rbac.authorization.k8s.io/v1")))
}

func TestADeploymentGivesTheAccountThePortAndACertificate(t *testing.T) {
	g := NewWithT(t)
	c, err := parseDeployed(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Users()).To(Equal(map[string]string{"operator": "system:serviceaccount:home:main"}))
	g.Expect(c.WebhookPorts(c.Actors()[0])).To(Equal([]Text{"10250"}))
	g.Expect(manifests.Data(c.Manifests, "Secret", "webhook-cert")).To(HaveKey("tls.key"))
	g.Expect(c.Manifests).NotTo(ContainElement(HaveField("String()", "Deployment main")))
}

func TestAnOperatorThatServesOnlyItsOwnNamespaceJoinsTheWorkload(t *testing.T) {
	for name, c := range map[string]struct {
		edits []string
		want  string
	}{
		"it watches all":           {nil, "home"},
		"it may watch its own":     {[]string{"ClusterRoleBinding", "RoleBinding"}, manifests.RunNamespace},
		"it is told to watch that": {[]string{"--log=2", "--watch-namespace=home"}, manifests.RunNamespace},
		"it only elects there":     {[]string{"--log=2", "--election-namespace=home"}, "home"},
		"the workload goes there":  {[]string{"ClusterRoleBinding", "RoleBinding", "{name: in}", "{name: in, namespace: home}"}, "home"},
	} {
		parsed, err := parseDeployed(t, c.edits...)
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), name)
		NewWithT(t).Expect(parsed.Operator.Pod.Namespace).To(Equal(c.want), name)
		NewWithT(t).Expect(parsed.Operator.Pod.Container.Args[0]).To(Or(Equal("--log=2"), HaveSuffix("="+c.want)), name)
	}
}

func TestWebhooksGoToTheProgramThatTheirServiceSelects(t *testing.T) {
	g := NewWithT(t)
	edits := []string{"selector: {app: main}", "selector: {app: guard}", "# more", `- {apiVersion: apps/v1, kind: Deployment, metadata: {name: guard, namespace: home},
      spec: {template: {metadata: {labels: {app: guard}}, spec: {containers: [{name: a}]}}}}`}
	c, err := parseDeployed(t, edits...)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.LeftOut).To(ConsistOf(HaveField("String()", "ValidatingWebhookConfiguration main")))

	c, err = parseDeployed(t, append(edits, "manifests:", "programs: [{name: guard, command: [./bin/manager], deployment: guard}]\nmanifests:")...)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.WebhookListener(kubewire.Service{Name: "hooks", Port: 443})).To(Equal(Listener{"guard", "10250"}))
	g.Expect(c.ServesWebhooks(c.Actors()[0])).To(BeFalse())
}

func TestAPodThatCouldNotStartIsRefusedWithItsLine(t *testing.T) {
	for want, edits := range map[string][]string{
		`no Deployment "mian"`:   {"deployment: main", "deployment: mian"},
		"needs the name":         {"deployment: main", `deployment: ""`},
		"needs either a command": {"deployment: main", "deployment: main, build: ."},
		"env: {KEY: VALUE}":      {"args: [--log=2]", "env: [{name: KEY, valueFrom: {secretKeyRef: {name: cloud, key: k}}}]"},
		"under args":             {"command: [./bin/manager]", "build: .", "args: [--log=2]", "command: [sh, -c, 'a; b']"},
	} {
		NewWithT(t).Expect(parseDeployed(t, edits...)).Error().To(MatchError(And(ContainSubstring("racelab.yaml:1"), ContainSubstring(want))))
	}
}

func TestAMainPackageIsBuiltOutsideItsTree(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	t.Setenv("RACELAB_CACHE", t.TempDir())
	module := filepath.Join(dir, "nested")
	g.Expect(os.Mkdir(module, 0o700)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(module, "go.mod"), []byte("module example.com/nested\n"), 0o600)).To(Succeed())
	path := filepath.Join(dir, "racelab.yaml")
	g.Expect(os.WriteFile(path, []byte("operator: {build: ./nested}\netcd: {}\nworkloads: [{name: w, steps: [{exec: [sh]}]}]"), 0o600)).To(Succeed())
	load := func(source string) (*Config, error) {
		g.Expect(os.WriteFile(filepath.Join(module, "main.go"), []byte(source), 0o600)).To(Succeed())
		return Load(t.Context(), path, nil)
	}

	for _, word := range []string{"first", "second"} {
		c, err := load(`package main; func main() { print("` + word + `") }`)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(c.Operator.Covered).NotTo(BeNil(), "%s", c.Notes)
		g.Expect(exec.CommandContext(t.Context(), c.Operator.Command.Words[0]).CombinedOutput()).To(HaveSuffix(word))
	}
	g.Expect(os.ReadDir(module)).To(HaveLen(2))

	plain, err := load(`package main; var _cover_atomic_ = "a name that -cover needs"; func main() { print("plain") }`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plain.Notes).To(ConsistOf(ContainSubstring("does not build with -cover")))
	g.Expect(exec.CommandContext(t.Context(), plain.Operator.Command.Words[0]).CombinedOutput()).To(BeEquivalentTo("plain"))
	g.Expect(load("package main; func main() { absent() }")).Error().To(MatchError(MatchRegexp(`(?s)racelab.yaml:1.*main.go:1.*undefined: absent`)))
	g.Expect(load("package library")).Error().To(MatchError(ContainSubstring("is no main package")))
}

func TestOnlyAProgramThatTakesAllItsPortsFromTheLabSharesANetwork(t *testing.T) {
	for keys, want := range map[string]bool{
		`args: []`:                                    false,
		`args: ["${PORT_1}"]`:                         true,
		`args: ["${PORT_1}"], fixedPorts: true`:       false,
		`args: ["${PORT_1}"], readyPort: 8080`:        false,
		`args: ["${PORT_1}"], readyPort: "${PORT_1}"`: true,
	} {
		g := NewWithT(t)
		c, err := parse(t, project(t), []byte("operator: {command: [./bin/manager], "+keys+"}\nworkloads: [{name: one, steps: [{exec: [./bin/manager]}]}]\netcd: {}"))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(c.SharesNetwork(c.Actors()[0])).To(Equal(want), keys)
	}
}
