package node_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/node"
	"github.com/racelab/racelab/internal/runtime/runner"
)

var layered = labtest.Image{
	Config: labtest.ImageConfig{Entrypoint: []string{"/bin/db"}, Cmd: []string{"serve"}, Env: []string{"A=1"}, User: "db", WorkingDir: "/srv"},
	Layers: [][]labtest.ImageFile{
		{{Name: "bin/db", Data: []byte("old")}, {Name: "bin/dropped", Data: []byte("x")}, {Name: "sbin", Link: "/bin"}},
		{{Name: "bin/db", Data: []byte("new")}, {Name: "bin/.wh.dropped"}},
	},
}

func newImages(t *testing.T) node.Images {
	return node.Images{Program: labtest.NeedRealPods(t).Node, Cache: &binaries.Cache{Dir: t.TempDir()}}
}

func expectLayered(t *testing.T, image node.Image) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(fmt.Sprint(image.Entrypoint, image.Cmd, image.Env, image.User, " ", image.Dir)).To(Equal("[/bin/db] [serve] [A=1]db /srv"))
	g.Expect(os.ReadFile(filepath.Join(image.Root, "bin/db"))).To(BeEquivalentTo("new"))
	g.Expect(filepath.Join(image.Root, "bin/dropped")).NotTo(BeAnExistingFile())
	g.Expect(os.Readlink(filepath.Join(image.Root, "sbin"))).To(Equal("/bin"))
}

func TestAnImageComesFromAnArchiveOrALayout(t *testing.T) {
	archive, layout := filepath.Join(t.TempDir(), "db.tar"), t.TempDir()
	labtest.Check(t, layered.WriteArchive(archive))
	labtest.Check(t, layered.WriteLayout(layout))
	for _, file := range []string{archive, layout} {
		expectLayered(t, labtest.Must(newImages(t).Get(t.Context(), "db:1", node.Source{File: file}))(t))
	}
	_, err := newImages(t).Get(t.Context(), "db:1", node.Source{File: t.TempDir()})
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("it is no OCI layout")))
}

func TestAnImageIsPulledWithDockersCredentialsAndUnpackedOnce(t *testing.T) {
	g, images, registry := NewWithT(t), newImages(t), layered.Registry("1", "ann", "opensesame")
	var blobs atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if strings.Contains(request.URL.Path, "/blobs/") {
			blobs.Add(1)
		}
		registry.ServeHTTP(out, request)
	}))
	defer server.Close()
	host, settings := server.Listener.Addr().String(), t.TempDir()
	t.Setenv("DOCKER_CONFIG", settings)
	logIn := func(password string) {
		auth := base64.StdEncoding.EncodeToString([]byte("ann:" + password))
		labtest.Check(t, os.WriteFile(filepath.Join(settings, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, auth), 0o600))
	}

	logIn("wrongword")
	_, err := images.Get(t.Context(), host+"/db:1", node.Source{})
	g.Expect(err).To(MatchError(And(ContainSubstring("401"), Not(ContainSubstring("wrongword")))))

	logIn("opensesame")
	expectLayered(t, labtest.Must(images.Get(t.Context(), host+"/db:1", node.Source{}))(t))
	g.Expect(blobs.Swap(0)).To(BeNumerically(">=", 3), "the configuration, and two layers")
	expectLayered(t, labtest.Must(images.Get(t.Context(), "other:2", node.Source{Reference: host + "/db:1"}))(t))
	g.Expect(blobs.Load()).To(BeEquivalentTo(1), "the configuration alone")

	_, err = images.Get(t.Context(), host+"/db:2", node.Source{})
	g.Expect(err).To(MatchError(ContainSubstring("no Docker engine has " + host + "/db:2, and its registry does not give it")))
}

func TestAnImageComesFromTheDockerEngine(t *testing.T) {
	labtest.NeedDocker(t)
	g, images := NewWithT(t), newImages(t)
	name, entry, err := runner.Pack(t.Context(), labtest.Must(binaries.OpenCache(nil))(t), runner.Spec{Binary: labtest.Tenant(t)})
	labtest.Check(t, err)
	g.Expect(runner.LocalImageID(t.Context(), name)).NotTo(BeEmpty(), "or a registry would be asked")

	image := labtest.Must(images.Get(t.Context(), name, node.Source{}))(t)

	g.Expect(binaries.Checksum(filepath.Join(image.Root, entry))).To(Equal(labtest.Must(binaries.Checksum(labtest.Tenant(t)))(t)))
	images.Program = "/absent"
	g.Expect(images.Get(t.Context(), name, node.Source{})).To(Equal(image), "it is unpacked once")
}

func TestOnlyAStaticBinaryIsAnImage(t *testing.T) {
	g, images := NewWithT(t), newImages(t)
	g.Expect(images.Get(t.Context(), "a", node.Source{Command: []string{labtest.Tenant(t), "id"}})).To(HaveField("Entrypoint", []string{"/usr/local/bin/tenant", "id"}))
	for program, complaint := range map[string]string{"/bin/sh": "needs shared libraries", "images_test.go": "is no Linux binary"} {
		_, err := images.Get(t.Context(), "a", node.Source{Command: []string{program}})
		g.Expect(err).To(MatchError(ContainSubstring(complaint)))
	}
}
