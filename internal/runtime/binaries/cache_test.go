package binaries_test

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/runtime/binaries"
)

// builds counts the builds that a cache announces.
type builds struct {
	mu    sync.Mutex
	count int
}

func (b *builds) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes.HasPrefix(line, []byte("building")) && bytes.HasSuffix(line, []byte("(0s)\n")) {
		b.count++
	}
	return len(line), nil
}

// coldCache returns an empty cache, and the smallest pin.
func coldCache(t *testing.T) (*binaries.Cache, binaries.Pin, *builds) {
	g := NewWithT(t)
	t.Setenv("RACELAB_CACHE", filepath.Join(t.TempDir(), "a cache"))
	announced := &builds{}
	cache, err := binaries.OpenCache(announced)
	g.Expect(err).NotTo(HaveOccurred())
	pin, err := binaries.Find("relay", "")
	g.Expect(err).NotTo(HaveOccurred())
	return cache, pin, announced
}

func expectBuilt(t *testing.T, cache *binaries.Cache, pin binaries.Pin) string {
	t.Helper()
	g := NewWithT(t)
	path, err := cache.Build(t.Context(), pin, binaries.Native())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(buildinfo.ReadFile(path)).To(HaveField("Deps", ConsistOf(HaveField("Path", "github.com/hashicorp/yamux"))))
	g.Expect(filepath.Join(filepath.Dir(path), "work")).NotTo(BeAnExistingFile())
	return path
}

// The lock is on a file that each run opens, so goroutines contend as processes do.
func TestRunsAtOnceOnAColdCacheBuildOnce(t *testing.T) {
	g := NewWithT(t)
	cache, pin, announced := coldCache(t)
	errs := make(chan error)
	for range 4 {
		go func() {
			_, err := (&binaries.Cache{Dir: cache.Dir, Progress: announced}).Build(t.Context(), pin, binaries.Native())
			errs <- err
		}()
	}
	for range 4 {
		g.Expect(<-errs).To(Succeed())
	}
	expectBuilt(t, cache, pin)
	g.Expect(announced.count).To(Equal(1))
}

func TestDamagedEntryIsBuiltAgain(t *testing.T) {
	g := NewWithT(t)
	cache, pin, _ := coldCache(t)
	path := expectBuilt(t, cache, pin)
	sound, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	// The go command would take this for its own, current output.
	flipped := bytes.Clone(sound)
	flipped[len(flipped)/2]++
	for name, damage := range map[string]func() error{
		"cut short":      func() error { return os.Truncate(path, 1000) },
		"one byte wrong": func() error { return os.WriteFile(path, flipped, 0o755) },
		"not executable": func() error { return os.Chmod(path, 0o644) },
		"no checksum":    func() error { return os.Remove(path + ".sum") },
	} {
		g.Expect(damage()).To(Succeed())
		_, intact := cache.Path(pin, binaries.Native())
		g.Expect(intact).To(BeFalse(), name)
		rebuilt, err := os.ReadFile(expectBuilt(t, cache, pin))
		g.Expect(err == nil && bytes.Equal(rebuilt, sound)).To(BeTrue(), name)
	}
}

func TestBuildThatWasCutOffIsDoneAgain(t *testing.T) {
	g := NewWithT(t)
	cache, pin, _ := coldCache(t)
	path, _ := cache.Path(pin, binaries.Native())

	// This go command writes half a binary, says so on a pipe, and never ends.
	tools := t.TempDir()
	pipe := filepath.Join(tools, "begun")
	g.Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
	script := "#!/bin/sh\necho half >'" + path + "'; chmod +x '" + path + "'; echo >'" + pipe + "'; exec tail -f /dev/null\n"
	g.Expect(os.WriteFile(filepath.Join(tools, "go"), []byte(script), 0o755)).To(Succeed())
	usual := os.Getenv("PATH")
	t.Setenv("PATH", tools+":"+usual)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(pipe)
		interrupt()
	}()
	g.Expect(cache.Build(ctx, pin, binaries.Native())).Error().To(MatchError(context.Canceled))
	g.Expect(path).To(BeAnExistingFile())

	t.Setenv("PATH", usual)
	expectBuilt(t, cache, pin)
}

func TestFailuresNameTheCause(t *testing.T) {
	g := NewWithT(t)
	cache, pin, _ := coldCache(t)
	module := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(module, "go.mod"), []byte("module broken\n"), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(module, "main.go"), []byte("package main\nfunc main() { nothing() }\n"), 0o600)).To(Succeed())
	g.Expect(cache.BuildLocal(t.Context(), "broken", module, ".", binaries.Native())).Error().To(MatchError(ContainSubstring("main.go:2")))

	blocked := &binaries.Cache{Dir: filepath.Join(module, "go.mod", "cache"), Progress: cache.Progress}
	g.Expect(blocked.Build(t.Context(), pin, binaries.Native())).Error().To(MatchError(ContainSubstring("RACELAB_CACHE")))
	t.Setenv("PATH", module)
	g.Expect(cache.Build(t.Context(), pin, binaries.Native())).Error().To(MatchError(ContainSubstring("install Go")))

	g.Expect(binaries.Find("etcd", "3.4")).Error().To(MatchError(ContainSubstring("choose one of 3.6.18, 3.5.16")))
	g.Expect(binaries.Find("etcd", "3.5.1")).Error().To(HaveOccurred())
	g.Expect(binaries.Find("etcd", "3.7")).To(HaveField("Release", "3.7.4"))
}
