// Package labtest gives this module's own tests a shared host and fresh sites.
//
// Tests use child processes unless RACELAB_RUNTIME is "docker". Those that call
// [EachRuntime] use both. A test that lacks a tool is skipped, or fails if CI is set.
// Under -short, a test that asks this package for a server is skipped: see [NeedServers].
package labtest

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/server/pgserver"
)

// Patience bounds a wait for something that must happen. Only a failing test uses it up.
const Patience = 2 * time.Minute

var hosts = struct {
	sync.Mutex
	byRuntime map[string]*fixtures.Host
}{byRuntime: map[string]*fixtures.Host{}}

// Main runs a package's tests, closes the hosts that they used, and exits.
func Main(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The flag exists if the package has property tests.
	status := m.Run()
	for _, host := range hosts.byRuntime {
		if err := host.Close(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, "close the tests' host:", err)
			status = 1
		}
	}
	os.Exit(status)
}

// Must turns an error into the end of the test, as in Must(os.Open(path))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Context ends with the test, or when Patience is used up.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Need gives up on the test if err says that a tool is missing.
func Need(t testing.TB, tool string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("CI must have %s: %v", tool, err)
	} else if err != nil {
		t.Skipf("this test needs %s: %v", tool, err)
	}
}

// NeedCommand returns the path of a command that the test needs.
func NeedCommand(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, name, err)
	return path
}

// NeedServers skips the test under -short, as in make unit. Each function here that
// leads to a server calls it. Call it in a test that gets its servers in another way.
func NeedServers(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test starts servers")
	}
}

// NeedPostgres keeps a test from starting a download.
func NeedPostgres(t testing.TB) {
	t.Helper()
	NeedServers(t)
	_, err := pgserver.Installed(t.Context())
	Need(t, "an installed PostgreSQL", err)
}

var engineProblem = sync.OnceValue(func() error {
	_, err := runner.EngineVersion(context.Background())
	return err
})

// NeedDocker gives up on the test if no engine answers.
func NeedDocker(t testing.TB) {
	t.Helper()
	NeedServers(t)
	Need(t, "a Docker engine", engineProblem())
}

// EachRuntime runs test as a parallel subtest for each runtime.
func EachRuntime(t *testing.T, test func(t *testing.T, runtime string)) {
	t.Helper()
	NeedServers(t)
	for _, name := range []string{runner.Process, runner.Docker} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == runner.Docker {
				NeedDocker(t)
			}
			test(t, name)
		})
	}
}

// Host returns the package's host on the runtime. An empty name means the tests' default.
func Host(t testing.TB, runtime string) *fixtures.Host {
	t.Helper()
	NeedServers(t)
	if runtime == "" {
		if runtime = runner.Process; os.Getenv("RACELAB_RUNTIME") == runner.Docker {
			runtime = runner.Docker
		}
	}
	hosts.Lock()
	defer hosts.Unlock()
	if hosts.byRuntime[runtime] == nil {
		hosts.byRuntime[runtime] = Must(fixtures.NewHost(t.Context(), fixtures.HostOptions{Runtime: runtime}))(t)
	}
	return hosts.byRuntime[runtime]
}

// Prepare builds programs outside any deadline, since a cold build takes minutes.
func Prepare(t testing.TB, runtime string, programs ...fixtures.Program) {
	t.Helper()
	NeedServers(t)
	for _, program := range programs {
		build, _ := prepared.LoadOrStore([2]any{runtime, program}, sync.OnceValue(func() error {
			return fixtures.Prepare(context.Background(), fixtures.HostOptions{Runtime: runtime}, program)
		}))
		Check(t, build.(func() error)())
	}
}

var prepared sync.Map // runtime and program -> its one build

// Site is a site that closes with its test.
type Site struct {
	*fixtures.Site
	// Ctx is the test's [Context].
	Ctx context.Context
}

// NewSite returns a site on the runtime, once the programs are built.
func NewSite(t testing.TB, runtime string, programs ...fixtures.Program) Site {
	t.Helper()
	host := Host(t, runtime)
	Prepare(t, host.Runtime(), programs...)
	recorder := history.NewRecorder(io.Discard, history.Header{Scenario: t.Name()})
	site := Must(host.NewSite(recorder, t.TempDir()))(t)
	t.Cleanup(func() { Check(t, site.Close(t.Context())) })
	return Site{Site: site, Ctx: Context(t)}
}

// History returns a copy of the history so far.
func (s Site) History(t testing.TB) *history.History {
	t.Helper()
	var events []history.Event
	s.Recorder.View(func(h *history.History) {
		for _, e := range h.Events[1:] {
			events = append(events, *e)
		}
	})
	return Must(history.New(history.Header{}, events...))(t)
}

// Calls returns the recorded calls with the verb.
func (s Site) Calls(t testing.TB, verb string) []history.Operation {
	t.Helper()
	return slices.DeleteFunc(slices.Collect(s.History(t).Operations()), func(op history.Operation) bool { return op.Verb != verb })
}

// The programs that most tests run.
var (
	Etcd      = fixtures.Stock("etcd", "")
	APIServer = fixtures.Stock("kube-apiserver", "")
	// Probe is the program in the folder probe.
	Probe = fixtures.GoPackage(ModuleDir(), "./internal/labtest/probe")
)

// ModuleDir returns the root of the checkout.
func ModuleDir() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}
