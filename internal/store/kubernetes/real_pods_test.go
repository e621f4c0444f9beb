package kubernetes_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/node"
	"github.com/racelab/racelab/internal/server/kubelet"
	"github.com/racelab/racelab/internal/server/realpods"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/kubernetes"
)

// realRun has three nodes. The image "tenant" is that program alone, and "packed" has it with a user and defaults.
type realRun struct {
	*run
	supplies           *realpods.Supplies
	logDir, kubeconfig string
}

func openReal(t *testing.T) realRun {
	NeedRealPods(t)
	Prepare(t, "process", Etcd, APIServer, fixtures.Stock("kube-controller-manager", ""))
	dir := t.TempDir()
	Check(t, Image{
		Config: ImageConfig{Entrypoint: []string{"tenant", "id", "-"}, Cmd: []string{"say", "$A $B $HOME"}, Env: []string{"A=image", "B=image", "PATH=/opt"}, User: "db", WorkingDir: "/srv"},
		Layers: [][]ImageFile{{{Name: "opt/tenant", Data: Must(os.ReadFile(Tenant(t)))(t)}, {Name: "etc/passwd", Data: []byte("db:x:26:27::/var/db:\n")}}},
	}.WriteArchive(filepath.Join(dir, "packed.tar")))
	c := Must(config.Parse(t.Context(), filepath.Join(dir, "racelab.yaml"), []byte(`
operator: {command: ["true"]}
cluster: {pods: real, nodes: 3}
workloads: [{name: w, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}}}]}]`), &manifests.Helm{}))(t)
	sources := map[string]node.Source{"tenant": {Command: []string{Tenant(t)}}, "packed": {File: filepath.Join(dir, "packed.tar")}}
	r := realRun{supplies: Must(realpods.NewSupplies(t.Context(), Must(binaries.OpenCache(nil))(t), sources))(t), logDir: t.TempDir(), kubeconfig: filepath.Join(dir, "kubeconfig")}
	pool := kubernetes.NewPool(Host(t, "process"), c, t.TempDir(), 1)
	pool.UseUnroutedAddresses()
	pool.UseRealPods(r.supplies)
	site := Must(Host(t, "process").NewSite(history.NewRecorder(io.Discard, history.Header{}), r.logDir))(t)
	Check(t, backstage.Of(site).Isolate())
	session, err := pool.Open(Context(t), site, store.Needs{Exclusive: true})
	t.Cleanup(func() {
		for _, end := range []func(context.Context) error{site.Close, session.Close, pool.Close} {
			Check(t, end(context.Background()))
		}
	})
	Check(t, err)
	r.run = &run{site: Site{Site: site}, Session: session.(*kubernetes.Session)}
	Must(r.RealPods().Join(Context(t), backstage.Of(site).NetworkOf(""), r.Namespace, filepath.Join(dir, "resolver")))(t)
	Check(t, os.WriteFile(r.kubeconfig, Must(r.LocalKubeconfig(Context(t), "user"))(t), 0o600))
	return r
}

// in returns the same cluster for a subtest.
func (r realRun) in(t *testing.T) realRun {
	r.run = runOf(t, Site{Site: r.site.Site, Ctx: Context(t)}, r.Session)
	return r
}

func (r realRun) kubectlCommand(args ...string) *exec.Cmd {
	return exec.CommandContext(r.ctx, NeedCommand(r.t, "kubectl"), append([]string{"--kubeconfig", r.kubeconfig, "--cache-dir", filepath.Dir(r.kubeconfig)}, args...)...)
}

func (r realRun) kubectl(args ...string) (string, error) {
	said, err := r.kubectlCommand(args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, said)
	}
	return strings.TrimSpace(string(said)), nil
}

// inPod runs the tenant in a pod.
func (r realRun) inPod(pod string, args ...string) (string, error) {
	return r.kubectl(append([]string{"exec", pod, "--", "tenant"}, args...)...)
}

