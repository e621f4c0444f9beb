package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing/fstest"

	"github.com/racelab/racelab/internal/runtime/binaries"
)

// firstFindingCold returns the seconds from an empty racelab cache to the first
// finding of the example's crash bug. The servers come from a mirror on loopback,
// so a real network adds its own time.
func (s *session) firstFindingCold(ctx context.Context) (float64, error) {
	files, err := s.publish(ctx)
	if err != nil {
		return 0, err
	}
	mirror := httptest.NewServer(http.FileServerFS(files))
	defer mirror.Close()
	return s.explore(ctx, "FirstFinding/^crash", "s/finding", "first_finding_cold_seconds",
		"RACELAB_SERVERS=download", "RACELAB_MIRROR="+mirror.URL, "RACELAB_CACHE="+filepath.Join(s.scratch, "empty-cache"))
}

// publish lays out this machine's servers as their publishers do.
func (s *session) publish(ctx context.Context) (fstest.MapFS, error) {
	files, platform, size := fstest.MapFS{}, binaries.Native(), 0
	for _, name := range []string{"etcd", "toxiproxy", "kube-apiserver", "kube-controller-manager"} {
		pin, pinErr := binaries.Find(name, "")
		built, buildErr := stock(ctx, name)
		data, err := os.ReadFile(built)
		if err := errors.Join(pinErr, buildErr, err); err != nil {
			return nil, err
		}
		file, sums := path.Join("dl.k8s.io/release", "v"+pin.Release, "bin", platform.OS, platform.Arch, name), name+".sha256"
		switch name {
		case "toxiproxy":
			file, sums = fmt.Sprintf("github.com/Shopify/toxiproxy/releases/download/v%s/toxiproxy-server-%s", pin.Release, platform), "checksums.txt"
		case "etcd":
			folder := fmt.Sprintf("etcd-v%s-%s", pin.Release, platform)
			file, sums = fmt.Sprintf("github.com/etcd-io/etcd/releases/download/v%s/%s.tar.gz", pin.Release, folder), "SHA256SUMS"
			if data, err = pack(folder+"/etcd", data); err != nil {
				return nil, err
			}
		}
		files[file], size = &fstest.MapFile{Data: data}, size+len(data)
		files[path.Join(path.Dir(file), sums)] = &fstest.MapFile{Data: fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(data), path.Base(file))}
	}
	s.note("mirror_megabytes", float64(size)/1e6)
	return files, nil
}

func pack(name string, data []byte) ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	tarred := tar.NewWriter(compressed)
	err := errors.Join(tarred.AddFS(fstest.MapFS{name: {Data: data}}), tarred.Close(), compressed.Close())
	return archive.Bytes(), err
}
