package node

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// Source says where an image comes from. With no field set, that is the Docker engine, or else its registry.
type Source struct {
	// File is an archive of `docker save`, or the folder of an OCI layout.
	File string
	// Reference names another image, which takes its place.
	Reference string
	// Command starts with the path of a static binary, which is all that the image holds.
	Command []string
	// IsLocal keeps the registry from being asked.
	IsLocal bool
}

// Image is one that is ready to run.
type Image struct {
	nodeapi.Image
	// Binary, if set, is to be mounted at the path that the entry point names.
	Binary string
}

// Images unpacks each image once for a machine, into the cache.
type Images struct {
	Cache *binaries.Cache
	// Program is the node's.
	Program string
}

const imagesEntry = "images"

func (i Images) dir() string { return filepath.Join(i.Cache.Dir, imagesEntry) }

// Get returns the named image.
func (i Images) Get(ctx context.Context, name string, source Source) (image Image, err error) {
	unlock, err := i.Cache.Lock(ctx, imagesEntry)
	if err != nil {
		return image, err
	}
	defer unlock()
	if err := os.MkdirAll(i.dir(), 0o700); err != nil {
		return image, err
	}
	if len(source.Command) > 0 {
		return i.ofBinary(source.Command)
	}
	reference := cmp.Or(source.Reference, name)
	if source.File != "" {
		if image.Image, err = i.unpack(ctx, nodeapi.ImageSource{File: source.File, Reference: reference}); err != nil {
			err = fmt.Errorf("read %s: %w", source.File, err)
		}
	} else if id := runner.LocalImageID(ctx, reference); id != "" {
		image.Image, err = i.ofEngine(ctx, id)
	} else if source.IsLocal {
		err = fmt.Errorf("no Docker engine has %s", reference)
	} else if image.Image, err = i.unpack(ctx, nodeapi.ImageSource{Reference: reference}); err != nil {
		err = fmt.Errorf("no Docker engine has %s, and its registry does not give it: %w", reference, err)
	}
	return image, err
}

func (i Images) ofBinary(command []string) (Image, error) {
	file, err := elf.Open(command[0])
	if err != nil {
		return Image{}, fmt.Errorf("%s is no Linux binary: %w", command[0], err)
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return Image{}, fmt.Errorf("%s needs shared libraries; link it statically, as with CGO_ENABLED=0", command[0])
	}
	image := Image{Binary: command[0]}
	image.Root, image.Entrypoint = filepath.Join(i.dir(), "empty"), append([]string{path.Join("/usr/local/bin", filepath.Base(command[0]))}, command[1:]...)
	return image, os.MkdirAll(filepath.Join(image.Root, "tmp"), 0o755)
}

// ofEngine keeps what it has learnt of an id, since to save an image takes as long as to unpack it.
func (i Images) ofEngine(ctx context.Context, id string) (image nodeapi.Image, err error) {
	known := filepath.Join(i.dir(), strings.ReplaceAll(id, ":", "-")+".json")
	if data, err := os.ReadFile(known); err == nil && json.Unmarshal(data, &image) == nil {
		image.Root = filepath.Join(i.dir(), filepath.Base(image.Root)) // The cache may have moved.
		if _, err := os.Stat(image.Root); err == nil {
			return image, nil
		}
	}
	archive := filepath.Join(i.dir(), "saved.tar")
	defer os.Remove(archive)
	if err := runner.SaveImage(ctx, id, archive); err != nil {
		return image, fmt.Errorf("read it from the Docker engine: %w", err)
	}
	if image, err = i.unpack(ctx, nodeapi.ImageSource{File: archive}); err != nil {
		return image, err
	}
	data, err := json.Marshal(image)
	if err != nil {
		return image, err
	}
	return image, renameio.WriteFile(known, data, 0o600)
}

func (i Images) unpack(ctx context.Context, source nodeapi.ImageSource) (image nodeapi.Image, err error) {
	source.Cache = i.dir()
	input, err := json.Marshal(source)
	if err != nil {
		return image, err
	}
	var output, complaint bytes.Buffer
	cmd := exec.Command(i.Program, nodeapi.Unpack)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &output, &complaint
	if err := child.Run(ctx, cmd); err != nil && complaint.Len() > 0 {
		return image, errors.New(strings.TrimSpace(complaint.String()))
	} else if err != nil {
		return image, err
	}
	return image, json.Unmarshal(output.Bytes(), &image)
}