// beside runs it where the steps run.
func (r realRun) beside(args ...string) (string, error) { return r.runIn("", args...) }

func (r realRun) runIn(network string, args ...string) (string, error) {
	output := Must(os.CreateTemp(r.t.TempDir(), ""))(r.t)
	defer output.Close()
	cmd := exec.Command(Tenant(r.t), args...)
	cmd.Stdout = output
	err := Must(backstage.Of(r.site.Site).NetworkOf(network).Start(cmd, syscall.SIGKILL))(r.t).Wait(r.ctx)
	said := strings.TrimSpace(string(Must(os.ReadFile(output.Name()))(r.t)))
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, said)
	}
	return said, nil
}

func (r realRun) logOf(pod string, options corev1.PodLogOptions) (string, error) {
	text, err := r.core.Pods(r.Namespace).GetLogs(pod, &options).DoRaw(r.ctx)
	return string(text), err
}

// start waits for the account that a pod needs.
func (r realRun) start(name, spec string) {
	r.t.Helper()
	r.Eventually(func() error {
		return r.Apply(r.ctx, fmt.Appendf(nil, "---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, spec: {%s}}", name, spec))
	}).Should(Succeed())
}

func (r realRun) await(pod, field string, matcher any) *corev1.Pod {
	r.t.Helper()
	r.Eventually(r.pod).WithArguments(pod).Should(HaveField(field, matcher))
	return Must(r.pod(pod))(r.t)
}

func (r realRun) awaitReady(pod string, isReady bool) *corev1.Pod {
	r.t.Helper()
	return r.await(pod, "Status.ContainerStatuses", ConsistOf(HaveField("Ready", isReady)))
}

func (r realRun) remove(pod string) {
	r.t.Helper()
	uid := Must(r.pod(pod))(r.t).UID
	Check(r.t, r.core.Pods(r.Namespace).Delete(r.ctx, pod, metav1.DeleteOptions{}))
	r.Eventually(func() bool {
		now, err := r.pod(pod)
		return apierrors.IsNotFound(err) || err == nil && now.UID != uid
	}).Should(BeTrue())
}

func TestRealPods(t *testing.T) {
	t.Parallel()
	cluster := openReal(t)
	// The first four share their pods, and the last ends the run.
	for _, test := range []struct {
		name string
		run  func(realRun)
	}{
		{"members find each other and keep their claims", testMembers},
		{"the operator's calls to them pass the gate", testCalls},
		{"a cut holds for its side alone, and a pause for all", testCuts},
		{"a volume outlasts a kill and a node, until it is lost", testLosses},
		{"a container is as its image and its spec say", testImage},
		{"files follow their objects, and no log keeps a secret", testFiles},
		{"probes and hooks act", testProbes},
		{"a failure is told, and restarted", testFailures},
		{"the API server reaches in, and the pod out through the gate", testStreams},
		{"holds and troubles act on containers", testTroubles},
		{"a missing image is named", testMissingImage},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(cluster.in(t)) })
	}
}

const listens = "readinessProbe: {tcpSocket: {port: web}, timeoutSeconds: 60}, ports: [{name: web, containerPort: 80}]"

