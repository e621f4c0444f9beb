package history_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
)

func stored(store, key, value string) history.Event {
	return history.Event{Change: &history.Change{Store: store, Record: history.Record{Key: with(key), Value: history.Value(with(value))}}}
}

func secretOf(value string) history.Event {
	return stored(history.Kubernetes, "secrets/ns/db", fmt.Sprintf(`{"data":{"a":%s}}`, history.ValueOf([]byte(value))))
}

func TestCopiesAreRedactedAlikeInAnyOrder(t *testing.T) {
	events := []history.Event{
		secretOf(secret),
		stored(history.Kubernetes, "configmaps/ns/a", `{"data":{"conf":"mode strict\nrequirepass §","§":"x"}}`),
		stored(history.Kubernetes, "pods/ns/a", `{"env":[{"name":"A","value":"§"},{"name":"PASSWORD","value":"§"}]}`),
		stored(history.Postgres, "licences/§", `{"code":"§"}`),
		stored(history.Etcd, "/a", `"https://example.com/§"`),
		sql(`INSERT INTO licences VALUES ('§', $1)`, `["§"]`),
	}
	contents := func(h *history.History) string {
		return fmt.Sprint(h.Contents(history.Kubernetes, ""), h.Contents(history.Postgres, ""), h.Contents(history.Etcd, ""))
	}
	start := stored(history.Kubernetes, "namespaces//ns", `{}`)
	first, _ := recorded(t, append([]history.Event{start}, events...)...)
	rapid.Check(t, func(t *rapid.T) {
		h, text := recorded(t, append([]history.Event{start}, rapid.Permutation(events).Draw(t, "events")...)...)
		NewWithT(t).Expect(text).NotTo(ContainSubstring(secret))
		NewWithT(t).Expect(contents(h)).To(Equal(contents(first)))
	})
}

func TestACopyEqualsItsSecretUntilThatIsReplaced(t *testing.T) {
	g := NewWithT(t)
	h, _ := recorded(t, stored(history.Kubernetes, "configmaps/ns/a", `{"data":{"a":"§"}}`), secretOf(secret), secretOf(secret+"2"))
	g.Expect(h.Events[1].Change.Value).To(Equal(h.Events[2].Change.Value))
	g.Expect(h.Events[1].Change.Value).NotTo(Equal(h.Events[3].Change.Value))
}

func TestAHistoryOfKubernetesIsWrittenOnceAtItsEnd(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	recorder := history.NewRecorder(&file, history.Header{})
	recorder.Add(stored(history.Etcd, "/a", `"b"`))
	recorder.Add(stored(history.Kubernetes, "configmaps/ns/a", `{"data":{"a":"§"}}`))
	recorder.Add(secretOf(secret))
	g.Expect(strings.Count(file.String(), "\n")).To(Equal(2), "what a kill would leave")
	g.Expect(recorder.Finish(history.End{})).To(Succeed())
	read, err := history.Read(&file)
	g.Expect(err).NotTo(HaveOccurred())
	recorder.View(func(h *history.History) { g.Expect(h.Events[1:]).To(Equal(read.Events[1:])) })
}
