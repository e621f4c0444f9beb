package scaffold

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
)

// offlineMachine has no helm, a git that only notes that it ran, and one server, which is also the mirror.
func offlineMachine(t *testing.T) (url string, reached func() bool) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(out, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: fetched}\n")
	}))
	t.Cleanup(server.Close)
	git := filepath.Join(t.TempDir(), "git")
	NewWithT(t).Expect(os.WriteFile(git, []byte("#!/bin/sh\necho >\"$0.ran\"\nexit 1\n"), 0o755)).To(Succeed())
	for name, value := range map[string]string{
		"PATH": filepath.Dir(git), "RACELAB_CACHE": t.TempDir(), "RACELAB_HELM_BINARY": "", "RACELAB_SERVERS": "", "RACELAB_MIRROR": server.URL,
	} {
		t.Setenv(name, value)
	}
	return server.URL, func() bool {
		ranGit := os.Remove(git+".ran") == nil
		return requests.Swap(0) > 0 || ranGit
	}
}

func TestInitNamesWhatOnlyTheNetworkHas(t *testing.T) {
	g := NewWithT(t)
	url, reached := offlineMachine(t)
	path := projectOf(t, map[string]string{
		"config/default/kustomization.yaml": fmt.Sprintf("resources: [%q, ../base]", url+"/a.yaml"),
		"config/base/kustomization.yaml":    "resources: ['git@git.invalid:a/b.git']",
		"deploy/overlay/kustomization.yaml": fmt.Sprintf("patches: [{path: %q}]", url+"/patch.yaml"),
		"charts/manager/Chart.yaml":         "name: manager",
	})
	_, err := Write(t.Context(), path, nil)
	for _, lacking := range []string{url + "/a.yaml", "git@git.invalid:a/b.git", url + "/patch.yaml", "needs helm", "--fetch"} {
		g.Expect(err).To(MatchError(ContainSubstring(lacking)))
	}
	g.Expect(reached()).To(BeFalse())
}

func TestEachFetchIsAnnouncedInOneLine(t *testing.T) {
	g, path := NewWithT(t), kubebuilderProject(t)
	url, reached := offlineMachine(t)
	kustomization := filepath.Join(filepath.Dir(path), "config/default/kustomization.yaml")
	g.Expect(os.WriteFile(kustomization, fmt.Appendf(nil, "resources: [all.yaml, %q]", url+"/a.yaml"), 0o644)).To(Succeed())
	g.Expect(os.Remove(filepath.Join(filepath.Dir(path), "go.mod"))).To(Succeed()) // There is no go to build with.
	oneLine := MatchRegexp(`^fetching %s/a.yaml \(in .*/config/default/kustomization.yaml\)\n$`, url)

	var said strings.Builder
	g.Expect(Write(t.Context(), path, &Fetch{Progress: &said})).Error().To(Succeed())
	g.Expect(said.String()).To(oneLine)
	g.Expect(reached()).To(BeTrue())

	said.Reset()
	g.Expect(config.Load(t.Context(), path, &said)).To(HaveField("Manifests", ContainElement(HaveField("String()", "ConfigMap fetched"))))
	g.Expect(said.String()).To(oneLine)

	said.Reset()
	inAStep := "operator: {command: [./manager]}\nworkloads: [{name: w, steps: [{apply: [config/default]}]}]"
	g.Expect(os.WriteFile(path, []byte(inAStep), 0o644)).To(Succeed())
	g.Expect(config.Load(t.Context(), path, &said)).Error().To(Succeed())
	g.Expect(said.String()).To(oneLine)
}
