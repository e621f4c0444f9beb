package reach

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/runtime/binaries"
)

//go:embed _writer/writer.go
var writer string

// listed is a package as go list tells it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	Module          struct {
		Path, Dir string
		Main      bool
	}
}

// Build is as [binaries.Cache.BuildMain], with counters in the packages of the program's own module.
func Build(ctx context.Context, cache *binaries.Cache, main string, platform binaries.Platform) (*Program, error) {
	packages, err := ownPackages(ctx, main, platform)
	if err != nil {
		return nil, err
	}
	top := packages[len(packages)-1]
	below, err := filepath.Rel(top.Module.Dir, top.Dir)
	if err != nil {
		return nil, err
	}
	p := &Program{Package: path.Join(top.Module.Path, filepath.ToSlash(below)), Module: top.Module.Dir}
	covered, err := p.outline(packages)
	if err != nil {
		return nil, err
	}
	if p.covdata, err = binaries.GoFor(ctx, main, binaries.Native(), "tool", "-n", "covdata"); err != nil {
		return nil, err
	}
	p.Binary, err = cache.BuildCovered(ctx, main, platform, covered, binaries.Addition{ImportPath: path.Join(p.Package, "racelabreach"), Source: writer})
	return p, err
}

// filesPackage is the import path of a main package that is named by its file.
const filesPackage = "command-line-arguments"

// ownPackages returns those of its module that a program links, with the main one last.
func ownPackages(ctx context.Context, main string, platform binaries.Platform) (own []listed, _ error) {
	_, pkg := binaries.SplitMain(main)
	text, err := binaries.GoFor(ctx, main, platform, "list", "-deps", "-json=ImportPath,Dir,GoFiles,Module", pkg)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var p listed
		if err := decoder.Decode(&p); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if p.ImportPath == filesPackage && p.Module.Path == "" { // The folder tells the module.
			module, err := binaries.GoFor(ctx, main, platform, "list", "-e", "-json=Module", ".")
			if err != nil {
				return nil, err
			}
			if err := json.Unmarshal([]byte(module), &p); err != nil {
				return nil, err
			}
		}
		if p.Module.Main {
			own = append(own, p)
		}
	}
	if len(own) == 0 {
		return nil, fmt.Errorf("%s is in no module", main)
	}
	return own, nil
}

// outline finds the program's spots, and returns the import paths of the packages.
func (p *Program) outline(packages []listed) (paths []string, _ error) {
	var o outline
	for _, pkg := range packages {
		paths = append(paths, pkg.ImportPath)
		for _, file := range pkg.GoFiles {
			if err := o.add(filepath.Join(pkg.Dir, file), path.Join(pkg.ImportPath, file)); err != nil {
				return nil, err
			}
		}
	}
	p.Functions, p.Spots = o.functions, slices.Concat(o.bodies, o.branches)
	return paths, nil
}
