package state

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
)

func (w world) item(key, fields string) {
	w.Apply(history.Change{Store: "cloud", Record: history.Record{Key: key, Value: history.Value(fields), Deleted: fields == ""}})
}

// provision makes a volume for each name, and notes its id as operators do. Ids
// are a format with a number.
func (w world) provision(format string, numbers map[string]int) {
	for name, number := range numbers {
		id := fmt.Sprintf(format, number)
		w.item("volumes/#"+id, fmt.Sprintf(`{"id":%q,"name":%q,"size":1,"version":1,"etag":"e%d"}`, id, name, number))
		w.put("Disk", name, "", fmt.Sprintf(`"volume":%q,"url":"https://cloud/volumes/%[1]s/data","replicas":1`, id))
	}
}

// inTurn is the reference of runs that all got the same ids.
func inTurn(format string) Reference {
	var runs [][]*Run
	for n := 1; n <= 2; n++ {
		w := newWorld(n)
		w.provision(format, map[string]int{"a": 1, "b": 2})
		runs = append(runs, []*Run{w.Run})
	}
	return NewReference([][]*Run{runs[0]}, Learn(runs, NewMasks(nil)))
}

func TestTheIDsThatAServiceMakesAreNoDamage(t *testing.T) {
	for _, format := range []string{"vol-%d", "%d", "v%d"} {
		reference := inTurn(format)
		rapid.Check(t, func(t *rapid.T) {
			numbers := rapid.SliceOfNDistinct(rapid.IntRange(1, 12), 2, 2, rapid.ID).Draw(t, "ids")
			w := newWorld(9)
			w.provision(format, map[string]int{"a": numbers[0], "b": numbers[1]})
			if found := damage(reference, w); found != "[]" {
				t.Fatal(found)
			}
		})
	}
}

func TestDamageInAServiceShowsThroughItsIDs(t *testing.T) {
	for want, harm := range map[string]func(world){
		"cloud volumes/a should not be there (2 instead of 1)": func(w world) { w.item("volumes/#vol-3", `{"id":"vol-3","name":"a","size":1}`) },
		"cloud volumes/b has size = 2 instead of 1":            func(w world) { w.item("volumes/#vol-2", `{"id":"vol-2","name":"b","size":2,"version":7}`) },
		`"<id of cloud volumes/b>" instead of "<id of cloud volumes/a>"`: func(w world) {
			w.put("Disk", "a", "", `"volume":"vol-2"`)
		},
		`"<id of a deleted cloud volumes/a>"`: func(w world) {
			w.item("volumes/#vol-1", "")
			w.item("volumes/#vol-3", `{"id":"vol-3","name":"a","size":1}`)
		},
	} {
		w := newWorld(9)
		w.provision("vol-%d", map[string]int{"a": 1, "b": 2})
		harm(w)
		NewWithT(t).Expect(damage(inTurn("vol-%d"), w)).To(And(ContainSubstring(want), Not(ContainSubstring("version"))))
	}
}

func TestAnIDInAReplyIsASymbolAndNoItem(t *testing.T) {
	view := func(id string) View {
		w := newWorld(1)
		w.Apply(history.Change{Store: "cloud", Record: history.Record{Key: "jobs/#" + id}})
		w.put("Disk", "a", "", `"job":"`+id+`"`)
		return w.View(NewMasks(nil))
	}
	NewWithT(t).Expect(view("job-1")).To(And(Equal(view("job-2")), HaveField("Items", HaveLen(1))))
}

func TestARenamedItemIsNoNewOne(t *testing.T) {
	view := func(names ...string) View {
		w := newWorld(1)
		for _, name := range names {
			w.item("volumes/#vol-1", `{"name":"`+name+`"}`)
		}
		return w.View(NewMasks(nil))
	}
	NewWithT(t).Expect(view("old", "new")).To(Equal(view("new")))
}

func TestTheCallsToAServiceHaveOneNameInEveryRun(t *testing.T) {
	w := newWorld(1)
	w.item("volumes/#kqzhwbxp", "{}")
	for path, want := range map[string]string{
		"/v1/volumes/kqzhwbxp/attach":                   "/v1/volumes/*/attach",
		"/jobs/job-17":                                  "/jobs/job-*",
		"/jobs/0c1f6f1e-abcd-4abc-9def-3c0de5a1b2c3":    "/jobs/*",
		"/projects/" + w.setting.Namespace + "/volumes": "/projects/<namespace>/volumes",
	} {
		NewWithT(t).Expect(w.Namer(NewMasks(nil))("cloud", path)).To(Equal(want))
	}
}

func TestConditionsSeeAService(t *testing.T) {
	g, w := NewWithT(t), newWorld(1)
	w.item("volumes/#vol-1", `{"size":3}`)
	w.item("addresses/a", "{}")
	w.item("addresses/a", "")
	w.item("/balance", "7")
	condition, err := Compile(strings.Join([]string{
		"services.cloud.volumes[0].size == 3", "size(services.cloud.addresses) == 0", "services.cloud.balance == 7", "size(keys) == 0",
	}, " && "))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(condition.Holds(w.Run)).To(BeTrue())
}
