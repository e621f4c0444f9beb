package pattern_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/pattern"
)

// database has three members in step 1, and deletes some in step 2.
func database(keys, status string, deleted int) workload {
	return workload{keys: keys, steps: []string{exploretest.ApplyDemo, exploretest.ResizeDemo}, write: func(s *exploretest.Script) {
		s.Step()
		s.Put(user, "Cache demo", "status: {"+status+"}")
		for i := range 3 {
			s.Put(operator, fmt.Sprint("Pod demo-", i), `owner: Cache demo, spec: {restartPolicy: Always, volumes: [{persistentVolumeClaim: {}}]}, `+
				`status: {conditions: [{type: Ready, status: "True"}]}`)
		}
		s.Step()
		s.Put(operator, "ConfigMap settings", "")
		for i := range deleted {
			s.Delete(operator, fmt.Sprint("Pod demo-", 2-i))
		}
	}}
}

func TestMembersFailByRoleAndByMoment(t *testing.T) {
	g := NewWithT(t)
	stories := func(w workload) (all []string) {
		for _, c := range w.propose(g, "member-failure").Candidates {
			all = append(all, pattern.Story(c.Plan))
		}
		return all
	}
	const keys = "cluster: {pods: real, nodes: 3}"
	whole := stories(database(keys, "currentPrimary: demo-1", 0))
	g.Expect(whole).To(ContainElements(
		"After step 1, the primary among the pods demo-* loses its node.",
		"After step 2, a replica among the pods demo-* is cut off from the other pods for a while.",
		"In step 2, once the operator's create of configmaps settings has committed, the primary among the pods demo-* loses its volume."))
	g.Expect(whole).NotTo(ContainElement(HavePrefix("In step 1")), "no member is there yet")
	g.Expect(whole).NotTo(ContainElement(ContainSubstring("off from the API server")), "no pod calls it")

	g.Expect(stories(database("cluster: {pods: real}", "", 0))).To(HaveEach(And(ContainSubstring("a replica"), Not(ContainSubstring("node")))))
	shrinking := slices.DeleteFunc(stories(database(keys, "leader: demo-0", 1)), func(story string) bool { return story[:12] == "After step 1" })
	g.Expect(shrinking).To(HaveEach(Not(ContainSubstring("volume"))), "two members cannot bear that")
	g.Expect(stories(database("", "leader: demo-0", 0))).To(BeEmpty())
}
