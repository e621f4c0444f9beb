package release_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/labtest"
)

// stored returns the files that match, of which there must be some.
func stored(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

// Between them, the configs use every released key, variable and form of a value.
func TestReleasedConfigsLoad(t *testing.T) {
	t.Parallel()
	for _, path := range stored(t, "configs/racelab*.yaml") {
		NewWithT(t).Expect(config.Load(t.Context(), path, nil)).Error().NotTo(HaveOccurred())
	}
}

// Loading proves that a key is known only if a key that is not known is refused.
func TestReleasedConfigsGuardFailsOnAnUnknownKey(t *testing.T) {
	t.Parallel()
	g, path := NewWithT(t), "testdata/configs/racelab.yaml"
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	for _, key := range []string{"maxSkipped", "fixedPorts", "controllers", "init", "patience", "subresource", "until", "retry", "selector", "reason", "always"} {
		renamed := regexp.MustCompile(`\b`+key+`:`).ReplaceAll(data, []byte(key+"Gone:"))
		g.Expect(config.Parse(t.Context(), path, renamed, &manifests.Helm{})).Error().To(MatchError(ContainSubstring(key + "Gone")))
	}
}

// An outline reads every key and renders no chart, so this needs no helm.
func TestReleasedChartKeysLoad(t *testing.T) {
	t.Parallel()
	NewWithT(t).Expect(config.Outline("testdata/configs/helm.yaml")).To(HaveField("Sources", HaveExactElements(
		HaveField("Chart.Path", BeEquivalentTo(labtest.Must(filepath.Abs("testdata/configs/chart"))(t))),
		HaveField("Chart", And(HaveField("Values", HaveLen(1)), HaveField("Set", HaveKey("crds.enabled")), HaveField("Release", "second"), HaveField("Namespace", "system"))))))
}
