package binaries

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
)

// The publishers' layout is spelt out here, apart from the code under test.
const (
	etcdFolder      = "/github.com/etcd-io/etcd/releases/download/v" + EtcdRelease + "/"
	toxiproxyFolder = "/github.com/Shopify/toxiproxy/releases/download/v2.11.0/"
	kubeFolder      = "/dl.k8s.io/release/v" + KubernetesRelease + "/bin/linux/amd64/"
	apiServerFile   = kubeFolder + "kube-apiserver"
)

var linux, mac = Platform{"linux", "amd64"}, Platform{"darwin", "arm64"}

// mirror serves files on loopback to an empty cache.
type mirror struct {
	Gomega
	t      *testing.T
	server *httptest.Server
	cache  *Cache
	said   bytes.Buffer
	files  map[string][]byte
	// faults answer for a path. They are given which request for it this is, from 1.
	faults map[string]func(w http.ResponseWriter, r *http.Request, try int)

	mu       sync.Mutex
	requests []string
}

// newMirror has every server for Linux, each of which is its own name many times.
func newMirror(t *testing.T, servers string) *mirror {
	m := &mirror{Gomega: NewWithT(t), t: t, files: map[string][]byte{}, faults: map[string]func(http.ResponseWriter, *http.Request, int){}}
	m.server = httptest.NewServer(m)
	t.Cleanup(m.server.Close)
	t.Setenv("RACELAB_CACHE", t.TempDir())
	t.Setenv("RACELAB_MIRROR", m.server.URL)
	m.open(servers)
	m.publishEtcd(linux, content("etcd"))
	m.publish(toxiproxyFolder+"toxiproxy-server-linux-amd64", "checksums.txt", content("toxiproxy"))
	for _, name := range []string{"kube-apiserver", "kube-controller-manager"} {
		m.files[kubeFolder+name] = content(name)
		m.files[kubeFolder+name+".sha256"] = fmt.Appendf(nil, "%x", sha256.Sum256(content(name)))
	}
	return m
}

func content(name string) []byte { return bytes.Repeat([]byte(name+"\n"), 10_000) }

func (m *mirror) open(servers string) {
	m.t.Setenv("RACELAB_SERVERS", servers)
	var err error
	m.cache, err = OpenCache(&m.said)
	m.Expect(err).NotTo(HaveOccurred())
	m.cache.origin.patience.pause = time.Millisecond
}

// publish adds a file, and the list of sums beside it, in which it is not the first.
func (m *mirror) publish(file, sums string, body []byte) {
	folder, name := path.Split(file)
	m.files[file] = body
	m.files[folder+sums] = fmt.Appendf(nil, "%x  %s.sbom\n%x  %[2]s\n", sha256.Sum256(nil), name, sha256.Sum256(body))
}

func (m *mirror) publishEtcd(platform Platform, binary []byte) {
	name := "etcd-v" + EtcdRelease + "-" + platform.OS + "-" + platform.Arch
	members := fstest.MapFS{name + "/README.md": {Data: []byte("read me")}, name + "/etcd": {Data: binary}, name + "/etcdctl": {Data: []byte("client")}}
	var archive bytes.Buffer
	if platform.OS == "darwin" {
		zipped := zip.NewWriter(&archive)
		m.Expect(errors.Join(zipped.AddFS(members), zipped.Close())).To(Succeed())
		m.publish(etcdFolder+name+".zip", "SHA256SUMS", archive.Bytes())
		return
	}
	compressed, err := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	tarred := tar.NewWriter(compressed)
	m.Expect(errors.Join(err, tarred.AddFS(members), tarred.Close(), compressed.Close())).To(Succeed())
	m.publish(etcdFolder+name+".tar.gz", "SHA256SUMS", archive.Bytes())
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	m.requests = append(m.requests, r.URL.Path)
	m.mu.Unlock()
	if fault := m.faults[r.URL.Path]; fault != nil {
		fault(w, r, m.count(r.URL.Path))
		return
	}
	m.serve(w, r)
}

func (m *mirror) serve(w http.ResponseWriter, r *http.Request) {
	body, ok := m.files[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

// serveHalf promises the whole file, and sends its first half.
func (m *mirror) serveHalf(w http.ResponseWriter, r *http.Request) {
	body := m.files[r.URL.Path]
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body[:len(body)/2])
	_ = http.NewResponseController(w).Flush()
}

// count returns the number of requests for paths that end in suffix.
func (m *mirror) count(suffix string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(m.requests), func(path string) bool { return !strings.HasSuffix(path, suffix) }))
}

func (m *mirror) pins(names ...string) []Pin {
	pins := make([]Pin, len(names))
	for i, name := range names {
		var err error
		pins[i], err = Find(name, "")
		m.Expect(err).NotTo(HaveOccurred())
	}
	return pins
}

func (m *mirror) fill(platform Platform, names ...string) error {
	return m.cache.Fill(m.t.Context(), m.pins(names...), platform)
}

func (m *mirror) expectCached(platform Platform, name string, want []byte) {
	m.t.Helper()
	path, intact := m.cache.Path(m.pins(name)[0], platform)
	m.Expect(intact).To(BeTrue(), name)
	got, err := os.ReadFile(path)
	m.Expect(err == nil && bytes.Equal(got, want)).To(BeTrue(), "the content of %s", name)
}

// stored names the files in the cache, but for its locks.
func (m *mirror) stored() (names []string) {
	m.Expect(filepath.WalkDir(m.cache.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(entry.Name()) != ".lock" {
			names = append(names, entry.Name())
		}
		return err
	})).To(Succeed())
	return names
}

// withoutCompiler stands in for the go command, whose real builds take minutes.
// Each binary that it makes is the text that is returned.
func (m *mirror) withoutCompiler() []byte {
	tools := m.t.TempDir()
	script := "#!/bin/sh\nuntil [ \"$1\" = -o ]; do shift; done\necho built >\"$2\" && chmod +x \"$2\"\n"
	m.Expect(os.WriteFile(filepath.Join(tools, "go"), []byte(script), 0o755)).To(Succeed())
	m.t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	return []byte("built\n")
}
