//go:build long

package explore_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/runtime/binaries"
)

// watcher ends a search once its progress tells of the damage.
type watcher struct {
	damage string
	found  func()
}

func (w watcher) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(w.damage)) {
		w.found()
	}
	return len(line), nil
}

// raceConfig copies one of the examples, with another subject, to where its programs are.
func raceConfig(t *testing.T, race, subject string) string {
	g, dir := NewWithT(t), t.TempDir()
	cache, err := binaries.OpenCache(t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	operators, err := filepath.Abs("../fixtures/operators")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.Mkdir(filepath.Join(dir, "bin"), 0o700)).To(Succeed())
	for _, program := range []string{race, "client"} {
		binary, err := cache.BuildLocal(t.Context(), program, operators, "./"+program, binaries.Native())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(os.Symlink(binary, filepath.Join(dir, "bin", program))).To(Succeed())
	}
	example, err := os.ReadFile("../examples/races/" + race + ".yaml")
	g.Expect(err).NotTo(HaveOccurred())
	text := string(example)
	if subject != "" {
		text = regexp.MustCompile(`--subject=[\w-]+`).ReplaceAllString(text, "--subject="+subject)
	}
	if subject == "admission" {
		text = strings.NewReplacer("crd.yaml]", "crd.yaml, ../../fixtures/operators/scale/admission.yaml]",
			"{name: demo}", "{name: demo, labels: {racelab.example/subject: admission}}").Replace(text)
	}
	config := filepath.Join(dir, "racelab.yaml")
	g.Expect(os.WriteFile(config, []byte(strings.ReplaceAll(text, "../../fixtures/operators", operators)), 0o600)).To(Succeed())
	return config
}

func TestRacesAreFoundFromAConfigAlone(t *testing.T) {
	const budget = 5 * time.Minute
	for _, race := range []struct {
		name, damage string
		sound        []string
	}{
		{"allocator", "each Service's port is marked as taken", []string{"txn-quorum"}},
		{"offload", "is held in branch", []string{"abort-retry"}},
		{"scale", "spec.datacenters", []string{"step-from-actual", "admission"}},
		{"rolling", "one unit is down at most", []string{"numbered-grant"}},
	} {
		t.Run(race.name+"/flawed", func(t *testing.T) {
			config, began := raceConfig(t, race.name, ""), time.Now()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			found := sync.OnceFunc(func() {
				t.Logf("confirmed after %s", time.Since(began).Round(time.Second))
				stop()
			})
			result, _ := explore.Run(ctx, explore.Options{Config: config, Budget: budget, Progress: io.MultiWriter(t.Output(), watcher{race.damage, found})})
			NewWithT(t).Expect(result.Findings).To(ContainElement(HaveField("String()", ContainSubstring(race.damage))), result.String())
		})
		for _, subject := range race.sound {
			t.Run(race.name+"/"+subject, func(t *testing.T) {
				result, err := explore.Run(t.Context(), explore.Options{Config: raceConfig(t, race.name, subject), Budget: budget})
				t.Log(result)
				NewWithT(t).Expect(result, err).To(explore.FindNothing())
			})
		}
	}
}

func TestRacesIncludeTheAllocatorsStaleList(t *testing.T) {
	options := explore.Options{Config: raceConfig(t, "allocator", "single-txn"), Patterns: []string{"etcd-failure"}, Progress: t.Output()}
	result, err := explore.Run(t.Context(), options)
	t.Log(result)
	NewWithT(t).Expect(result.Findings, err).To(ContainElement(HaveField("Summary", And(
		ContainSubstring("each Service's port is marked as taken"), ContainSubstring("serves repair's list of /services/ports/")))))
}
