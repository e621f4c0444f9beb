package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sys/unix"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/netns"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// The tests here need the command as a process. This binary plays it, and the programs under test.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "play" {
		os.Exit(m.Run())
	}
	var err error
	switch role := os.Args[2]; role {
	case "racelab":
		os.Args = os.Args[2:]
		main()
	case "stray":
		err = stray()
	default:
		err = useEtcd(role)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// stray asks for a route out, which sends nothing, and only if there is sure to be none.
func stray() error {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if own, ok := address.(*net.IPNet); !ok || !own.IP.IsLoopback() {
			return errors.New("it has a route out")
		}
	}
	_, _ = net.Dial("udp", "198.18.0.1:9")
	return errors.New("it gives no reason")
}

// useEtcd puts /in, or answers that with /out.
func useEtcd(role string) error {
	ctx := context.Background()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{os.Getenv("ETCD_ENDPOINTS")}})
	if err != nil {
		return err
	}
	if role == "put" {
		_, err = client.Put(ctx, "/in", "a")
		return err
	}
	for range client.Watch(ctx, "/in", clientv3.WithRev(1)) {
		for done := false; !done; done = err == nil {
			_, err = client.Put(ctx, "/out", "a")
		}
	}
	return nil
}

// exploration is `racelab explore`, with a project folder and a TMPDIR of its own.
type exploration struct {
	*exec.Cmd
	project, temp labtest.TempRoot
	output        bytes.Buffer
}

// newExploration takes a config in which SELF stands for this binary.
func newExploration(t *testing.T, config string) *exploration {
	t.Helper()
	labtest.Prepare(t, runner.Process, labtest.Etcd)
	self := labtest.Must(os.Executable())(t)
	x := &exploration{project: labtest.NewTempRoot(t), temp: labtest.NewTempRoot(t)}
	x.Cmd = exec.CommandContext(labtest.Context(t), self, "play", "racelab", "explore", "--runtime=process", "--out=out")
	x.Dir, x.Stdout, x.Stderr = filepath.Join(string(x.project), "work"), &x.output, &x.output
	x.Env = append(os.Environ(), "TMPDIR="+string(x.temp), "GITHUB_STEP_SUMMARY=")
	labtest.Check(t, os.Mkdir(x.Dir, 0o700))
	labtest.Check(t, os.WriteFile(filepath.Join(x.Dir, "racelab.yaml"), []byte(strings.ReplaceAll(config, "SELF", self)), 0o600))
	return x
}

// hasBegun reports whether a program of the config has said so.
func (x *exploration) hasBegun() bool {
	_, err := os.Stat(filepath.Join(x.Dir, "began"))
	return err == nil
}

func (x *exploration) expectReportAndNothingElse(t *testing.T) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(filepath.Join(x.Dir, "out", "results.json")).To(BeARegularFile())
	g.Expect(filepath.Join(x.Dir, "out", "index.html")).To(BeARegularFile())
	g.Expect(x.temp.Leftovers(t)).To(BeEmpty())
	g.Expect(x.project.Processes(t)).To(BeEmpty())
}

// forking has an operator and a step that each leave a helper in a session of its own.
const forking = `
operator:
  command: [sh, -c, "setsid sleep 600 & SELF play copy; true"]
  env: {ETCD_ENDPOINTS: "${ETCD_ENDPOINTS}"}
references: 2
patterns: [lost-reply]
workloads:
  - name: w
    steps: [{exec: [sh, -c, "setsid sleep 600 & SELF play put; touch began"]}]
`

func TestAClosedPipeLeavesAReportAndNothingElse(t *testing.T) {
	for _, network := range []string{"isolated", "host"} {
		t.Run(network, func(t *testing.T) {
			t.Parallel()
			x := newExploration(t, forking+"network: "+network)
			reader, writer, err := os.Pipe()
			labtest.Check(t, errors.Join(err, reader.Close()))
			defer writer.Close()
			x.Stdout, x.Stderr = writer, writer
			labtest.Check(t, x.Run())
			x.expectReportAndNothingElse(t)
		})
	}
}

func TestNoProgramOutlivesSIGKILL(t *testing.T) {
	for _, network := range []string{"isolated", "host"} {
		t.Run(network, func(t *testing.T) {
			t.Parallel()
			g, x := NewWithT(t), newExploration(t, forking+"network: "+network)
			labtest.Check(t, x.Start())
			g.Eventually(x.hasBegun, labtest.Patience).Should(BeTrue())
			g.Expect(x.project.Processes(t)).To(ContainElement("sleep"))
			labtest.Check(t, x.Process.Kill())
			g.Expect(x.Wait()).To(MatchError("signal: killed"))
			g.Eventually(x.project.Processes, labtest.Patience).WithArguments(t).Should(BeEmpty())
			g.Eventually(x.temp.Processes, labtest.Patience).WithArguments(t).Should(BeEmpty())
		})
	}
}

