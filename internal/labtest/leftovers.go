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

// TempRoot is the TMPDIR of a run under test. All that the run makes can be traced
// to it, so tests never look at other runs on the machine.
type TempRoot string

// NewTempRoot returns an empty one, which Postgres's user can enter.
func NewTempRoot(t testing.TB) TempRoot {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("this test finds processes in Linux's /proc")
	}
	path := Must(os.MkdirTemp("", "racelab-test-"))(t)
	t.Cleanup(func() { Check(t, os.RemoveAll(path)) })
	Check(t, os.Chmod(path, 0o755))
	return TempRoot(path)
}

// Processes returns the names of the processes that work in it, by id.
func (root TempRoot) Processes(t testing.TB) map[int]string {
	t.Helper()
	found := map[int]string{}
	for _, entry := range Must(filepath.Glob("/proc/[0-9]*"))(t) {
		folder, _ := os.Readlink(entry + "/cwd") // It may have ended, or be another user's.
		if strings.HasPrefix(folder, string(root)+"/") {
			name, _ := os.ReadFile(entry + "/comm")
			found[Must(strconv.Atoi(filepath.Base(entry)))(t)] = strings.TrimSpace(string(name))
		}
	}
	return found
}

// Leftovers lists its processes, files, containers and networks.
func (root TempRoot) Leftovers(t testing.TB) (left []string) {
	t.Helper()
	for _, name := range root.Processes(t) {
		left = append(left, "process "+name)
	}
	for _, entry := range Must(os.ReadDir(string(root)))(t) {
		left = append(left, "file "+entry.Name())
	}
	if engineProblem() != nil {
		return left
	}
	ctx := context.Background()
	engine := Must(testcontainers.NewDockerClientWithOpts(ctx))(t)
	defer engine.Close()
	ours := func(labels map[string]string) bool {
		return strings.HasPrefix(labels["racelab.owner"], string(root)+"/")
	}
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
