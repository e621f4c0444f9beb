package compose_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/compose"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// open returns a stack on free ports, which racelab clean removes if the test is killed.
func open(t *testing.T) *compose.Stack {
	t.Helper()
	labtest.NeedServers(t)
	g := NewWithT(t)
	_, err := runner.EngineVersion(t.Context())
	labtest.Need(t, "Docker", err)
	_, err = compose.Find(t.Context())
	labtest.Need(t, "Compose", err)
	labtest.NeedCommand(t, "curl")
	labtest.NeedPostgres(t)

	dir, err := rundir.Create()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(dir.Remove()).To(Succeed()) })
	options := compose.Options{
		Checkout: "../..", Dir: filepath.Join(dir.Path, "stack"), Project: filepath.Base(dir.Path),
		Variables: []string{"RACELAB_COMPOSE_LABEL=racelab.owner=" + dir.Path}, Progress: t.Output(),
	}
	for _, name := range []string{"TOXIPROXY", "M0", "M1", "M2", "POSTGRES", "APISERVER", "ALLOCATOR", "OFFLOAD"} {
		options.Variables = append(options.Variables, name+"_PORT=0")
	}
	stack, err := compose.Open(t.Context(), options)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		g.Expect(stack.Down(context.Background())).To(Succeed())
		g.Expect(stack.Dir).NotTo(BeADirectory())
		for _, list := range listings {
			g.Expect(owned(stack, list)).To(BeEmpty())
		}
	})
	return stack
}

var listings = [][]string{{"ps", "--all"}, {"network", "ls"}}

// owned returns the ids of the stack's containers or networks.
func owned(stack *compose.Stack, list []string) ([]byte, error) {
	return exec.Command("docker", append(list, "--quiet", "--filter", "label=racelab.owner="+filepath.Dir(stack.Dir))...).Output()
}

// shell runs a script as a user would, and returns the words that it prints.
func shell(t *testing.T, stack *compose.Stack, script string) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", ". ./endpoints\n"+script)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = stack.Dir, t.Output(), time.Second
	cmd.Env = append(os.Environ(), "KUBECACHEDIR="+filepath.Join(stack.Dir, "cache"), "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1")
	said, err := cmd.Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "after printing %s", said)
	return strings.Fields(string(said))
}

func captured(pattern, text string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestTheStack(t *testing.T) {
	stack := open(t)
	endpoints, err := stack.Up(t.Context())
	NewWithT(t).Expect(endpoints.APIServer, err).To(HavePrefix("127.0.0.1:"))
	for _, list := range listings {
		NewWithT(t).Expect(owned(stack, list)).NotTo(BeEmpty(), "the check after Down looks for this label")
	}

	t.Run("only loopback is published", func(t *testing.T) {
		ports := shell(t, stack, `docker ps --filter "label=com.docker.compose.project=$COMPOSE_PROJECT_NAME" --format '{{.Ports}}'`)
		NewWithT(t).Expect(captured(`(\S+):[\d-]+->`, strings.Join(ports, " "))).To(HaveEach("127.0.0.1"))
	})

	t.Run("the operators work", func(t *testing.T) {
		labtest.NeedCommand(t, "kubectl")
		labtest.NeedCommand(t, "psql")
		NewWithT(t).Expect(shell(t, stack, `
			echo '{"apiVersion": "racelab.example/v1", "kind": "Cluster", "metadata": {"name": "demo"}, "spec": {"datacenters": ["dc1"]}}' |
				kubectl create --validate=false -f - >/dev/null
			until kubectl get statefulsets -o name | grep dc1; do sleep 0.2; done
			psql "$POSTGRES_URL" -Atc 'SELECT count(*) FROM offloaded_nodes'
			for name in a b; do
				curl -sS -o /dev/null -w '%{http_code}\n' "$ALLOCATOR/create" -d '{"name": "'$name'", "pool": "ports", "address": "30007"}'
			done
		`)).To(HaveExactElements(HaveSuffix("dc1"), "0", "200", "409"))
	})

	t.Run("the walk-through reads a stale value", func(t *testing.T) {
		g := NewWithT(t)
		page, err := os.ReadFile("../../docs/compose.md")
		g.Expect(err).NotTo(HaveOccurred())
		script := strings.Join(captured("(?s)```sh\n(.*?)```", string(page)), "")
		promised := captured(`# prints (\w+)`, script)
		g.Expect(promised).To(Equal([]string{"green", "red", "green"}))
		g.Expect(shell(t, stack, script)).To(Equal(promised))
	})
}
