package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/manifests"
)

// workload is a sample of the project's kinds, and the others that go with it.
type workload struct {
	// before are what it needs, such as a Secret. After are what needs it, such as a Job.
	before []*sample
	main   *sample
	after  []*sample
}

func (w *workload) samples() []*sample { return slices.Concat(w.before, []*sample{w.main}, w.after) }

func (p *project) writeWorkloads() error {
	samples, err := p.readSamples()
	if err != nil {
		return err
	}
	var workloads []*workload
	for _, s := range samples {
		if s.isMain() {
			workloads = append(workloads, newWorkload(s, samples))
		}
	}
	few := p.fewOfEachKind(slices.Clone(workloads))
	for _, s := range samples {
		switch {
		case slices.ContainsFunc(workloads, func(w *workload) bool { return slices.Contains(w.samples(), s) }):
		case len(few) < len(workloads): // Among many examples, one that stands alone is rather a further example than a need of all.
			p.warn("%s was passed over: no sample of the project's kinds refers to it; add it to the workloads that need it", strings.Trim(s.source, `"`))
		default:
			p.addToAll(workloads, s)
		}
	}
	p.line("workloads:")
	var names []string
	for _, w := range few {
		kind := strings.ToLower(w.main.kind)
		name := kind
		for n := 2; slices.Contains(names, name); n++ {
			name = kind + "-" + strconv.Itoa(n)
		}
		names = append(names, name)
		p.writeWorkload(name, w)
	}
	return nil
}

// mostOfAKind bounds the workloads that a folder of many examples gives.
const mostOfAKind = 3

// fewOfEachKind prefers the samples that have a name, and of those the shortest.
func (p *project) fewOfEachKind(workloads []*workload) []*workload {
	length := map[*workload]int{}
	for _, w := range workloads {
		for _, s := range w.samples() {
			length[w] += len(history.ValueOf(s.objects))
		}
	}
	counts, isExtra := map[string]int{}, map[*workload]bool{}
	for _, w := range slices.SortedStableFunc(slices.Values(workloads), func(a, b *workload) int {
		return cmp.Or(min(len(b.main.custom), 1)-min(len(a.main.custom), 1), length[a]-length[b])
	}) {
		counts[w.main.kind]++
		isExtra[w] = counts[w.main.kind] > mostOfAKind
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if counts[kind] > mostOfAKind {
			p.warn("of the %d samples of %s, only %d short ones have a workload; add others that matter to you", counts[kind], kind, mostOfAKind)
		}
	}
	return slices.DeleteFunc(workloads, func(w *workload) bool { return isExtra[w] })
}

func newWorkload(main *sample, samples []*sample) *workload {
	w := &workload{main: main}
	taken := []*sample{main}
	var addNeeds func(user *sample)
	addNeeds = func(user *sample) {
		for _, s := range samples {
			if user.uses(s) && !slices.ContainsFunc(taken, s.overlaps) {
				taken = append(taken, s)
				addNeeds(s)
				w.before = append(w.before, s)
			}
		}
	}
	addNeeds(main)
	for _, s := range samples {
		if !s.isMain() && s.uses(main) && !slices.ContainsFunc(taken, s.overlaps) {
			taken, w.after = append(taken, s), append(w.after, s)
			addNeeds(s)
		}
	}
	return w
}

// addToAll places a sample that no name ties to a workload.
func (p *project) addToAll(workloads []*workload, s *sample) {
	added := false
	for _, w := range workloads {
		switch {
		case slices.ContainsFunc(w.samples(), s.overlaps):
			continue
		case slices.ContainsFunc(s.objects, runsPods):
			w.after = append(w.after, s)
		default:
			w.before = append(w.before, s)
		}
		added = true
	}
	if !added {
		p.warn("%s was passed over: another sample has an object of the same kind and name", s.source)
	}
}

func runsPods(o manifests.Object) bool {
	return slices.Contains([]string{"Pod", "Job", "CronJob", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"}, o.GetKind())
}

func (p *project) writeWorkload(name string, w *workload) {
	p.line("  - name: %q\n    steps:", name)
	for _, s := range w.samples() {
		p.nameWhatItLacks(s)
		p.line("      - apply: %s", s.source)
	}
	for _, o := range w.main.custom {
		if p.defines(o) {
			p.line("      - vary: {%s}", target(o))
		}
	}
	for _, o := range w.main.custom {
		spec, _ := o.Object["spec"].(map[string]any)
		for _, field := range []string{"replicas", "size"} {
			count, _ := spec[field].(int64)
			for fewer := count - 1; fewer >= max(1, count-2); fewer-- {
				p.line("      - patch: {%s, merge: {spec: {%s: %d}}}", target(o), field, fewer)
			}
		}
	}
	for _, o := range w.deletions() {
		p.line("      - delete: {%s}", target(o))
	}
	p.line("      - apply: %s", w.main.source)
}

// deletions puts each object before those that it refers to, since an operator may
// rightly hold back the deletion of what is in use.
func (w *workload) deletions() []manifests.Object {
	left := slices.Clone(w.main.custom)
	for _, s := range append([]*sample{w.main}, w.after...) {
		for _, o := range s.objects {
			if runsPods(o) && o.GetName() != "" {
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

func target(o manifests.Object) string {
	text := fmt.Sprintf("apiVersion: %q, kind: %q, name: %q", o.GetAPIVersion(), o.GetKind(), o.GetName())
	if o.GetNamespace() != "" {
		text += fmt.Sprintf(", namespace: %q", o.GetNamespace())
	}
	return text
}
