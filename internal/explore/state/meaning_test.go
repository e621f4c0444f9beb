package state

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/history"
)

const gadgetCRD = `
spec:
  group: example.com
  names: {kind: Gadget}
  versions:
    - {name: v0, schema: {openAPIV3Schema: {properties: {spec: {properties: {steps: {x-kubernetes-list-type: set}}}}}}}
    - name: v1
      storage: true
      schema:
        openAPIV3Schema:
          properties:
            spec:
              properties:
                steps: {type: array}
                env: {x-kubernetes-list-type: map}
                tolerations: {x-kubernetes-list-type: atomic}
                pools: {additionalProperties: {properties: {zones: {x-kubernetes-list-type: set}}}}
                users: {x-kubernetes-list-type: map, items: {properties: {quota: {pattern: "(([KMGTPE]i)|[numkMGTPE])"}}}}
            status:
              properties:
                queue: {x-kubernetes-list-type: atomic}
                members: {type: array}
`

var started = time.Date(2026, 3, 4, 10, 20, 30, 0, time.UTC)

func gadgetSchemas() Schemas {
	var crd map[string]any
	if err := yaml.Unmarshal([]byte(gadgetCRD), &crd); err != nil {
		panic(err)
	}
	schemas := Schemas{}
	schemas.Add(crd)
	return schemas
}

var resources = map[string]string{"Gadget": "gadgets.example.com", "Pod": "pods", "Role": "roles.rbac.authorization.k8s.io", "ConfigMap": "configmaps", "Secret": "secrets"}

// holding returns a run that has written objects, each given as "Kind name: fields in YAML".
func holding(objects ...string) *Run {
	run := NewRun(Setting{Namespace: "lab-1", Started: started, Schemas: gadgetSchemas(), ByMeaning: true})
	for _, object := range objects {
		run.Apply(changeOf(object))
	}
	return run
}

func changeOf(object string) history.Change {
	head, fields, _ := strings.Cut(object, ": ")
	kind, name, _ := strings.Cut(head, " ")
	value, err := yaml.YAMLToJSON([]byte("{kind: " + kind + ", " + fields + "}"))
	if err != nil {
		panic(err)
	}
	return history.Change{Store: history.Kubernetes, Record: history.Record{Key: resources[kind] + "/lab-1/" + name, Value: value}}
}

// referenceOf learns from the runs, and returns the reference as a history stores it.
func referenceOf(masks Masks, runs ...*Run) Reference {
	var steps [][]*Run
	for _, run := range runs {
		steps = append(steps, []*Run{run})
	}
	var stored Reference
	if err := json.Unmarshal(history.ValueOf(NewReference([][]*Run{runs}, Learn(steps, masks))), &stored); err != nil {
		panic(err)
	}
	return stored
}

func (r Reference) tell(run *Run) string {
	var lines []string
	for _, d := range r.StateDiff(0, run.View(r.Masks)) {
		lines = append(lines, d.String())
	}
	return strings.Join(lines, "\n")
}

