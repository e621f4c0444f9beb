package manifests

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

func folderOf(t *testing.T, files map[string]string) string {
	g, dir := NewWithT(t), t.TempDir()
	for name, text := range files {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755)).To(Succeed())
	}
	return dir
}

// kustomize itself is the oracle: what it asks of a server, or of a git that only notes the call.
func TestRemotesAreListedJustWhenKustomizeFetches(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		out.WriteHeader(http.StatusNotFound)
	}))
	defer server.Close()
	bin := folderOf(t, map[string]string{"git": "#!/bin/sh\necho >\"$0.ran\"\nexit 1\n"})
	t.Setenv("PATH", bin)
	const plugin = "{apiVersion: builtin, metadata: {name: a}, kind: "
	files := map[string]string{
		"local.yaml":                   `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {path: "URL"}}`,
		"github.com/a/b.yaml":          "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		"v1@a/kustomization.yaml":      "namePrefix: a",
		"nested/kustomization.yaml":    "resources: [../deep]",
		"deep/Kustomization":           `resources: ["URL"]`,
		"component/kustomization.yaml": `{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: "URL"}]}`,
		"loop/kustomization.yaml":      "resources: [..]",
		"plugin.yaml":                  plugin + `PatchTransformer, path: "URL"}`,
		"plugins/plugin.yaml":          plugin + "PatchTransformer}",
		"plugins/kustomization.yaml":   `{resources: [plugin.yaml], patches: [{target: {name: a}, patch: '[{"op": "add", "path": "/path", "value": "URL"}]'}]}`,
	}
	for kustomization, fetches := range map[string]bool{
		`resources: ["URL"]`: true, `Bases: ["URL"]`: true, `components: ["URL"]`: true, `crds: ["URL"]`: true, `configurations: ["URL"]`: true,
		`openapi: {path: "URL"}`: true, `patches: [{path: "URL"}]`: true, `patchesStrategicMerge: ["URL"]`: true, `replacements: [{path: "URL"}]`: true,
		`patchesJson6902: [{path: "URL", target: {name: a}}]`: true,
		`configMapGenerator: [{name: a, files: ["k=URL"]}]`:   true, `secretGenerator: [{name: a, env: "URL"}]`: true,
		`resources: ["github.com/a/b//c?ref=v1"]`: true, `resources: ["git@git.invalid:a/b.git"]`: true, `components: ["ssh://git.invalid/a/b"]`: true,
		`resources: [nested]`: true, `components: [component]`: true,
		`generators: ["URL"]`: true, `transformers: [plugin.yaml]`: true, `transformers: [plugins]`: true, `validators: [nested]`: true,
		`generators: ['` + plugin + `ConfigMapGenerator, envs: ["URL"]}']`:                       true,
		`transformers: ['` + plugin + `ReplacementTransformer, replacements: [{path: "URL"}]}']`: true,

		`resources: [local.yaml]`: false, `resources: [github.com/a/b.yaml]`: false, `resources: [v1@a]`: false, `resources: [loop]`: false,
		`configMapGenerator: [{name: a, literals: ["k=URL"]}]`: false, `commonAnnotations: {path: "URL"}`: false,
		`helmCharts: [{name: a, repo: "URL", valuesFile: "URL"}]`: false,
	} {
		g, project := NewWithT(t), map[string]string{}
		files["kustomization.yaml"] = kustomization
		for name, text := range files {
			project[name] = strings.ReplaceAll(text, "URL", server.URL+"/a/b.yaml")
		}
		fetched := func() bool {
			ranGit := os.Remove(filepath.Join(bin, "git.ran")) == nil
			return requests.Swap(0) > 0 || ranGit
		}
		dir := folderOf(t, project)
		remotes := RemotesOf(dir)
		g.Expect(fetched()).To(BeFalse(), kustomization)
		g.Expect(len(remotes) > 0).To(Equal(fetches), kustomization)
		_, err := Load(dir)
		g.Expect(fetched()).To(Equal(fetches), "%s: %v", kustomization, err)
		if strings.HasPrefix(kustomization, "helmCharts") {
			g.Expect(err).To(MatchError(ContainSubstring("needs the chart " + server.URL)))
		}
	}

	t.Chdir(folderOf(t, map[string]string{"github.com/a/b/kustomization.yaml": "configMapGenerator: [{name: a}]"}))
	NewWithT(t).Expect(Load("github.com/a/b")).To(HaveLen(1))
}

func TestARemoteIsNamedWithoutItsCredentials(t *testing.T) {
	remote := Remote{"https://me:word@git.invalid/a/b?ref=v1&private_token=word", "k.yaml"}
	NewWithT(t).Expect(remote.String()).To(Equal("https://git.invalid/a/b?ref=v1&private_token= (in k.yaml)"))
}

func TestAChartsSchemasAreNotFetchedOffline(t *testing.T) {
	g := NewWithT(t)
	const subchart = `{"$id": "https://sub.invalid/a/own.json", "allOf": [{"$ref": "other.json"}, {"$ref": "own.json#/a"}]}`
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	g.Expect(archive.WriteHeader(&tar.Header{Name: "sub/values.schema.json", Size: int64(len(subchart))})).To(Succeed())
	g.Expect(archive.Write([]byte(subchart))).Error().To(Succeed())
	g.Expect([]error{archive.Close(), zipped.Close()}).To(HaveEach(Succeed()))
	chart := folderOf(t, map[string]string{
		"Chart.yaml": "name: a", "charts/sub-1.0.0.tgz": packed.String(),
		"values.schema.json": `{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"$ref": "#/b"}, "b": {"$ref": "https://top.invalid/s.json#/b"}}}`,
	})
	g.Expect(remoteSchemas(chart)).To(HaveExactElements(HaveField("Address", "https://top.invalid/s.json"), HaveField("Address", "https://sub.invalid/a/other.json")))

	bin := folderOf(t, map[string]string{"helm": "#!/bin/sh\necho >\"$0.ran\"\n"})
	t.Setenv("RACELAB_HELM_BINARY", filepath.Join(bin, "helm"))
	g.Expect((&Helm{Offline: true}).Render(t.Context(), Chart{Path: LocalPath(chart)})).Error().To(MatchError(ErrOffline))
	g.Expect(filepath.Join(bin, "helm.ran")).NotTo(BeAnExistingFile())
	var said strings.Builder
	g.Expect((&Helm{Progress: &said}).Render(t.Context(), Chart{Path: LocalPath(chart)})).Error().To(Succeed())
	g.Expect(said.String()).To(HavePrefix("fetching https://top.invalid/s.json"))
}
