package runner_test

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// underTest is an open runtime, and the probe built for it.
type underTest struct {
	runner.Runtime
	ctx   context.Context
	probe string
}

func (r underTest) spec(t *testing.T, steps ...string) runner.Spec {
	log := Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	t.Cleanup(func() { _ = log.Close() })
	return runner.Spec{Name: "probe", Binary: r.probe, Args: steps, Dir: t.TempDir(), Log: log}
}

// run returns the status and the whole log of a program that ends by itself.
func (r underTest) run(t *testing.T, spec runner.Spec) (int, string) {
	instance := Must(r.Start(r.ctx, spec))(t)
	<-instance.Done()
	return instance.Status(), logOf(t, spec)
}

func logOf(t *testing.T, spec runner.Spec) string {
	return string(Must(os.ReadFile(spec.Log.Name()))(t))
}

// serve starts an echo server, and returns a connection to it.
func (r underTest) serve(t *testing.T, steps ...string) (runner.Instance, runner.Spec, net.Conn) {
	address, release, err := r.Reserve()
	Check(t, err)
	t.Cleanup(release)
	spec := r.spec(t, append(steps, "echo="+address)...)
	return Must(r.Start(r.ctx, spec))(t), spec, r.dial(t, address)
}

func (r underTest) dial(t *testing.T, address string) (conn net.Conn) {
	NewWithT(t).Eventually(r.ctx, func() (err error) {
		conn, err = r.Dial(r.ctx, address)
		return err
	}).Should(Succeed())
	t.Cleanup(func() { _ = conn.Close() })
	Check(t, echo(conn, Patience))
	return conn
}

func echo(conn net.Conn, patience time.Duration) error {
	_, err := conn.Write([]byte{1})
	if err = errors.Join(err, conn.SetReadDeadline(time.Now().Add(patience))); err == nil {
		_, err = io.ReadFull(conn, []byte{0})
	}
	return err
}

var contract = []struct {
	name string
	test func(*testing.T, Gomega, underTest)
}{
	{"log and status", func(t *testing.T, g Gomega, r underTest) {
		status, log := r.run(t, r.spec(t, "say=hello", "exit=3"))
		g.Expect(status).To(Equal(3))
		g.Expect(strings.Split(log, "\n")).To(ConsistOf("hello", "also hello", ""))
	}},
	{"clean environment", func(t *testing.T, g Gomega, r underTest) {
		spec := r.spec(t, "env")
		_, log := r.run(t, spec)
		// Docker sets the first three, os/exec the next, and a warden on macOS the last.
		g.Expect(strings.Split(log, "\n")).To(HaveEach(MatchRegexp(`^((PATH|HOME|HOSTNAME|PWD|RACELAB_WARDEN)=.*)?$`)))
		spec.Env = []string{"GIVEN=a b"}
		_, log = r.run(t, spec)
		g.Expect(log).To(And(ContainSubstring("GIVEN=a b\n"), ContainSubstring("PATH=/usr/local/bin:/usr/bin:/bin\n")))
	}},
	{"stop", func(t *testing.T, g Gomega, r underTest) {
		instance, spec, _ := r.serve(t)
		Check(t, instance.Stop(r.ctx))
		g.Expect(instance.Status()).To(BeZero())
		g.Expect(logOf(t, spec)).To(Equal("stopped in good order\n"))
		Check(t, instance.Kill(r.ctx))
	}},
	{"pause, resume, and end while paused", func(t *testing.T, g Gomega, r underTest) {
		for status, end := range map[int]func(runner.Instance, context.Context) error{0: runner.Instance.Stop, 137: runner.Instance.Kill} {
			instance, _, conn := r.serve(t)
			Check(t, instance.Pause(r.ctx))
			g.Expect(echo(conn, 200*time.Millisecond)).To(MatchError(os.IsTimeout, "a timeout"))
			Check(t, instance.Resume(r.ctx))
			Check(t, echo(conn, Patience))
			Check(t, instance.Pause(r.ctx))
			Check(t, end(instance, r.ctx))
			g.Expect(instance.Status()).To(Equal(status))
		}
	}},
	{"kill, and restart on the same data with another binary", func(t *testing.T, g Gomega, r underTest) {
		instance, spec, conn := r.serve(t, "count")
		Check(t, instance.Kill(r.ctx))
		g.Expect(instance.Status()).To(Equal(137))
		g.Expect(echo(conn, Patience)).To(MatchError(func(err error) bool { return !os.IsTimeout(err) }, "closed"))

		spec.Binary = filepath.Join(t.TempDir(), "probe")
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-X main.edition=second", "-o", spec.Binary, "../../labtest/probe")
		build.Env = append(os.Environ(), "GOFLAGS=", "CGO_ENABLED=0", "GOOS="+r.Platform().OS, "GOARCH="+r.Platform().Arch)
		Must(build.Output())(t)
		instance = Must(r.Start(r.ctx, spec))(t)
		r.dial(t, strings.TrimPrefix(spec.Args[1], "echo="))
		Check(t, instance.Stop(r.ctx))
		g.Expect(logOf(t, spec)).To(HavePrefix("start 1, by the first edition\nstart 2, by the second edition\n"))
	}},
	{"programs reach the harness", func(t *testing.T, g Gomega, r underTest) {
		listener := Must(r.Listen(r.ctx))(t)
		for _, ownNetwork := range []bool{false, true} {
			spec := r.spec(t, "call="+listener.Addr().String())
			spec.OwnNetwork = ownNetwork
			status, log := r.run(t, spec)
			g.Expect(status).To(BeZero(), log)
			conn := Must(listener.Accept())(t)
			g.Expect(io.ReadAll(conn)).To(BeEquivalentTo("hello"))
			Check(t, conn.Close())
		}
		Check(t, listener.Close())
		g.Expect(listener.Accept()).Error().To(MatchError(net.ErrClosed))
	}},
	{"a read deadline is that of a socket, which TLS survives", func(t *testing.T, g Gomega, r underTest) {
		listener := Must(r.Listen(r.ctx))(t)
		defer listener.Close()
		client := Must(r.Dial(r.ctx, listener.Addr().String()))(t)
		defer client.Close()
		server := Must(listener.Accept())(t)
		defer server.Close()
		Check(t, server.SetReadDeadline(time.Now()))
		g.Expect(server.Read(make([]byte, 1))).Error().To(MatchError(os.ErrDeadlineExceeded))
	}},
	{"addresses are distinct, and closed until used", func(t *testing.T, g Gomega, r underTest) {
		seen := map[string]bool{}
		for range 120 {
			address, release, err := r.Reserve()
			Check(t, err)
			t.Cleanup(release)
			seen[address] = true
			g.Expect(r.Dial(r.ctx, address)).Error().To(MatchError(ContainSubstring("refused")))
		}
		g.Expect(seen).To(HaveLen(120))
	}},
	{"missing binary", func(t *testing.T, g Gomega, r underTest) {
		spec := r.spec(t)
		spec.Binary = filepath.Join(t.TempDir(), "missing")
		g.Expect(r.Start(r.ctx, spec)).Error().To(MatchError(And(HavePrefix("start probe"), ContainSubstring(spec.Binary))))
	}},
}

