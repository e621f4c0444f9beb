package manifests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestListsGiveTheirItemsWithTheirLines(t *testing.T) {
	g := NewWithT(t)
	objects, err := Parse("in.json", []byte(`{"apiVersion": "v1", "kind": "ConfigMapList", "items": [
	{"metadata": {"name": "a", "uid": "1"}, "data": {"greeting": "ok \ud83d\ude00"}},
	{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}]}`))
	g.Expect(objects, err).To(HaveExactElements(HaveField("Place.Line", 2), HaveField("Place.Line", 3)))
	g.Expect(objects[0].MarshalJSON()).To(MatchJSON(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"greeting": "ok 😀"}}`))

	g.Expect(Parse("in.yaml", []byte("kind: List\nitems:\n- {apiVersion: v1, kind: Pod}\n"))).Error().To(MatchError(HavePrefix("in.yaml:3: this Pod needs")))
	g.Expect(Parse("in.yaml", []byte("kind: List\nitems: a\n"))).Error().To(MatchError(ContainSubstring("must be a list")))
}

func TestAKustomizationHasTheSameEncodingsAndLimits(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	write := func(name, text string) {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}
	const head = "\ufeffapiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\n"
	write("kustomization.yaml", "resources: [a.yaml]\r\n")
	write("a.yaml", head+"data:\r\n  k: |\r\n    v\r\n---\r\n"+strings.Replace(head[3:], "name: a", "name: b", 1))
	g.Expect(Load(dir)).To(HaveExactElements(HaveField("Object", HaveKeyWithValue("data", HaveKeyWithValue("k", "v\n"))), HaveField("String()", "ConfigMap b")))

	large := head + "a0: &a0 " + strings.Repeat("x", 10000)
	for i := range 4 {
		large += fmt.Sprintf("\na%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	write("a.yaml", large)
	g.Expect(Load(dir)).Error().To(MatchError(ContainSubstring("limit of 32 MiB")))
}
