package pattern_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/pattern"
)

// served has a spec with an image, a count and a time, and a Secret that the operator reads or not.
func served(readsSecret bool) workload {
	return workload{
		crd: `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: caches.example.com}, spec: {group: example.com, names: {kind: Cache},
versions: [{name: v1, subresources: {scale: {specReplicasPath: .spec.size}}, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
size: {type: integer}, auth: {type: string}, image: {type: string}, ttlSeconds: {type: integer}}}}}}}]}}`,
		steps: []string{
			"{apply: {apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: word}}}",
			`{apply: {apiVersion: example.com/v1, kind: Cache, metadata: {name: demo}, spec: {size: 1, auth: token, image: "web:1"}}}`,
		},
		write: func(s *exploretest.Script) {
			s.Step()
			s.Put(user, token, "")
			s.Step()
			if s.Put(user, "Cache demo", ""); readsSecret {
				s.Call(s.About(operator, "get", token), "")
			}
			s.Put(operator, "ConfigMap demo", "owner: Cache demo, data: {a: b}")
			s.Put(operator, "Deployment demo", "owner: Cache demo, spec: {paused: false}")
			s.Put(cluster, "Pod demo-0", `owner: Deployment demo, spec: {restartPolicy: Always}, status: {conditions: [{type: Ready, status: "True"}]}`)
		},
	}
}

// requested has two commands that each wait for a write of the operator.
var requested = workload{keys: "etcd: {}", steps: []string{"exec: [./client, a]", "exec: [./client, b]"}, write: func(s *exploretest.Script) {
	for _, key := range []string{"/a", "/b"} {
		s.Step()
		command := s.Begin(history.Call{Client: user, Verb: "exec"})
		s.Key(operator, key, "1")
		s.Finish(command, "")
	}
}}

var situations = []choice{
	{"delete-order", "what the spec refers to", served(true), []string{
		"In step 3, the user deletes Secret token ahead of Cache demo, which refers to it. Ends with step 4: delete Cache demo",
	}},
	{"delete-order", "a name that nobody looks up", served(false), nil},
	{"path-independence", "an edit", resized, []string{
		`The spec of step 2 is reached by edits. Ends with step 2: patch Cache demo with {"spec":{"size":2}}`,
		`In step 3, the user undoes the edit before it. Ends with step 3: patch Cache demo with {"spec":{"size":1}}`,
	}},
	{"path-independence", "no edit", parent, nil},
	{"vary", "each edit with its undoing", varied, []string{
		`In step 3, the user edits Cache demo (set spec.size to 0). Ends with step 4: patch Cache demo with {"spec":{"size":1}}`,
		`In step 3, the user edits Cache demo (remove spec.auth). Ends with step 4: patch Cache demo with {"spec":{"auth":"token"}}`,
	}},
	{"second-instance", "by name and by namespace", served(true), []string{
		"In step 3, the user applies Cache demo under a second name too, and then deletes the first. Ends with step 4: delete Cache demo",
		"In step 3, the user applies Cache demo in a second namespace too, and then deletes the first. Ends with step 4: delete Cache demo",
	}},
	{"second-instance", "no object", stored, nil},
	{"metadata", "names and labels", served(true), []string{
		"In step 2, the user applies Cache demo with a name of 63 characters. Ends with step 2: apply Cache demo-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
		"In step 2, the user applies Cache demo with a name with a dot. Ends with step 2: apply Cache demo.v1",
		"In step 2, the user applies Cache demo with the labels and an annotation of another tool. Ends with step 2: apply Cache demo",
	}},
	{"referent", "what the spec refers to", served(true), []string{
		"In step 3, the user edits Secret token, which another object refers to. Ends with step 3: apply Secret token",
		"In step 3, the user deletes Secret token, which another object refers to, and then makes it again. Ends with step 4: apply Secret token",
		"In step 1, the user applies an object before Secret token, which it refers to. Ends with step 2: apply Secret token",
	}},
	{"referent", "a name that nobody looks up", served(false), nil},
	{"restore", "children with data", served(true), []string{
		"In step 3, Cache demo is restored from a backup, with a new UID and no status (children-first). Ends with step 3: restore Cache demo, children-first",
		"In step 3, Cache demo is restored from a backup, with a new UID and no status (children-stay). Ends with step 3: restore Cache demo, children-stay",
		"In step 3, Cache demo is restored from a backup, with a new UID and no status (owner-first). Ends with step 3: restore Cache demo, owner-first",
	}},
	{"other-writer", "a count, a rollout and pods", served(true), []string{
		`In step 3, an autoscaler scales Cache demo up. Ends with step 3: patch Cache demo with {"spec":{"replicas":2}}`,
		`In step 3, the user restarts Deployment demo, as kubectl rollout restart does. Ends with step 3: patch Deployment demo with {"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"2020-01-01T00:00:00Z"}}}}}`,
		`In step 3, an autoscaler scales Deployment demo up. Ends with step 3: patch Deployment demo with {"spec":{"replicas":2}}`,
		"Admission adds a container and a toleration to each new pod. Ends with step 3: apply Cache demo",
	}},
	{"bad-edit", "an image", served(true), []string{
		`In step 3, the user gives Cache demo an image that cannot be pulled (spec.image), and then takes that back. Ends with step 4: patch Cache demo with {"spec":{"image":"web:1"}}`,
	}},
	{"bad-edit", "no pods", unsteady, nil},
	{"namespace-deletion", "with what it refers to", served(true), []string{
		"The user applies the objects in a namespace of their own, and then deletes that. Ends with step 2: delete Namespace twin",
	}},
	{"timers", "a field in seconds", served(true), []string{
		"In step 2, the user applies Cache demo with a short time (add spec.ttlSeconds as 2), and no further event comes. Ends with step 2: apply Cache demo",
		"In step 2, the user applies Cache demo with a short time (add spec.ttlSeconds as 10), and no further event comes. Ends with step 2: apply Cache demo",
	}},
	{"timers", "no such field", unsteady, nil},
	{"overlap", "two requests", requested, []string{
		"In step 1, two requests that followed each other come together. Ends with step 1: together: exec ./client a; exec ./client b",
	}},
	{"overlap", "one request", stored, nil},
}

