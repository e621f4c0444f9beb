package test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/explore"
)

// bin holds the manager, the fake cloud and the racelab command.
var bin string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	// The racelab command that these tests start must download nothing.
	if err := os.Setenv("RACELAB_SERVERS", cmp.Or(os.Getenv("RACELAB_SERVERS"), "source")); err != nil {
		return err
	}
	if bin, err = os.MkdirTemp("", "example-operator-"); err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	for name, pkg := range map[string]string{"manager": "../cmd", "fakecloud": "../fakecloud", "racelab": "github.com/racelab/racelab/cmd/racelab"} {
		build := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(bin, name), pkg)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", name, err, output)
		}
	}
	if m.Run() != 0 {
		return errors.New("some tests failed")
	}
	return nil
}

// project is a copy of the operator's project, without a racelab.yaml.
type project struct {
	Gomega
	t   testing.TB
	dir string
}

func newProject(t testing.TB) project {
	p := project{NewWithT(t), t, t.TempDir()}
	for _, name := range []string{"config", "cmd", "schema.sql"} {
		target, err := filepath.Abs(filepath.Join("..", name))
		p.Expect(err).NotTo(HaveOccurred())
		p.Expect(os.Symlink(target, p.path(name))).To(Succeed())
	}
	p.Expect(os.Symlink(bin, p.path("bin"))).To(Succeed())
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

// use makes one of the example's configs the project's, with a bug switched on.
func (p project) use(config string, bug controller.Bug) project {
	text, err := os.ReadFile(filepath.Join("..", config))
	p.Expect(err).NotTo(HaveOccurred())
	edited := strings.Replace(string(text), "  env:\n", fmt.Sprintf("  env:\n    BUG: %q\n", bug), 1)
	p.Expect(edited).To(ContainSubstring("BUG"))
	p.Expect(os.WriteFile(p.path("racelab.yaml"), []byte(edited), 0o600)).To(Succeed())
	return p
}

// withWebhooks uses racelab.yaml with all of config/default, whose tenants need a database.
func (p project) withWebhooks() project {
	p.use("racelab.yaml", "")
	p.edit(`ENABLE_WEBHOOKS: "false"`, "DATABASE_URL: ${POSTGRES_URL}")
	p.edit("manifests: [config/crd/bases]", "manifests: [config/default]\npostgres: {init: [schema.sql]}")
	p.edit("--leader-elect=false,", `--leader-elect=false, "--webhook-port=${PORT_1}",`)
	p.edit("  env:\n", "  webhookPort: ${PORT_1}\n  env:\n")
	return p
}

func (p project) edit(old, replacement string) {
	text, err := os.ReadFile(p.path("racelab.yaml"))
	p.Expect(string(text), err).To(ContainSubstring(old))
	p.Expect(os.WriteFile(p.path("racelab.yaml"), []byte(strings.Replace(string(text), old, replacement, 1)), 0o600)).To(Succeed())
}

func (p project) explore(options explore.Options) explore.Result {
	options.Config, options.Out, options.Progress = p.path("racelab.yaml"), p.path("out"), p.t.Output()
	result, err := explore.Run(p.t.Context(), options)
	p.Expect(err).NotTo(HaveOccurred())
	p.t.Log(result)
	return result
}

// run returns a command's exit status and output.
func (p project) run(program string, args ...string) (int, string) {
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir = p.dir
	output, err := cmd.CombinedOutput()
	p.Expect(cmd.ProcessState).NotTo(BeNil(), "%v", err)
	return cmd.ProcessState.ExitCode(), string(output)
}

// racelab runs the command, and expects the exit status.
func (p project) racelab(want int, args ...string) string {
	status, output := p.run(filepath.Join(bin, "racelab"), args...)
	p.Expect(status).To(Equal(want), output)
	return output
}