func TestObjectsAreComparedByWhatTheyMean(t *testing.T) {
	for _, c := range []struct{ kind, want, got, differs string }{
		{"Pod", "spec: {containers: [{name: a, args: [p, q]}]}", "spec: {containers: [{name: a, args: [q, p]}]}", `spec.containers[a].args = ["q", "p"] instead of ["p", "q"]`},
		{"Pod", "spec: {initContainers: [{name: a}, {name: b}]}", "spec: {initContainers: [{name: b}, {name: a}]}", "spec.initContainers = [b, a] instead of [a, b]"},
		{"Pod", "spec: {containers: [{name: a}, {name: b}]}", "spec: {containers: [{name: b}, {name: a}]}", ""},
		{"Pod", "metadata: {finalizers: [a, b]}", "metadata: {finalizers: [b, a]}", ""},
		{"Role", "rules: [{verbs: [a, b], resources: [c]}, {verbs: [d], resources: [e]}]", "rules: [{verbs: [d], resources: [e]}, {verbs: [b, a], resources: [c]}]", ""},
		{"Role", "rules: [{verbs: [a], resources: [c]}, {verbs: [d], resources: [e]}]", "rules: [{verbs: [d], resources: [c]}, {verbs: [a], resources: [e]}]", "has rules = "},
		{"Pod", "mounts: [{name: v, at: a, sub: a}, {name: v, at: b, sub: b}]", "mounts: [{name: v, at: a, sub: b}, {name: v, at: b, sub: a}]", "has mounts = "},
		{"Gadget", "spec: {steps: [a, b]}", "spec: {steps: [b, a]}", "spec.steps = "},
		{"Gadget", "spec: {env: [{name: A}, {name: B}]}", "spec: {env: [{name: B}, {name: A}]}", "spec.env = [B, A]"},
		{"Gadget", "spec: {tolerations: [{key: a}, {key: b}]}", "spec: {tolerations: [{key: b}, {key: a}]}", ""},
		{"Gadget", "spec: {pools: {a.b: {zones: [a, b]}}}", "spec: {pools: {a.b: {zones: [b, a]}}}", ""},
		{"Gadget", "spec: {users: [{id: a}, {id: b}]}", "spec: {users: [{id: b}, {id: a}]}", ""},
		{"Gadget", `spec: {config: '["a","b"]'}`, `spec: {config: '["b","a"]'}`, ""},
		{"Gadget", "status: {members: [a, b]}", "status: {members: [b, a]}", ""},
		{"Gadget", "status: {queue: [a, b]}", "status: {queue: [b, a]}", "status.queue = "},

		{"Gadget", "spec: {ingress: []}", "spec: {ingress: [{}]}", "spec.ingress[] = {} instead of nothing"},
		{"Gadget", "spec: {from: [{podSelector: {}}]}", "spec: {from: [{namespaceSelector: {}}]}", "spec.from[].namespaceSelector = {}"},
		{"Gadget", "spec: {ingress: [], nodeSelector: {}}, status: {}", "spec: {}", ""},

		{"Pod", "limits: {cpu: 2, memory: 1Gi, a: 2G, b: '0.5'}", "limits: {cpu: 2000m, memory: '1073741824', a: 2e9, b: 500m}", ""},
		{"Pod", "limits: {memory: 1Gi}", "limits: {memory: 1G}", `limits.memory = "1G" instead of "1Gi"`},
		{"Gadget", "spec: {users: [{quota: 1k}], size: 1024Mi}", "spec: {users: [{quota: 1000}], size: 1Gi}", ""},
		{"Gadget", "spec: {version: '1.10'}", "spec: {version: '1.1'}", "spec.version = "},
		{"Gadget", "spec: {timeout: 1000m}", "spec: {timeout: '1'}", "spec.timeout = "},
		{"Pod", "limits: {cpu: '1e999999999'}", "limits: {cpu: '1e999999998'}", "limits.cpu = "},

		{"Gadget", "status: {at: '2026-03-04T10:20:31Z'}", "status: {at: '2026-03-04 19:25:00+09'}", ""},
		{"Gadget", "status: {at: '2026-03-04T10:20:31Z'}", "status: {at: '0001-01-01T00:00:00Z'}", `status.at = "0001-01-01T00:00:00Z" instead of "<time>"`},
		{"Gadget", "spec: {until: '2030-01-01T00:00:00Z'}", "spec: {until: '2040-01-01T00:00:00Z'}", "spec.until = "},
		{"Gadget", "status: {ends: '2026-06-02T10:20:33Z'}", "status: {ends: '2026-06-02T10:31:07Z'}", ""},
		{"Gadget", "status: {ends: '2026-06-02T10:20:33Z'}", "status: {ends: '1970-01-01T00:00:00Z'}", `"<earlier time>" instead of "<later time>"`},
	} {
		g, want := NewWithT(t), holding(c.kind+" a: "+c.want)
		found := referenceOf(NewMasks(nil), want, want).tell(holding(c.kind + " a: " + c.got))
		g.Expect(found).To(ContainSubstring(c.differs), c.got)
		g.Expect(found == "").To(Equal(c.differs == ""), "%s: %s", c.got, found)
	}
}

func TestAStoredReferenceIsComparedAsItWasMade(t *testing.T) {
	want := holding("Pod a: args: [a, b], rules: [], at: '2030-01-01T00:00:00Z'")
	got := holding("Pod a: args: [b, a], rules: [{}], at: '2040-01-01T00:00:00Z'")
	g := NewWithT(t)
	g.Expect(referenceOf(Masks{ByGroup: true}, want, want).tell(got)).To(BeEmpty())
	g.Expect(strings.Split(referenceOf(NewMasks(nil), want, want).tell(got), "\n")).To(HaveLen(3))
}

