package binaries

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/internal/runtime/child"
)

// buildPin builds the pin's binary from source, unless another run has got it meanwhile.
func (c *Cache) buildPin(ctx context.Context, pin Pin, platform Platform) error {
	path := c.path(pin, platform)
	unlock, err := c.Lock(ctx, pin.entry(platform))
	if err != nil {
		return err
	}
	defer unlock()
	if intact(path) {
		return nil
	}
	defer c.report("building "+pin.String()+", once for this machine", 0)()
	module, err := c.writeModule(pin, platform)
	if err == nil {
		err = compile(ctx, module, []string{pin.pkg}, pin.ldflags, path, platform, pin.buildEnv()...)
	}
	if err != nil {
		return fmt.Errorf("build %s: %w", pin, err)
	}
	return nil
}

// BuildLocal builds a main package of the module in dir, and returns the
// binary's path. The go command decides whether an earlier build is current.
func (c *Cache) BuildLocal(ctx context.Context, name, dir, pkg string, platform Platform) (string, error) {
	return c.buildLocal(ctx, name, dir, pkg, platform)
}

// BuildMain builds a user's main package, given the absolute path of its folder or its
// one file. It is built in the module or the workspace that the go command finds there.
func (c *Cache) BuildMain(ctx context.Context, path string, platform Platform) (string, error) {
	dir, pkg := SplitMain(path)
	binary, err := c.buildLocal(ctx, filepath.Base(dir), dir, pkg, platform, usersWorkspace())
	if err != nil {
		return "", err
	}
	return binary, checkMain(binary, path)
}

// SplitMain returns the folder in which to build a main package, and its name there.
func SplitMain(path string) (dir, pkg string) {
	if filepath.Ext(path) == ".go" {
		return filepath.Dir(path), filepath.Base(path)
	}
	return path, "."
}

func usersWorkspace() string { return "GOWORK=" + os.Getenv("GOWORK") }

func checkMain(binary, source string) error {
	if _, err := buildinfo.ReadFile(binary); err != nil {
		return fmt.Errorf("%s is no main package; name the folder that has func main", source)
	}
	return nil
}

// slowBuild is how long one goes on before the user hears of it.
const slowBuild = 2 * time.Second

func (p Platform) buildEnv() []string {
	return []string{"CGO_ENABLED=0", "GOOS=" + p.OS, "GOARCH=" + p.Arch}
}

func (c *Cache) buildLocal(ctx context.Context, name, dir, pkg string, platform Platform, env ...string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	path := c.LocalPath(name, dir, pkg, platform)
	unlock, err := c.Lock(ctx, filepath.Base(filepath.Dir(path)))
	if err != nil {
		return "", err
	}
	defer unlock()
	defer c.report("building "+name, slowBuild)()
	if err := compile(ctx, dir, []string{pkg}, "", path, platform, env...); err != nil {
		return "", fmt.Errorf("build %s in %s: %w", pkg, dir, err)
	}
	return path, nil
}

// LocalPath returns where BuildLocal keeps a binary. dir must be absolute.
func (c *Cache) LocalPath(name, dir, pkg string, platform Platform) string {
	return filepath.Join(c.Dir, "local-"+name+"-"+shortHash(dir, pkg, platform.String()), name)
}

// SourceDir downloads the module that holds the pin's package, and returns its
// folder. A program's CRDs are found there.
func (c *Cache) SourceDir(ctx context.Context, pin Pin) (string, error) {
	unlock, err := c.Lock(ctx, pin.entry(Native()))
	if err != nil {
		return "", err
	}
	defer unlock()
	module, err := c.writeModule(pin, Native())
	if err != nil {
		return "", err
	}
	return runGo(ctx, module, nil, "list", "-mod=readonly", "-f", "{{.Module.Dir}}", pin.pkg)
}

func (c *Cache) writeModule(pin Pin, platform Platform) (string, error) {
	dir := filepath.Join(c.Dir, pin.entry(platform), "module")
	for name, content := range pin.files() {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// compile builds a static binary at path, with its checksum. args end with the package. The caller
// holds the entry's lock.
func compile(ctx context.Context, module string, args []string, ldflags, path string, platform Platform, env ...string) error {
	// The go command's work folder lies in the entry, so that a build that is
	// cut off leaves nothing elsewhere, and the next one clears it.
	work := filepath.Join(filepath.Dir(path), "work")
	if !intact(path) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(work, 0o755); err != nil {
		return err
	}
	env = slices.Concat(platform.buildEnv(), []string{"GOTMPDIR=" + work}, env)
	_, err := runGo(ctx, module, env, append([]string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w " + ldflags, "-o", path}, args...)...)
	if err = errors.Join(err, os.RemoveAll(work)); err != nil {
		return err
	}
	return writeChecksum(path)
}

func runGo(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	// The user's GOFLAGS may ask for -race or a vendor folder, and neither fits.
	cmd.Env = append(append(os.Environ(), "GOWORK=off", "GOFLAGS=-buildvcs=false"), env...)
	switch err := child.Run(ctx, cmd); {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("the go command is not on PATH; install Go 1.26, or name a ready binary (see racelab doctor)")
	case err != nil:
		return "", fmt.Errorf("%w\n%s", err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(stdout.String()), nil
}