func TestRuntimeContract(t *testing.T) {
	const reaperOff = "TESTCONTAINERS_RYUK_DISABLED"
	users := os.Getenv(reaperOff)
	t.Cleanup(func() {
		NewWithT(t).Expect(os.Getenv(reaperOff)).To(Equal(users), "the user's other tests need their reaper")
	})
	EachRuntime(t, func(t *testing.T, name string) {
		owner, cache := Must(rundir.Create())(t), Must(binaries.OpenCache(nil))(t)
		t.Cleanup(func() { Check(t, owner.Remove()) })
		r := underTest{Runtime: Must(runner.Open(t.Context(), name, owner.Path, cache))(t)}
		closeRuntime := sync.OnceValue(func() error { return r.Close(context.Background()) })
		t.Cleanup(func() { Check(t, closeRuntime()) })
		r.probe = Must(cache.BuildLocal(t.Context(), "probe", ModuleDir(), "./internal/labtest/probe", r.Platform()))(t)
		for _, clause := range contract {
			t.Run(clause.name, func(t *testing.T) {
				r.ctx = Context(t)
				clause.test(t, NewWithT(t), r)
			})
		}
		r.ctx = Context(t)
		if name == runner.Docker {
			expectNoRouteOut(t, r)
			expectImageKeepsItsPathAndUser(t, r)
		}

		instance, spec, _ := r.serve(t)
		Check(t, closeRuntime())
		<-instance.Done()
		NewWithT(t).Expect(r.Start(r.ctx, spec)).Error().To(MatchError("the runtime is closed"))
	})
}

// expectNoRouteOut reads the routing table. Older engines give an internal
// network a default route, so it must lead to an address that nobody has.
func expectNoRouteOut(t *testing.T, r underTest) {
	g := NewWithT(t)
	for _, ownNetwork := range []bool{false, true} {
		spec := r.spec(t, "cat=/proc/net/route")
		spec.OwnNetwork = ownNetwork
		_, table := r.run(t, spec)
		routes := strings.Split(strings.TrimSpace(table), "\n")[1:]
		g.Expect(routes).To(HaveEach(HavePrefix("eth0\t")))
		for _, route := range routes {
			gateway := Must(hex.DecodeString(strings.Fields(route)[2]))(t)
			slices.Reverse(gateway)
			g.Expect(net.InterfaceAddrs()).NotTo(ContainElement(HaveField("String()", HavePrefix(net.IP(gateway).String()+"/"))))
		}
	}
}

func TestChoose(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none.sock"))
	_, _, err := runner.Choose(t.Context(), "podman")
	g.Expect(err).To(MatchError(`unknown runtime "podman": use auto, docker or process`))
	_, _, err = runner.Choose(t.Context(), runner.Docker)
	g.Expect(err).To(MatchError(ContainSubstring("RUNTIME=process")))
	name, note, err := runner.Choose(t.Context(), runner.Auto)
	Check(t, err)
	g.Expect(name).To(Equal(runner.Process))
	g.Expect(note).To(ContainSubstring("child processes"))
}
