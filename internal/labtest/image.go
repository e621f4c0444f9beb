package labtest

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// Image is a container image that a test makes up.
type Image struct {
	Config ImageConfig
	Layers [][]ImageFile
}

// ImageConfig is how an image runs.
type ImageConfig struct {
	Entrypoint, Cmd, Env []string
	User, WorkingDir     string
}

// ImageFile is a symbolic link if Link is set, and a folder if Name ends in a slash. Any other can be run.
type ImageFile struct {
	Name, Link string
	Data       []byte
}

type descriptor struct {
	MediaType string `json:"mediaType"`
	Digest    string `json:"digest"`
	Size      int    `json:"size"`
}

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// packed has an image's blobs by their digests, and those of its parts.
type packed struct {
	blobs            map[string][]byte
	manifest, config descriptor
	layers           []descriptor
}

func (p *packed) add(mediaType string, data []byte) descriptor {
	d := descriptor{mediaType, fmt.Sprintf("sha256:%x", sha256.Sum256(data)), len(data)}
	p.blobs[d.Digest] = data
	return d
}

func tarOf(files []ImageFile) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Mode: 0o755, Size: int64(len(file.Data)), Linkname: file.Link}
		if file.Link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		_ = archive.WriteHeader(header) // A buffer takes all.
		_, _ = archive.Write(file.Data)
	}
	_ = archive.Close()
	return data.Bytes()
}

func (i Image) pack() packed {
	p := packed{blobs: map[string][]byte{}}
	var digests []string
	for _, files := range i.Layers {
		layer := p.add("application/vnd.oci.image.layer.v1.tar", tarOf(files))
		p.layers, digests = append(p.layers, layer), append(digests, layer.Digest)
	}
	p.config = p.add("application/vnd.oci.image.config.v1+json", fmt.Appendf(nil,
		`{"architecture": %q, "os": "linux", "config": %s, "rootfs": {"type": "layers", "diff_ids": %s}}`, runtime.GOARCH, history.ValueOf(i.Config), history.ValueOf(digests)))
	p.manifest = p.add(manifestType, fmt.Appendf(nil,
		`{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": %s}`, manifestType, history.ValueOf(p.config), history.ValueOf(p.layers)))
	return p
}

// WriteArchive writes what `docker save` would.
func (i Image) WriteArchive(file string) error {
	p := i.pack()
	var layers []string
	for _, layer := range p.layers {
		layers = append(layers, layer.Digest)
	}
	files := []ImageFile{{Name: "manifest.json", Data: fmt.Appendf(nil, `[{"Config": %q, "Layers": %s}]`, p.config.Digest, history.ValueOf(layers))}}
	for _, digest := range slices.Sorted(maps.Keys(p.blobs)) {
		files = append(files, ImageFile{Name: digest, Data: p.blobs[digest]})
	}
	return os.WriteFile(file, tarOf(files), 0o644)
}

// WriteLayout writes an OCI layout.
func (i Image) WriteLayout(dir string) error {
	p := i.pack()
	err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o755),
		os.WriteFile(filepath.Join(dir, "oci-layout"), []byte(`{"imageLayoutVersion": "1.0.0"}`), 0o644),
		os.WriteFile(filepath.Join(dir, "index.json"), fmt.Appendf(nil, `{"schemaVersion": 2, "manifests": [%s]}`, history.ValueOf(p.manifest)), 0o644))
	for digest, data := range p.blobs {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "blobs", strings.Replace(digest, ":", "/", 1)), data, 0o644))
	}
	return err
}

// Registry serves the image under one tag, to one user.
func (i Image) Registry(tag, user, password string) http.Handler {
	p := i.pack()
	return http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		name := path.Base(request.URL.Path)
		if name == tag {
			name = p.manifest.Digest
			out.Header().Set("Content-Type", manifestType)
		}
		if shownUser, shownPassword, _ := request.BasicAuth(); shownUser != user || shownPassword != password {
			out.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			out.WriteHeader(http.StatusUnauthorized)
		} else if p.blobs[name] == nil {
			out.WriteHeader(http.StatusNotFound)
		} else {
			_, _ = out.Write(p.blobs[name]) // The client tells of a failure.
		}
	})
}
