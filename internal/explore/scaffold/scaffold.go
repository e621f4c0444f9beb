// Package scaffold writes a first racelab.yaml from what a project's repository shows, and proves it.
//
// [Write] finds the manifests (source.go), the program (program.go) and the samples (samples.go), and starts
// nothing. [Draft.Prove] then runs each workload once, keeps those that work, and tells why if none does.
//
// A project with no operator is taken as a service on Postgres or etcd (service.go).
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

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
)

// Fetch is leave to reach the network, for helm and for what a manifest refers to.
type Fetch struct {
	// Progress, if set, hears of each.
	Progress io.Writer
}

// Draft is a config that has been written, and what else was found.
type Draft struct {
	project *project
	path    string
	// candidates are all that could be a workload. The file has those in workloads, as text.
	candidates, workloads []*workload
	text                  []byte
	// service is nil for an operator.
	service *service
}

// Write creates the file at path from the project around it. It overwrites nothing, and keeps a file that turns out to need an edit.
// If fetch is nil, it passes over what needs the network.
func Write(ctx context.Context, path string, fetch *Fetch) (*Draft, error) {
	taken := fmt.Errorf("%s already exists and was left as it is; move it, or name another file with -f", path)
	if _, err := os.Lstat(path); err == nil {
		return nil, taken
	}
	p := &project{tree: readTree(filepath.Dir(path)), fetch: fetch, helm: &manifests.Helm{Offline: fetch == nil}}
	p.code = readGoCode(p.tree)
	if fetch != nil {
		p.helm.Progress = fetch.Progress
	}
	d := &Draft{project: p, path: path}
	if err := d.find(ctx); err != nil {
		return nil, err
	}
	if err := create(path, d.text); errors.Is(err, fs.ErrExist) {
		return nil, taken
	} else if err != nil {
		return nil, err
	}
	if _, err := config.Parse(ctx, path, d.text, p.helm); err != nil {
		return nil, fmt.Errorf("wrote %s, which needs an edit: %w", path, err)
	}
	return d, nil
}

// find works out the text.
func (d *Draft) find(ctx context.Context) (err error) {
	p := d.project
	if d.service, err = p.findService(filepath.Base(d.path)); err != nil {
		return err
	} else if d.service != nil {
		d.text = d.service.render()
		return d.service.writeSchema()
	}
	if err := p.findManifests(ctx); err != nil {
		return err
	}
	p.findPrograms()
	d.candidates = p.findWorkloads()
	p.installWhereSamplesAre(d.candidates)
	d.workloads = choose(nil, d.candidates, mostWorkloads)
	d.text = p.render(d.workloads)
	return nil
}

// create writes a new file, whole or not at all.
func create(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// keep gives the file these workloads.
func (d *Draft) keep(workloads []*workload) error {
	if err := d.rewrite(d.project.render(workloads)); err != nil {
		return fmt.Errorf("%w; these samples work: %s", err, samplesOf(workloads))
	}
	d.workloads = workloads
	return nil
}

// rewrite gives the file a new text, unless someone has changed it since it was written.
func (d *Draft) rewrite(text []byte) error {
	if bytes.Equal(text, d.text) {
		return nil
	}
	if now, err := os.ReadFile(d.path); err != nil || !bytes.Equal(now, d.text) {
		return fmt.Errorf("%s was changed while init ran, and was left as it is", d.path)
	}
	next := fmt.Sprint(d.path, ".", os.Getpid())
	if err := create(next, text); err != nil {
		return err
	}
	if err := os.Rename(next, d.path); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	d.text = text
	return nil
}

// Warnings returns what the user should know of the file as it is now.
func (d *Draft) Warnings() []string {
	if d.service != nil {
		return slices.Concat(d.service.warnings, d.service.workloadWarnings())
	}
	warnings := slices.Clone(d.project.warnings)
	if d.workloads[0].main.file == "" {
		warnings = append(warnings, "found no usable sample, so the workloads apply made-up objects; give them what your users would apply")
	}
	return warnings
}

type project struct {
	tree
	code  *goCode
	fetch *Fetch
	helm  *manifests.Helm
	// objects are the installation, and entries list it in a config.
	entries []string
	objects []manifests.Object
	// programs has the operator first.
	programs []program
	// hasRealPods tells that the operator has been seen to need them.
	hasRealPods bool
	warnings    []string
	// passedOver tells of the installations that could not be read.
	passedOver []string
}

func (p *project) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}