func TestASchemaHasOnlyTheExceptions(t *testing.T) {
	NewWithT(t).Expect(gadgetSchemas()).To(Equal(Schemas{"Gadget.example.com": {
		Sets: []string{"spec.pools.*.zones", "spec.users"}, Sequences: []string{"status.queue"}, Quantities: []string{"spec.users.quota"},
	}}))
}

func TestAnOrderThatVariesWithoutAFaultIsNotCompared(t *testing.T) {
	words := []string{"a", "b", "c", "d"}
	pod := func(args []string) *Run {
		return holding("Pod a: command: [p, q], args: [" + strings.Join(args, ",") + "]")
	}
	steady, unsteady := referenceOf(NewMasks(nil), pod(words), pod(words)), referenceOf(NewMasks(nil), pod(words), pod([]string{"b", "a", "c", "d"}))
	rapid.Check(t, func(t *rapid.T) {
		g, args := NewWithT(t), rapid.Permutation(words).Draw(t, "args")
		g.Expect(steady.tell(pod(args)) == "").To(Equal(slices.Equal(args, words)))
		g.Expect(unsteady.tell(pod(args))).To(BeEmpty())
		g.Expect(unsteady.tell(pod(args[1:]))).To(HavePrefix("Pod a has args[] = "))
	})
	NewWithT(t).Expect(unsteady.tell(holding("Pod a: command: [q, p], args: [a, b, c, d]"))).To(HavePrefix("Pod a has command = "))
}

func TestItemsKeepTheirFieldsTogetherInAnyOrder(t *testing.T) {
	ids := []int{0, 1, 2}
	role := func(salt int, order, verbs []int) *Run {
		var rules []string
		for _, i := range order {
			rules = append(rules, fmt.Sprintf("{id: %d, resource: r%d, verbs: [get, v%d], note: n%d}", salt*(i+1)%1009, i, verbs[i], salt))
		}
		return holding("Role a: rules: [" + strings.Join(rules, ",") + "]")
	}
	masks := NewMasks([]Rule{{Path: "rules[*].note"}})
	reference := referenceOf(masks, role(500, ids, ids), role(901, ids, ids))
	rapid.Check(t, func(t *rapid.T) {
		order, verbs := rapid.Permutation(ids).Draw(t, "order"), rapid.Permutation(ids).Draw(t, "verbs")
		found := reference.tell(role(rapid.IntRange(1, 1000).Draw(t, "salt"), order, verbs))
		NewWithT(t).Expect(found == "").To(Equal(slices.Equal(verbs, ids)), found)
	})
}

func TestEqualQuantitiesHaveOneSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, n := NewWithT(t), rapid.Int64Range(0, 1<<20).Draw(t, "n")
		spell := func(format string, n int64) string { return canonicalQuantity(fmt.Sprintf(format, n), true) }
		g.Expect([]string{spell("%dKi", n<<10), spell("%d", n<<20), spell("%d000m", n<<20)}).To(HaveEach(spell("%dMi", n)))
		g.Expect(spell("%d", n<<20+1)).NotTo(Or(BeEmpty(), Equal(spell("%dMi", n))))
	})
}

func TestALeaderLockIsNoState(t *testing.T) {
	annotated := func(holder, rest string) string {
		return fmt.Sprintf(`ConfigMap x: metadata: {annotations: {a.example/b: '{"holderIdentity":%q,"leaderTransitions":1}'}}%s`, holder, rest)
	}
	g, masks := NewWithT(t), NewMasks(nil)
	lock := holding("ConfigMap x: data: {}", annotated("one", ""))
	g.Expect(lock.View(masks)).To(And(HaveField("Items", BeEmpty()), HaveField("Churn", BeEmpty())))
	g.Expect(lock.Touches(changeOf(annotated("two", "")), nil)).To(BeEmpty())
	g.Expect(lock.View(Masks{ByGroup: true}).Items).To(HaveLen(1), "a stored history is judged as it was")

	withData := holding(annotated("one", ", data: {job: a}"))
	g.Expect(withData.Touches(changeOf(annotated("two", ", data: {job: a}")), nil)).To(BeEmpty())
	g.Expect(withData.Touches(changeOf(annotated("two", ", data: {job: b}")), nil)).To(Equal("data.job of ConfigMap x"))
	g.Expect(withData.View(masks).Items).To(HaveLen(1))
}
