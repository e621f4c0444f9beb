package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// unpack reads no layer of an image that is in the cache. The caller keeps other runs out of the cache meanwhile.
func unpack(in io.Reader, out io.Writer) error {
	var source nodeapi.ImageSource
	if err := json.NewDecoder(in).Decode(&source); err != nil {
		return err
	}
	image, err := open(source)
	if err != nil {
		return err
	}
	id, idErr := image.ConfigName()
	file, fileErr := image.ConfigFile()
	if err := errors.Join(idErr, fileErr); err != nil {
		return err
	}
	if file.Architecture != "" && file.Architecture != platform.Architecture {
		return fmt.Errorf("it is for %s, and this machine is %s", file.Architecture, platform.Architecture)
	}
	root := filepath.Join(source.Cache, id.Hex)
	if _, err := os.Stat(root); err != nil {
		// The next run clears the work of one that was killed.
		work := filepath.Join(source.Cache, "work")
		if err := errors.Join(os.RemoveAll(work), os.MkdirAll(work, 0o755)); err != nil {
			return err
		}
		files := mutate.Extract(image)
		if err := errors.Join(extract(files, work), files.Close()); err != nil {
			return err
		}
		if err := os.Rename(work, root); err != nil {
			return err
		}
	}
	c := file.Config
	return json.NewEncoder(out).Encode(nodeapi.Image{Root: root, Entrypoint: c.Entrypoint, Cmd: c.Cmd, Env: c.Env, User: c.User, Dir: c.WorkingDir, StopSignal: c.StopSignal})
}

func open(source nodeapi.ImageSource) (v1.Image, error) {
	if source.File == "" {
		reference, err := name.ParseReference(source.Reference)
		if err != nil {
			return nil, err
		}
		// A missing image must be told quickly, so there is one attempt.
		return remote.Image(reference, remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(platform), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	}
	if info, err := os.Stat(source.File); err == nil && info.IsDir() {
		index, err := layout.ImageIndexFromPath(source.File)
		if err != nil {
			return nil, fmt.Errorf("it is no OCI layout: %w", err)
		}
		return pick(index, source.Reference)
	}
	image, err := tarball.ImageFromPath(source.File, nil)
	if tag, badTag := name.NewTag(source.Reference); err != nil && badTag == nil {
		if tagged, lacking := tarball.ImageFromPath(source.File, &tag); lacking == nil {
			return tagged, nil
		}
	}
	return image, err
}

// pick returns the one image of an index that is for this platform and, of several, has the name.
func pick(index v1.ImageIndex, reference string) (v1.Image, error) {
	listing, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	fitting := slices.DeleteFunc(slices.Clone(listing.Manifests), func(d v1.Descriptor) bool { return d.Platform != nil && !d.Platform.Satisfies(platform) })
	count := len(fitting)
	if count > 1 {
		fitting = slices.DeleteFunc(fitting, func(d v1.Descriptor) bool {
			return d.Annotations["org.opencontainers.image.ref.name"] != reference && d.Annotations["io.containerd.image.name"] != reference
		})
	}
	if len(fitting) != 1 {
		return nil, fmt.Errorf("the layout has %d images for %s, and not just one that is named %s", count, platform, reference)
	}
	if !fitting[0].MediaType.IsIndex() {
		return index.Image(fitting[0].Digest)
	}
	inner, err := index.ImageIndex(fitting[0].Digest)
	if err != nil {
		return nil, err
	}
	return pick(inner, reference)
}