func testMembers(r realRun) {
	r.apply(`{apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {clusterIP: None, selector: {app: db}}}
---
{apiVersion: v1, kind: Service, metadata: {name: first}, spec: {selector: {apps.kubernetes.io/pod-index: "0"}, ports: [{port: 8080, targetPort: web}]}}`)
	Check(r.t, r.Sync(r.ctx)) // A container's variables tell of the Services that its kubelet has seen.
	r.apply(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 3, serviceName: peers, selector: {matchLabels: {app: db}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: a, image: tenant, args: [serve, "80"], %s, volumeMounts: [{name: data, mountPath: /data}]}]}}}}`, listens)
	var nodes, addresses []string
	for _, name := range []string{"db-0", "db-1", "db-2"} {
		pod := r.awaitReady(name, true)
		nodes, addresses = append(nodes, pod.Spec.NodeName), append(addresses, pod.Status.PodIP)
	}
	r.Expect(nodes).To(ConsistOf("racelab-node", "racelab-node-2", "racelab-node-3"))
	r.Eventually(r.beside).WithArguments("lookup", "peers").Should(WithTransform(strings.Fields, ConsistOf(addresses)))
	r.Eventually(r.beside).WithArguments("get", "http://db-1.peers/etc/hostname", "get", "http://first:8080/etc/hostname").Should(Equal("db-1\n\ndb-0"))
	r.Eventually(r.inPod).WithArguments("db-0", "get", "http://first:8080/etc/hostname", "get", "http://db-2.peers/etc/hostname").Should(Equal("db-0\n\ndb-2"))
	r.Expect(r.inPod("db-0", "say", "$FIRST_SERVICE_PORT")).To(Equal("8080"))
	r.Expect(r.inPod("db-0", "lookup", "outside.example")).Error().To(MatchError(ContainSubstring("no such host")))

	Must(r.inPod("db-1", "put", "/data/a=kept", "put", "/a=lost"))(r.t)
	r.remove("db-1")
	r.awaitReady("db-1", true)
	r.Expect(r.inPod("db-1", "cat", "/data/a")).To(Equal("kept"))
	r.Expect(r.inPod("db-1", "cat", "/a")).Error().To(MatchError(ContainSubstring("no such file")))
	r.Expect(r.inPod("db-2", "cat", "/data/a")).Error().To(MatchError(ContainSubstring("no such file")))
}

func testImage(r realRun) {
	r.start("image", `restartPolicy: Never, volumes: [{name: shared, emptyDir: {}}],
initContainers: [
  {name: first, image: tenant, args: [put, /shared/a=prepared], volumeMounts: [{name: shared, mountPath: /shared, subPathExpr: $(NAME)}],
    env: [{name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]},
  {name: side, image: tenant, restartPolicy: Always, args: [serve, "80"], startupProbe: {tcpSocket: {port: 80}, failureThreshold: 60},
    volumeMounts: [{name: shared, mountPath: /shared}]}],
containers: [
  {name: plain, image: packed, env: [{name: B, value: pod}], resources: {limits: {memory: 1Gi}}},
  {name: args, image: packed, workingDir: /, securityContext: {runAsUser: 1000, runAsGroup: 5}, args: [get, "http://localhost/shared/image/a"]},
  {name: command, image: packed, command: [/opt/tenant, say, $(IP)], env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]}]`)
	pod := r.await("image", "Status.Phase", corev1.PodSucceeded)
	for container, said := range map[string]string{"plain": "26:27 in /srv\nimage pod /var/db\n", "args": "1000:5 in /\nprepared\n", "command": pod.Status.PodIP + "\n"} {
		r.Eventually(r.logOf).WithArguments("image", corev1.PodLogOptions{Container: container}).Should(Equal(said))
	}
	r.Expect(r.supplies.Unheeded()).To(Equal([]string{"containers.resources"}))
}

func testFiles(r realRun) {
	const password = "zq7-Hx93-kkP2m"
	r.apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %s}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: one}}", password)
	r.start("files", `volumes: [{name: a, secret: {secretName: login}}, {name: b, configMap: {name: settings}}],