func TestEveryGeneratorIsReached(t *testing.T) {
	g := NewWithT(t)
	for _, generator := range pattern.All().Generators {
		g.Expect(slices.ContainsFunc(situations, func(c choice) bool { return c.pattern == generator.Name && len(c.want) > 0 })).To(BeTrue(), generator.Name)
	}
}

func TestFaultsFallOnTheStepsOfASituationThatWriteSomethingNew(t *testing.T) {
	g := NewWithT(t)
	own := resized.propose(g, "path-independence")
	undone := own.Candidates[1]
	struck := func(write func(*exploretest.Script)) (ids []string) {
		generated := exploretest.Learn(undone.Steps, func(s *exploretest.Script) {
			resized.write(s)
			s.Step()
			s.Put(user, "Cache demo", "spec: {size: 1}")
			write(s)
		})
		for _, c := range pattern.ProposeOnGenerated(picked(g, "crash", "drift"), own.Config, own.Base, generated, undone) {
			ids = append(ids, c.ID+": "+c.Faults[0].Call.String())
		}
		return ids
	}
	g.Expect(struck(func(s *exploretest.Script) { s.Delete(operator, "StatefulSet demo") })).To(ConsistOf("w/path-independence+crash/201: delete of statefulsets.apps demo"))
	g.Expect(struck(func(s *exploretest.Script) { s.Put(operator, "StatefulSet demo", "spec: {replicas: 1}") })).To(BeEmpty(), "step 2 has had those faults")
}

func TestABuiltInObjectThatNamesTheSubjectDoesNotTakeItsPlace(t *testing.T) {
	g, w := NewWithT(t), served(true)
	w.steps[0] = "{apply: {apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {for: demo}}}"
	g.Expect(w.propose(g, "metadata").Candidates).To(HaveEach(HaveField("Situation.Object.Kind", "Cache")))
}

func TestTheSubjectKeepsANameThatAManagedObjectGoesBy(t *testing.T) {
	for isManaged, plans := range map[bool]int{true: 1, false: 3} {
		g, w := NewWithT(t), served(true)
		w.steps[0] = "{apply: {apiVersion: v1, kind: Secret, metadata: {name: token, labels: {cache: demo}}}}"
		write := w.write
		w.write = func(s *exploretest.Script) {
			if write(s); isManaged {
				s.Put(operator, token, "data: {granted: eWVz}")
			}
		}
		g.Expect(w.propose(g, "metadata").Candidates).To(HaveLen(plans))
	}
}
