package runner

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/moby/moby/client"

	"github.com/racelab/racelab/internal/runtime/binaries"
)

var notInImageName = regexp.MustCompile(`[^a-z0-9]+`)

// Pack makes the image that the docker runtime would run spec in, and returns
// its name and the binary's path inside it.
func Pack(ctx context.Context, cache *binaries.Cache, spec Spec) (image, entrypoint string, err error) {
	e, err := connect(ctx)
	if err != nil {
		return "", "", err
	}
	defer e.Close()
	image, err = e.pack(ctx, cache, spec)
	return image, pathInImage(spec), err
}

// pathInImage keeps a binary at its own path if it has files beside it, since
// it finds them from there.
func pathInImage(spec Spec) string {
	if len(spec.Beside) > 0 {
		return spec.Binary
	}
	return "/" + filepath.Base(spec.Binary)
}

// pack imports an image with no base, named after its content.
func (e *engine) pack(ctx context.Context, cache *binaries.Cache, spec Spec) (string, error) {
	sum, err := binaries.Checksum(spec.Binary)
	if err != nil {
		return "", err
	}
	name := strings.Trim(notInImageName.ReplaceAllString(strings.ToLower(filepath.Base(spec.Binary)), "-"), "-")
	image := fmt.Sprintf("racelab/%s:%s-%08x", name, sum, crc32.ChecksumIEEE([]byte(strings.Join(spec.Beside, ":"))))
	if _, err := e.ImageInspect(ctx, image); err == nil {
		return image, nil
	}
	unlock, err := cache.Lock(ctx, "image-"+name)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := e.ImageInspect(ctx, image); err == nil {
		return image, nil
	}

	fmt.Fprintf(cache.Progress, "packing %s into an image\n", name)
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(writeLayer(writer, spec)) }()
	progress, err := e.ImageImport(ctx, client.ImageImportSource{Source: reader, SourceName: "-"}, image, client.ImageImportOptions{})
	if err != nil {
		return "", fmt.Errorf("import image %s: %w", image, err)
	}
	defer progress.Close()
	said, err := io.ReadAll(progress)
	if _, inspectErr := e.ImageInspect(ctx, image); err != nil || inspectErr != nil {
		return "", fmt.Errorf("import image %s: %s: %w", image, said, errors.Join(err, inspectErr))
	}
	return image, nil
}

func writeLayer(w io.Writer, spec Spec) error {
	layer := tar.NewWriter(w)
	err := errors.Join(
		layer.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}),
		addFile(layer, spec.Binary, pathInImage(spec)))
	for _, root := range spec.Beside {
		err = errors.Join(err, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return addFile(layer, path, path)
		}))
	}
	return errors.Join(err, layer.Close())
}

// addFile stores the file's content, following a symbolic link.
func addFile(layer *tar.Writer, from, to string) error {
	info, err := os.Stat(from)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := layer.WriteHeader(&tar.Header{Name: strings.TrimPrefix(to, "/"), Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(layer, file)
	return err
}
