package http

import (
	"context"
	"io"
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestStatesOfAnyShapeBecomeItems(t *testing.T) {
	for _, c := range []struct {
		fresh, later string
		keys         []string
	}{
		{`{"volumes":[]}`, `{"volumes":[{"id":"vol-1","name":"db-1"}]}`, []string{"volumes/#vol-1"}},
		{`{"volumes":null}`, `{"volumes":[{"VolumeId":7}]}`, []string{"volumes/#7"}},
		{`{"volumes":{}}`, `{"volumes":{"db-1":{},"kqzhwbxp":"x","42":{}}}`, []string{"volumes/#kqzhwbxp", "volumes/42", "volumes/db-1"}},
		{`{}`, `{"volumes":{"vol-1":{"size":1}}}`, []string{"volumes/#vol-1"}},
		{`{}`, `{"vol-1":{"size":1},"db-1":{"size":1}}`, []string{"items/#vol-1", "items/db-1"}},
		{`[]`, `[{"name":"db-1"},{"name":"db-1"},"zone/db-1"]`, []string{"items/db-1", "items/db-1#2", "items/zone%2Fdb-1"}},
		{`{"eu":{"volumes":[]}}`, `{"eu":{"volumes":[{"id":"vol-1"}]}}`, []string{"eu.volumes/#vol-1"}},
		{`{"nextId":1,"balance":9}`, `{"nextId":2,"balance":8}`, []string{"/balance"}},
		{`{"images":[{"id":"img-1"}]}`, `{"images":[{"id":"img-1"},{"id":"img-2"}]}`, []string{"images/#img-2", "images/img-1"}},
		{`{"mails":[]}`, `{"mails":[{"to":"a"},{"to":"a"}]}`, nil},
	} {
		g, o := NewWithT(t), newObserver("cloud", history.NewRecorder(io.Discard, history.Header{}))
		for _, state := range []string{c.fresh, c.later} {
			o.fetch = func(context.Context) ([]byte, error) { return []byte(state), nil }
			g.Expect(o.read(t.Context())).To(Succeed())
			o.said.add("/volumes/42", `{"name":"db-1","size":7,"after":"vol-10"}`)
		}
		if keys := slices.Sorted(maps.Keys(o.items)); c.keys != nil {
			g.Expect(keys).To(Equal(c.keys), c.later)
		} else {
			g.Expect(keys).To(HaveExactElements(HavePrefix("mails/#"), Equal(keys[0]+"#2")))
		}
	}
}
