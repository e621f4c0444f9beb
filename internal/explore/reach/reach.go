// Package reach tells which parts of a Go program its runs have entered.
//
// [Build] compiles the program with -cover, and leaves its source as it is. Each run is
// given a folder in [Variable], which [Program.Read] turns into a [Set] of spots. What a
// program does in its last few milliseconds before it is killed may be missed.
package reach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/racelab/racelab/internal/runtime/child"
)

// Variable names the folder into which a program writes its counters.
const Variable = "GOCOVERDIR"

// Program is one that was built with -cover. It is safe for concurrent use.
type Program struct {
	Binary string
	// Package is the import path of its main package, and Module the folder of its module.
	Package, Module string
	// Functions are those of its module. Spots begins with their bodies, in the same order.
	Functions []Function
	Spots     []Spot

	// covdata is the tool of the Go release that built it.
	covdata string
}

// Read returns the spots that were entered by the processes which were given any of some folders.
// It leaves a file in the first. They may still be running.
func (p *Program) Read(ctx context.Context, dirs ...string) (Set, error) {
	var output bytes.Buffer
	profile := filepath.Join(dirs[0], ".profile")
	cmd := exec.Command(p.covdata, "textfmt", "-i", strings.Join(dirs, ","), "-o", profile)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := child.Run(ctx, cmd); err != nil {
		return nil, fmt.Errorf("go tool covdata: %w: %s", err, bytes.TrimSpace(output.Bytes()))
	}
	files, err := cover.ParseProfiles(profile)
	if errors.Is(err, os.ErrNotExist) { // No process got as far as to write.
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return p.entered(files), nil
}

// entered takes a spot for entered if a block has run that begins within it.
func (p *Program) entered(files []*cover.Profile) (spots Set) {
	starts := map[string][]position{}
	for _, file := range files {
		name := file.FileName
		if filepath.IsAbs(name) { // The build cache may have kept the path from another checkout.
			name = filesPackage + "/" + filepath.Base(name)
		}
		for _, block := range file.Blocks { // They are in order.
			if block.Count > 0 {
				starts[name] = append(starts[name], position{block.StartLine, block.StartCol})
			}
		}
	}
	for i, spot := range p.Spots {
		ran := starts[spot.name]
		at, _ := slices.BinarySearchFunc(ran, spot.from, position.compare)
		if at < len(ran) && ran[at].compare(spot.to) < 0 {
			spots.Put(i)
		}
	}
	return spots
}

// Changed returns, among the spots of an earlier build with these functions, the bodies of those that have changed or gone.
func (p *Program) Changed(earlier []Function) (spots Set) {
	now := map[Function]bool{}
	for _, f := range p.Functions {
		now[f] = true
	}
	for i, f := range earlier {
		if !now[f] {
			spots.Put(i)
		}
	}
	return spots
}
