package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const withRealPods = `operator: {command: [./bin/manager]}
cluster:
  pods: real
  nodes: 3
  images:
    a: {from: cluster.yaml}
    b: {from: "example.com/b:1"}
    c: {command: [./bin/manager, serve]}
workloads: [{name: one, steps: [{apply: cluster.yaml}]}]
`

func TestAnImageIsAFileAReferenceOrABinary(t *testing.T) {
	g, path := NewWithT(t), project(t)
	c, err := parse(t, path, []byte(withRealPods))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Cluster.Images["a"].File).To(Equal(filepath.Join(filepath.Dir(path), "cluster.yaml")))
	g.Expect(c.Cluster.Images["b"].File).To(BeEmpty())
	g.Expect(c.OtherCommands()).To(ConsistOf(HaveField("Words", []string{"./bin/manager", "serve"})))
	g.Expect(c.Settle.Timeout).To(Equal(2 * time.Minute))
}

func TestWhatRealPodsCannotDoIsRefusedWithItsLine(t *testing.T) {
	g, path := NewWithT(t), project(t)
	for _, c := range [][3]string{
		{"pods: real", "pods: rael", `:3: unknown kind of pods "rael"; did you mean "real"?`},
		{"cluster:\n  pods: real", "data: {write: a, read: b}\ncluster:", ":2: data is written to pods that run"},
		{"cluster:", "data: {write: a}\ncluster:", ":2: data needs a command under write, and one under read"},
		{"cluster:", `data: {write: "a ${VALUE}", read: "b ${VALUE}"}` + "\ncluster:", ":2: unknown variable ${VALUE}"},
		{"nodes: 3", "nodes: 101", "nodes must be from 1 to 100"},
		{"nodes: 3", "network: host", "remove network: host"},
		{"from: cluster.yaml", "from: db.tar", ":6: db.tar does not exist"},
		{"{from: cluster.yaml}", "{}", ":6: an image takes either from or command"},
		{"{command: [./bin/manager]}", "{image: manager}", ":1: the operator would run in Docker"},
	} {
		_, err := parse(t, path, []byte(strings.Replace(withRealPods, c[0], c[1], 1)))
		g.Expect(err).To(MatchError(ContainSubstring(c[2])))
	}
}
