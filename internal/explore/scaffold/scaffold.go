// Package scaffold writes a first racelab.yaml for an operator that ships as a
// kustomization or a Helm chart.
package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
)

// Fetch is leave to reach the network, for helm and for what a manifest refers to.
type Fetch struct {
	// Progress, if set, hears of each.
	Progress io.Writer
}

// Write creates the file at path from the project around it, and returns what the user
// should know. It overwrites nothing. If fetch is nil, it passes over what needs the network.
func Write(ctx context.Context, path string, fetch *Fetch) (warnings []string, err error) {
	taken := fmt.Errorf("%s already exists and was left as it is; move it, or name another file with -f", path)
	if _, err := os.Lstat(path); err == nil {
		return nil, taken
	}
	p := &project{dir: filepath.Dir(path), fetch: fetch, helm: &manifests.Helm{Offline: fetch == nil}}
	if fetch != nil {
		p.helm.Progress = fetch.Progress
	}
	if err := p.readManifests(ctx); err != nil {
		return nil, err
	}
	p.writeOperator()
	p.writeCluster()
	if err := p.writeWorkloads(); err != nil {
		return nil, err
	}
	if _, err := config.Parse(ctx, path, p.text.Bytes(), p.helm); err != nil {
		return nil, fmt.Errorf("the project gives no valid config: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, taken
	} else if err != nil {
		return nil, err
	}
	_, err = p.text.WriteTo(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return p.warnings, nil
}

type project struct {
	dir   string
	fetch *Fetch
	helm  *manifests.Helm
	// source names where objects came from, and entries list that in a config.
	source   string
	entries  []string
	objects  []manifests.Object
	text     bytes.Buffer
	warnings []string
	// portsTaken counts the variables for ports that have been given out.
	portsTaken int
}

func (p *project) line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

func (p *project) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.warnings, text) {
		p.warnings = append(p.warnings, text)
	}
}

func (p *project) writeCluster() {
	p.line("manifests: [%s]", strings.Join(p.entries, ", "))
	p.line("cluster:\n  # These run beside the garbage collector. Fewer make plans quicker.")
	p.line("  controllers: [%s]", strings.Join(p.controllers(), ", "))
}

// controllers are those of the kinds that the operator's roles name.
func (p *project) controllers() []string {
	var roles strings.Builder
	for _, o := range p.objects {
		if strings.HasSuffix(o.GetKind(), "Role") {
			fmt.Fprint(&roles, o.Object["rules"])
		}
	}
	return slices.DeleteFunc([]string{"deployment", "statefulset", "job"}, func(controller string) bool {
		return roles.Len() > 0 && !strings.Contains(roles.String(), controller+"s")
	})
}
