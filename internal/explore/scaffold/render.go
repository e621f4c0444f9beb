package scaffold

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/input/manifests"
)

// page is a config that is being written.
type page struct{ bytes.Buffer }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// render returns the config that has these workloads.
func (p *project) render(workloads []*workload) []byte {
	var out page
	out.line("operator:")
	out.program("  ", p.programs[0])
	for _, g := range p.programs[1:] {
		out.line("programs:\n  - name: %s", g.name)
		out.program("    ", g)
	}
	if len(p.entries) > 0 {
		out.line("manifests: [%s]", strings.Join(p.entries, ", "))
	}
	if p.hasRealPods {
		out.line("cluster:\n  pods: real\n  nodes: 3")
	}
	out.line("workloads:")
	counts := map[string]int{}
	for _, w := range workloads {
		name := strings.ToLower(w.kind())
		if counts[name]++; counts[name] > 1 {
			name += "-" + strconv.Itoa(counts[name])
		}
		out.line("  - name: %q\n    steps:", name)
		p.renderSteps(&out, w)
	}
	return out.Bytes()
}

func (p *page) program(indent string, g program) {
	if g.deployment != nil {
		p.line("%sdeployment: %s", indent, quote(g.deployment.name))
	}
	if g.main == "" {
		p.words(indent, "command", g.command)
	} else {
		p.line("%sbuild: %s", indent, quote(strings.TrimSuffix("./"+path.Clean(g.main), "/.")))
	}
	p.words(indent, "args", g.args)
	if len(g.env) > 0 {
		p.line("%senv:", indent)
	}
	for _, name := range slices.Sorted(maps.Keys(g.env)) {
		p.line("%s  %s: %q", indent, quote(name), g.env[name])
	}
}

func (p *page) words(indent, key string, words []string) {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, quote(word))
	}
	if quoted != nil {
		p.line("%s%s: [%s]", indent, key, strings.Join(quoted, ", "))
	}
}

func (p *project) renderSteps(out *page, w *workload) {
	for _, s := range w.samples() {
		if s.file == "" {
			out.line("      # Made up.")
		} else if !s.isWhole {
			out.line("      # From %s.", quote(s.file))
		}
		out.line("      - apply: %s", s.source())
	}
	for _, o := range w.main.subjects {
		if p.crdOf(o) != nil {
			out.line("      - vary: {%s}", target(o))
		}
	}
	if !w.isPlain {
		p.renderEdits(out, w.main.subjects)
	}
	for _, o := range w.deletions() {
		out.line("      - delete: {%s}", target(o))
	}
	out.line("      - apply: %s", w.main.source())
}

// renderEdits scales each subject down. What a built-in one reads is changed too, since no step varies that.
func (p *project) renderEdits(out *page, subjects []manifests.Object) {
	for _, o := range subjects {
		spec, _ := o.Object["spec"].(map[string]any)
		scaled, _, _ := unstructured.NestedString(p.crdOf(o), "subresources", "scale", "specReplicasPath")
		for _, field := range slices.Compact(slices.Sorted(slices.Values([]string{"replicas", "size", strings.TrimPrefix(scaled, ".spec.")}))) {
			count, _ := spec[field].(int64)
			for fewer := count - 1; fewer >= max(1, count-2); fewer-- {
				out.line("      - patch: {%s, merge: {spec: {%s: %d}}}", target(o), field, fewer)
			}
		}
		if p.crdOf(o) != nil {
			continue
		}
		for _, in := range inputsOf(o) {
			read := madeUp(in.kind, in.name, o.GetNamespace(), nil).objects[0]
			// The value is also valid base64. A patch of a Secret's stringData could not be undone.
			out.line("      - patch: {%s, merge: {data: {EDITED: ZWRpdGVk}}}", target(read))
		}
	}
}

// deletions puts each object before those that it refers to, since an operator may
// rightly hold back the deletion of what is in use.
func (w *workload) deletions() []manifests.Object {
	left := slices.Clone(w.main.subjects)
	for _, s := range append([]*sample{w.main}, w.after...) {
		for _, o := range s.objects {
			if runsPods(o) && !holds(left, o) {
				left = append(left, o)
			}
		}
	}
	slices.Reverse(left)
	var ordered []manifests.Object
	for len(left) > 0 {
		at := max(0, slices.IndexFunc(left, func(o manifests.Object) bool {
			return !slices.ContainsFunc(left, func(user manifests.Object) bool { return refersTo(user, o) })
		}))
		ordered = append(ordered, left[at])
		left = slices.Delete(left, at, at+1)
	}
	return ordered
}

func runsPods(o manifests.Object) bool {
	return slices.Contains([]string{"Pod", "Job", "CronJob", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"}, o.GetKind())
}

func target(o manifests.Object) string {
	text := fmt.Sprintf("apiVersion: %q, kind: %q, name: %q", o.GetAPIVersion(), o.GetKind(), o.GetName())
	if o.GetNamespace() != "" {
		text += fmt.Sprintf(", namespace: %q", o.GetNamespace())
	}
	return text
}

var plainWord = regexp.MustCompile(`^(--?)?[a-zA-Z_./][\w./=-]*$`)

// quote leaves a word bare if YAML reads it the same anywhere.
func quote(word string) string {
	if plainWord.MatchString(word) && !strings.EqualFold(word, "null") {
		return word
	}
	return strconv.Quote(word)
}
