package plan

import (
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/internal/input/manifests"
)

// TestMain seeds the property tests. -rapid.seed tries other cases.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// awkward are texts that YAML could read as something else.
var awkward = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "é", "😀", "on", "No", "y", "null", "~", "0123", "0x1f", "1e3", "1_000", "12:30", ".inf", "2026-01-01", "<<", "=", "---", "...",
		" ", "\t", "\n", "\r\n", "\u0085", "\u00a0", "\u2028", "\ufeff", "\x00", "\x7f", "#", ": ", "- ", "? ", "'", `"`, `\`, "{", "]", ",", "*a", "&a", "!", "|", ">", "%", "${A}",
	}), 0, 3).Draw(t, "parts"), "")
})

func trees(depth int) *rapid.Generator[any] {
	leaves := rapid.OneOf(awkward.AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.SampledFrom([]any{nil, 0.5, 1e-7, 1e21}))
	if depth == 0 {
		return leaves
	}
	return rapid.OneOf(leaves, rapid.SliceOfN(trees(depth-1), 0, 2).AsAny(), rapid.MapOfN(awkward, trees(depth-1), 0, 2).AsAny())
}

var actions = rapid.Custom(func(t *rapid.T) Step {
	target, body := Target{APIVersion: "v1", Kind: "A", Name: "n" + awkward.Draw(t, "name")}, trees(2).Draw(t, "body")
	return rapid.SampledFrom([]Step{
		{Apply: Objects{manifests.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "A", "metadata": map[string]any{"name": "1e3"}, "data": body,
		}}}}},
		{Patch: &Patch{Target: target, Merge: &JSON{map[string]any{"spec": body}}}},
		{Patch: &Patch{Target: target, Subresource: "status", JSON: &JSON{[]any{body}}}},
		{Delete: &target},
		{Exec: &Exec{Command: Command{Words: rapid.SliceOfN(awkward, 1, 3).Draw(t, "words")}, Retry: rapid.Bool().Draw(t, "retry")}},
		{Finish: &Finish{Name: target.Name, Phase: "Failed"}},
	}).Draw(t, "action")
})

var plans = rapid.Custom(func(t *rapid.T) Plan {
	text := awkward.Draw(t, "text")
	p := Plan{Format: Format, Config: []string{text}, Workload: rapid.SampledFrom([]string{"w", "on", "1e3", "a - b"}).Draw(t, "workload"), Partial: rapid.Bool().Draw(t, "partial")}
	p.Steps = append(rapid.SliceOfN(actions, 1, 2).Draw(t, "steps"),
		Step{Together: rapid.SliceOfN(actions, 2, 2).Draw(t, "branches")},
		Step{Wait: &Wait{Until: "size(objects) > 1 &&\n  keys['a: #'] == \"b\"", Timeout: 1500 * time.Millisecond}},
		Step{Vary: &Vary{Target: Target{APIVersion: "v1", Kind: "A", Name: "no"}, Edits: 2, Seed: -1}})
	p.Faults = []Fault{
		{Pattern: "crash", Step: 1, Through: 2, Actor: text, Call: &Trigger{Store: "etcd", Verb: "put", Name: text, Statement: text, Any: true, Occurrence: 2}},
		{Pattern: "drift", Step: 2, Back: 1, Edit: text, Object: &Target{Name: text}, Patch: &JSON{[]any{trees(1).Draw(t, "patch")}}},
	}
	return p
})

// withoutPlaces is a plan as JSON, which shares no code with the way that a plan is stored.
func withoutPlaces(t *rapid.T, p Plan) string {
	data, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	return place.ReplaceAllString(string(data), "")
}

var place = regexp.MustCompile(`"Place":\{[^}]*\}`)

func TestAPlanComesBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := plans.Draw(t, "plan")
		written, err := p.Marshal(awkward.Draw(t, "comment") + "format: 9")
		if err != nil {
			t.Fatal(err)
		}
		read, err := Parse("plan.yaml", written)
		if err != nil {
			t.Fatalf("%v\n%s", err, written)
		}
		if got, want := withoutPlaces(t, read), withoutPlaces(t, p); got != want {
			t.Fatalf("got  %s\nwant %s\nfrom\n%s", got, want, written)
		}
	})
}

func TestOrdersAreEachSerialOrderOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var steps []Step
		var written [][]int
		want := 1
		for _, branches := range rapid.SliceOfN(rapid.IntRange(1, 4), 1, 2).Draw(t, "branches") {
			step := Step{}
			if branches > 1 {
				step.Together = make([]Step, branches)
			}
			steps, written, want = append(steps, step), append(written, []int{0, 1, 2, 3}[:branches]), want*[]int{0, 1, 2, 6, 24}[branches]
		}
		seen := map[string]bool{}
		for order := range Orders(steps) {
			var taken [][]int
			for i := range steps {
				taken = append(taken, Order(steps, i, order))
				if !slices.Equal(slices.Sorted(slices.Values(taken[i])), written[i]) || order == 0 && !slices.IsSorted(taken[i]) {
					t.Fatalf("order %d takes the branches of step %d as %v", order, i+1, taken[i])
				}
			}
			seen[fmt.Sprint(taken)] = true
		}
		if len(seen) != want || Orders(steps) != want {
			t.Fatalf("%d of %d orders differ, and there should be %d", len(seen), Orders(steps), want)
		}
	})
}
