package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/binaries"
)

func TestPrepareDownloadsWhatTheUserHasNotNamed(t *testing.T) {
	g := NewWithT(t)
	const body = "#!/bin/sh\n"
	var requests atomic.Int32
	// The mirror has toxiproxy alone.
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch file := "toxiproxy-server-" + binaries.Native().String(); path.Base(r.URL.Path) {
		case file:
			fmt.Fprint(w, body)
		case "checksums.txt":
			fmt.Fprintf(w, "%x  %s\n", sha256.Sum256([]byte(body)), file)
		default:
			http.NotFound(w, r)
		}
	}))
	defer mirror.Close()
	cache, project := t.TempDir(), t.TempDir()
	t.Setenv("RACELAB_CACHE", cache)
	t.Setenv("RACELAB_MIRROR", mirror.URL)
	t.Setenv("KUBEBUILDER_ASSETS", "")
	file := filepath.Join(project, "racelab.yaml")
	g.Expect(os.WriteFile(file, []byte("operator: {command: [sh]}\netcd: {}\nworkloads: [{name: w, steps: [{exec: [sh]}]}]\n"), 0o600)).To(Succeed())
	args := append(strings.Fields("prepare --runtime=process -f"), file)
	t.Setenv("RACELAB_SERVERS", "source")
	key := invoke(t, append(args, "--key")...)
	g.Expect(key).To(HaveField("Status", exitPassed))

	t.Setenv("RACELAB_SERVERS", "download")
	g.Expect(invoke(t, args...)).To(And(HaveField("Status", exitUndecided), HaveField("Stdout", ""),
		HaveField("Stderr", MatchRegexp(`download etcd .*SHA256SUMS: 404`))))
	g.Expect(filepath.Glob(filepath.Join(cache, "toxiproxy-*", "toxiproxy"))).To(HaveLen(1))

	requests.Store(0)
	t.Setenv("RACELAB_ETCD_BINARY", "sh")
	g.Expect(invoke(t, args...)).To(Equal(key))
	g.Expect(requests.Load()).To(BeZero())
}

func TestPrepareGetsEachEtcdReleaseThatAConfigRuns(t *testing.T) {
	g, keys := NewWithT(t), map[string]bool{}
	for etcd, want := range map[string][]string{
		"{}":                            nil,
		"{release: 3.7}":                {"3.7.4"},
		"{members: 3}":                  {"3.5.21"},
		"{members: 3, release: 3.7}":    {"3.7.4", "3.6.18"},
		"{members: 3, release: 3.5.16}": {"3.5.16"},
	} {
		file := filepath.Join(t.TempDir(), "racelab.yaml")
		g.Expect(os.WriteFile(file, []byte("operator: {command: [sh]}\netcd: "+etcd+"\nworkloads: [{name: w, steps: [{exec: [sh]}]}]\n"), 0o600)).To(Succeed())
		c, err := config.Outline(file)
		g.Expect(err).NotTo(HaveOccurred())
		var releases []string
		for _, pin := range exploreNeeds(c).exact {
			releases = append(releases, pin.Release)
		}
		g.Expect(releases).To(Equal(want), etcd)

		key := invoke(t, "prepare", "--key", "--runtime=process", "-f", file).Stdout
		g.Expect(keys).NotTo(HaveKey(key), etcd)
		keys[key] = true
	}
}

func TestPrepareTakesTheRuntimeFromTheEnvironment(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("RACELAB_RUNTIME", "podman")
	g.Expect(invoke(t, "prepare", "--key")).To(And(HaveField("Status", exitUndecided), HaveField("Stderr", ContainSubstring("podman"))))
	g.Expect(invoke(t, "prepare", "--key", "--runtime=process")).To(HaveField("Status", exitPassed))
}
