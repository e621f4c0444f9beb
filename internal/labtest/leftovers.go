package labtest

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Yard is the TMPDIR of a run under test. All that the run makes can be traced
// to it, so tests never look at other runs on the machine.
type Yard string

// NewYard returns an empty yard, which Postgres's user can enter.
func NewYard(t testing.TB) Yard {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("this test finds processes in Linux's /proc")
	}
	path := Must(os.MkdirTemp("", "racelab-yard-"))(t)
	t.Cleanup(func() { Check(t, os.RemoveAll(path)) })
	Check(t, os.Chmod(path, 0o755))
	return Yard(path)
}

// Processes returns the names of the processes that work in the yard, by id.
func (y Yard) Processes(t testing.TB) map[int]string {
	t.Helper()
	found := map[int]string{}
	for _, entry := range Must(filepath.Glob("/proc/[0-9]*"))(t) {
		folder, _ := os.Readlink(entry + "/cwd") // It may have ended, or be another user's.
		if strings.HasPrefix(folder, string(y)+"/") {
			name, _ := os.ReadFile(entry + "/comm")
			found[Must(strconv.Atoi(filepath.Base(entry)))(t)] = strings.TrimSpace(string(name))
		}
	}
	return found
}

// Leftovers lists the yard's processes, files, containers and networks.
func (y Yard) Leftovers(t testing.TB) (left []string) {
	t.Helper()
	for _, name := range y.Processes(t) {
		left = append(left, "process "+name)
	}
	for _, entry := range Must(os.ReadDir(string(y)))(t) {
		left = append(left, "file "+entry.Name())
	}
	if engineProblem() != nil {
		return left
	}
	ctx := context.Background()
	engine := Must(testcontainers.NewDockerClientWithOpts(ctx))(t)
	defer engine.Close()
	ours := func(labels map[string]string) bool { return strings.HasPrefix(labels["racelab.owner"], string(y)+"/") }
	for _, c := range Must(engine.ContainerList(ctx, client.ContainerListOptions{All: true}))(t).Items {
		if ours(c.Labels) {
			left = append(left, "container "+c.Image)
		}
	}
	for _, n := range Must(engine.NetworkList(ctx, client.NetworkListOptions{}))(t).Items {
		if ours(n.Labels) {
			left = append(left, "network "+n.Name)
		}
	}
	return left
}