func TestADeadServerEndsTheSearchUnderItsName(t *testing.T) {
	// No run ends by itself, since the operator never gets ready.
	const stuck = `
operator: {command: [sh, -c, "touch began; sleep 600", "${PORT_1}"], readyPort: "${PORT_1}"}
network: host
settle: {timeout: 1h}
workloads: [{name: w, steps: [{exec: ["true"]}]}]
`
	// The kernel keeps 15 letters of a process's name.
	for _, c := range []struct{ store, process, name string }{
		{"etcd", "etcd", "etcd"}, {"etcd", "toxiproxy", "toxiproxy"}, {"postgres", "postgres", "Postgres"},
		{"cluster", "etcd", "etcd"}, {"cluster", "kube-apiserver", "kube-apiserver"}, {"cluster", "kube-controller", "kube-controller-manager"},
	} {
		t.Run(c.store+"/"+c.name, func(t *testing.T) {
			switch c.store {
			case "postgres":
				labtest.NeedPostgres(t)
			case "cluster":
				labtest.Prepare(t, runner.Process, labtest.APIServer, fixtures.Stock("kube-controller-manager", ""))
			}
			g, x := NewWithT(t), newExploration(t, stuck+c.store+": {}")
			labtest.Check(t, x.Start())
			g.Eventually(x.hasBegun, labtest.Patience).Should(BeTrue())
			labtest.Check(t, syscall.Kill(leaderNamed(t, x.temp, c.process), syscall.SIGKILL))
			g.Expect(x.Wait()).To(MatchError("exit status 2"), x.output.String)
			g.Expect(x.output.String()).To(ContainSubstring("PROBLEM: racelab's own " + c.name + " died"))
			x.expectReportAndNothingElse(t)
		})
	}
}

// leaderNamed returns one server, and none of Postgres's backends, which lead sessions of their own.
func leaderNamed(t *testing.T, root labtest.TempRoot, wanted string) int {
	t.Helper()
	for id, name := range root.Processes(t) {
		group, _ := syscall.Getpgid(id)
		session, _ := unix.Getsid(id)
		if name == wanted && group == id && session != id {
			return id
		}
	}
	t.Fatalf("no %s runs", wanted)
	return 0
}

func TestAServiceHasARouteOutOnlyIfItsConfigSaysSo(t *testing.T) {
	labtest.Need(t, "network namespaces", netns.Available())
	const straying, hint = "operator: {command: [SELF, play, stray]}\netcd: {}\nworkloads: [{name: w, steps: [{exec: ['true']}]}]\n", "put network: host in racelab.yaml"
	g, x := NewWithT(t), newExploration(t, straying)
	g.Expect(x.Run()).To(MatchError("exit status 2"))
	g.Expect(x.output.String()).To(And(ContainSubstring("it gives no reason"), ContainSubstring(hint)))

	x = newExploration(t, strings.Replace(straying, "SELF, play, stray", "readlink, /proc/self/ns/net", 1))
	g.Expect(x.Run()).To(MatchError("exit status 2"))
	machines := labtest.Must(os.Readlink("/proc/self/ns/net"))(t)
	g.Expect(x.output.String()).To(And(ContainSubstring("net:["), Not(ContainSubstring(machines)), Not(ContainSubstring(hint))))

	x = newExploration(t, strings.Replace(straying, "SELF, play, stray", "readlink, /proc/self/ns/net", 1)+"network: host")
	g.Expect(x.Run()).To(MatchError("exit status 2"))
	g.Expect(x.output.String()).To(ContainSubstring(machines))
}

func TestWithNoNamespaceOnlyAConfigWithNoMadeUpAddressRuns(t *testing.T) {
	labtest.Need(t, "user namespaces", netns.Available())
	// A user with no id in its namespace can make no further one.
	restricted := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER}
	g, x := NewWithT(t), newExploration(t, forking+"cluster: {}")
	x.SysProcAttr = restricted
	g.Expect(x.Run()).To(MatchError("exit status 2"))
	g.Expect(x.output.String()).To(And(ContainSubstring("allows no network namespace"), ContainSubstring("network: host")))
	g.Expect(filepath.Join(x.Dir, "out")).NotTo(BeADirectory())

	x = newExploration(t, forking)
	x.SysProcAttr = restricted
	g.Expect(x.Run()).To(Succeed(), x.output.String)
	g.Expect(x.output.String()).To(ContainSubstring("the programs ran on this machine's network"))
	x.expectReportAndNothingElse(t)
}