containers: [{name: a, image: tenant, args: [cat, /login/password, serve, "80"], securityContext: {readOnlyRootFilesystem: true}, `+listens+`,
  volumeMounts: [{name: a, mountPath: /login}, {name: b, mountPath: /settings}, {name: b, mountPath: /single, subPath: a}]}]`)
	r.awaitReady("files", true)
	r.Eventually(r.logOf).WithArguments("files", corev1.PodLogOptions{}).Should(Equal(password + "\nserving\n"))
	r.Expect(r.logOf("files", corev1.PodLogOptions{TailLines: new(int64(1))})).To(Equal("serving\n"))
	r.Eventually(os.ReadFile).WithArguments(filepath.Join(r.logDir, "pod.files.a.log")).Should(And(ContainSubstring("serving"), Not(ContainSubstring(password))))
	for _, path := range []string{"/a", "/settings/b"} {
		r.Expect(r.inPod("files", "put", path+"=1")).Error().To(MatchError(ContainSubstring("read-only")))
	}

	r.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: two}}")
	r.Eventually(r.inPod).WithArguments("files", "cat", "/settings/a").Should(Equal("two"))
	r.Expect(r.inPod("files", "cat", "/single")).To(Equal("one"))
}

func testProbes(r realRun) {
	r.apply("{apiVersion: v1, kind: Service, metadata: {name: probed}, spec: {selector: {app: probed}, ports: [{port: 80}]}}")
	r.start("probed", `terminationGracePeriodSeconds: 100, volumes: [{name: a, emptyDir: {}}], containers: [{name: a, image: tenant, securityContext: {runAsUser: 26},
  args: [put, /alive=1, serve, "80"], volumeMounts: [{name: a, mountPath: /kept}],
  lifecycle: {postStart: {exec: {command: [tenant, put, /ready=1]}}, preStop: {exec: {command: [tenant, put, /kept/stopped=hooked]}}},
  startupProbe: {tcpSocket: {port: 80}, failureThreshold: 60},
  readinessProbe: {httpGet: {path: /ready, port: 80}, periodSeconds: 1, failureThreshold: 1, timeoutSeconds: 60},
  livenessProbe: {exec: {command: [tenant, cat, /alive]}, periodSeconds: 1, failureThreshold: 1, timeoutSeconds: 60}}]`)
	r.awaitReady("probed", true)
	r.Eventually(r.beside).WithArguments("get", "http://probed/ready").Should(Equal("1"))

	Must(r.inPod("probed", "rm", "/ready"))(r.t)
	r.awaitReady("probed", false)
	r.Eventually(func() error {
		_, err := r.beside("get", "http://probed/alive")
		return err
	}).Should(MatchError(ContainSubstring("connection refused")))

	_, _ = r.inPod("probed", "rm", "/alive") // The restart may cut it short.
	r.await("probed", "Status.ContainerStatuses", ConsistOf(And(HaveField("RestartCount", int32(1)), HaveField("LastTerminationState.Terminated.ExitCode", int32(0)))))
	r.awaitReady("probed", true)
	r.Expect(r.inPod("probed", "cat", "/kept/stopped")).To(Equal("hooked"))
	r.remove("probed")

	r.start("deaf", `terminationGracePeriodSeconds: 1, containers: [{name: a, image: tenant, args: [serve, "80"], env: [{name: DEAF, value: "1"}], `+listens+`}]`)
	r.awaitReady("deaf", true)
	r.remove("deaf")
	r.Eventually(func() []*history.Event { return r.site.History(r.t).Events }).Should(ContainElement(Satisfy(func(e *history.Event) bool {
		return e.Change != nil && strings.HasSuffix(e.Change.Key, "/deaf") && strings.Contains(e.Change.Value.String(), `"exitCode":137`)
	})))
}

func testFailures(r realRun) {
	r.start("failing", `restartPolicy: Never, containers: [
  {name: a, image: tenant, args: [put, /dev/termination-log=farewell, exit, "3"]},
  {name: b, image: tenant, args: [say, logged, exit, "4"], terminationMessagePolicy: FallbackToLogsOnError},
  {name: c, image: tenant, command: [absent]},
  {name: d, image: tenant, securityContext: {runAsNonRoot: true}}]`)
	ended := func(code int32, message string) OmegaMatcher {
		return HaveField("State.Terminated", And(HaveField("ExitCode", code), HaveField("Message", ContainSubstring(message))))
	}
	r.Expect(r.await("failing", "Status.Phase", corev1.PodFailed).Status.ContainerStatuses).To(HaveExactElements(
		ended(3, "farewell"), ended(4, "logged"), ended(128, "absent"), ended(128, "runAsNonRoot")))

	r.start("looping", `containers: [{name: a, image: tenant, args: [say, again, exit, "1"]}]`)
	r.await("looping", "Status.ContainerStatuses", ConsistOf(HaveField("RestartCount", BeNumerically(">=", 2))))
	r.Eventually(r.logOf).WithArguments("looping", corev1.PodLogOptions{Previous: true}).Should(Equal("again\n"))
	r.remove("looping")
}

func testStreams(r realRun) {
	r.start("open", `containers: [{name: a, image: tenant, args: [serve, "80"], `+listens+`}]`)
	r.awaitReady("open", true)
	echo := r.kubectlCommand("exec", "-i", "open", "--", "tenant", "echo", "-", "exit", "7")
	echo.Stdin = strings.NewReader("typed")
	said, _ := echo.Output()
	r.Expect(fmt.Sprint(string(said), " ", echo.ProcessState.ExitCode())).To(Equal("typed 7"))
	r.Expect(r.core.Pods(r.Namespace).ProxyGet("http", "open", "80", "/etc/hostname", nil).DoRaw(r.ctx)).To(BeEquivalentTo("open\n"))

	forward := r.kubectlCommand("port-forward", "--address=127.0.0.1", "open", ":80")
	lines := bufio.NewReader(Must(forward.StdoutPipe())(r.t))
	Check(r.t, forward.Start())
	defer func() { _, _ = forward.Process.Kill(), forward.Wait() }()
	local := strings.Fields(Must(lines.ReadString('\n'))(r.t))[2]
	response := Must(http.Get("http://" + local + "/etc/hostname"))(r.t)
	r.Expect(response).To(HaveHTTPBody("open\n"))

	r.Eventually(r.inPod).WithArguments("open", "api", "/api/v1/namespaces/"+r.Namespace+"/pods/open").Should(ContainSubstring(`"name":"open"`))
	r.Expect(r.site.Calls(r.t, "get")).To(ContainElement(And(HaveField("Client", "pod.open"), HaveField("Name", "open"))))
	r.Expect(r.site.History(r.t).Operations()).To(ContainElement(And(HaveField("Subresource", "exec"), HaveField("Result.Outcome", history.OK))))
}

func testTroubles(r realRun) {
	release := r.Pods().Hold(kubelet.HoldUnready)
	r.start("held", `containers: [{name: a, image: tenant, args: [serve, "80"], `+listens+`}]`)
	address := r.await("held", "Status.Phase", corev1.PodRunning).Status.PodIP
	r.Eventually(r.beside).WithArguments("get", "http://"+address+"/etc/hostname").Should(Equal("held"))
	r.awaitReady("held", false)
	release()
	r.awaitReady("held", true)

	cure := Must(r.Pods().Afflict(r.ctx, cache.NewObjectName(r.Namespace, "held"), kubelet.Crashes))(r.t)
	r.await("held", "Status.ContainerStatuses", ConsistOf(HaveField("RestartCount", BeNumerically(">=", 2))))
	cure()
	r.awaitReady("held", true)
}

func testMissingImage(r realRun) {
	registry := httptest.NewServer(http.NotFoundHandler())
	defer registry.Close()
	image := registry.Listener.Addr().String() + "/absent:1"
	r.Expect(r.Err()).To(Succeed())
	r.start("lacking", fmt.Sprintf("containers: [{name: a, image: %q}]", image))
	r.Eventually(r.Err).Should(MatchError(And(ContainSubstring("a pod needs the image "+image), ContainSubstring("cluster: {images: "))))
}
