// Command apidiff compares the exported API of the module in the working folder
// with a stored one, and exits 1 for an incompatible change.
//
//	apidiff FILE      compare
//	apidiff -w FILE   store the API in FILE
//
// The comparison is golang.org/x/exp/apidiff's. That library's own command cannot
// store a whole module, exits 0 whatever it finds, and type-checks every
// dependency from source, where this one reads the build cache.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	write := flag.Bool("w", false, "store the API instead of comparing it")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: apidiff [-w] FILE")
	}
	act := compare
	if *write {
		act = store
	}
	current, err := load()
	if err == nil {
		err = act(flag.Arg(0), current)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// load returns the packages that another module can import.
func load() (*apidiff.Module, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		return nil, errors.New("the working folder holds no module that compiles")
	}
	module := &apidiff.Module{Path: loaded[0].Module.Path}
	for _, p := range loaded {
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			module.Packages = append(module.Packages, p.Types)
		}
	}
	return module, nil
}

// store writes a zip file with each package's export data under its import path.
func store(path string, module *apidiff.Module) error {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, p := range module.Packages {
		entry, err := archive.Create(p.Path())
		if err == nil {
			// An empty file set keeps the names of source files out.
			err = gcexportdata.Write(entry, token.NewFileSet(), p)
		}
		if err != nil {
			return fmt.Errorf("store %s: %w", p.Path(), err)
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}

func read(path string) ([]*types.Package, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var stored []*types.Package
	for _, file := range archive.File {
		entry, err := file.Open()
		if err != nil {
			return nil, err
		}
		p, err := gcexportdata.Read(entry, token.NewFileSet(), map[string]*types.Package{}, file.Name)
		if err := errors.Join(err, entry.Close()); err != nil {
			return nil, err
		}
		stored = append(stored, p)
	}
	if len(stored) == 0 {
		return nil, errors.New("it holds no package")
	}
	return stored, nil
}

func compare(path string, current *apidiff.Module) error {
	released, err := read(path)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	var breaks []string
	for _, change := range apidiff.ModuleChanges(&apidiff.Module{Path: current.Path, Packages: released}, current).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	if len(breaks) > 0 {
		slices.Sort(breaks)
		return fmt.Errorf("these changes break programs written against the release:\n  %s", strings.Join(breaks, "\n  "))
	}
	fmt.Printf("all %d released packages are compatible\n", len(released))
	return nil
}
