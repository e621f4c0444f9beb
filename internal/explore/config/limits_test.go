package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAFileOfTooManyValuesIsRefusedByName(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	for name, text := range map[string]string{
		"big/values.yaml":        "[" + strings.Repeat("0,", 3_000_000) + "0]",
		"big/kustomization.yaml": "resources: [values.yaml]",
		"big/Chart.yaml":         "name: big",
		"small/Chart.yaml":       "name: small",
	} {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	for _, use := range []string{
		"workloads: [{name: w, steps: [{apply: big/values.yaml}]}]", "manifests: big/values.yaml", "manifests: big",
		"manifests: [{helm: big}]", "manifests: [{helm: {chart: small, values: big/values.yaml}}]",
	} {
		g.Expect(parse(t, filepath.Join(dir, "racelab.yaml"), []byte(use))).Error().To(
			MatchError(ContainSubstring("values.yaml:1: the file holds more than the limit")), use)
	}
}
