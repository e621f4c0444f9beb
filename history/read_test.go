package history_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
)

const (
	samplePath = "testdata/format-1.jsonl"
	header     = `{"seq":0,"at":0,"header":{"format":1}}` + "\n"
)

func sample(t testing.TB) []byte {
	data, err := os.ReadFile(samplePath)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return data
}

func encode(h *history.History) string {
	var out strings.Builder
	for _, e := range h.Events {
		out.WriteString(history.ValueOf(e).String() + "\n")
	}
	return out.String()
}

func TestFormatOneStaysReadable(t *testing.T) {
	g := NewWithT(t)
	h, err := history.Load(samplePath)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(encode(h)).To(Equal(string(sample(t))), "a field of format 1 was lost or renamed")
	g.Expect(h.Header().Scenario).To(Equal("sample/all/kinds"))
	g.Expect(h.End()).To(Equal(&history.End{Error: "cut short", Skipped: "not here"}))

	ops := slices.Collect(h.Operations())
	g.Expect(ops).To(HaveLen(2))
	g.Expect(ops[0].Result.Committed).To(BeTrue())
	g.Expect(ops[0].Acknowledged()).To(BeFalse(), "its reply was lost")
	g.Expect(ops[1].Result.Outcome).To(Equal(history.Unknown), "it never returned")
	g.Expect(ops[1].String()).To(Equal("cache: watch /a at m0"))

	g.Expect(h.Contents(history.Etcd, "/")).To(Equal([]history.Record{{Key: "/b", Value: history.ValueOf("2"), Revision: 3}}))
	_, found := h.Latest(history.Etcd, "/a")
	g.Expect(found).To(BeFalse())
	g.Expect(slices.Collect(h.Changes(history.Etcd, "/a"))).To(HaveLen(2))
	g.Expect(h.Faults()).To(Equal([]history.FaultSpan{{Planned: h.Events[3], Fired: h.Events[5], Ended: h.Events[7]}}))
}

func TestCutOffFileIsReadToItsLastWholeEvent(t *testing.T) {
	whole := sample(t)
	for size := range whole {
		// An event that lacks only its newline is whole.
		want := bytes.Count(whole[:size+1], []byte("\n"))
		h, err := history.Read(bytes.NewReader(whole[:size]))
		switch {
		case want == 0 && err == nil:
			t.Fatalf("%d bytes hold no header, but were accepted", size)
		case want == 0:
		case err != nil:
			t.Fatalf("%d bytes: %v", size, err)
		case len(h.Events) != want || (h.End() != nil) != (size == len(whole)-1):
			t.Fatalf("%d bytes gave %d events and the end %v, want %d events", size, len(h.Events), h.End(), want)
		}
	}
}

func TestDamageIsRefusedWithItsPlace(t *testing.T) {
	const call = `{"seq":1,"call":{}}` + "\n"
	for text, want := range map[string]string{
		"":                                      "empty",
		"hello\n":                               "line 1: this is no racelab history",
		`{"header":{"format":2,"seed":"x"}}`:    "format 2 is newer than format 1",
		header + "{\n" + call:                   "line 2",
		header + `{"seq":2,"call":{}}`:          "line 2: event 2 stands where event 1 belongs",
		header + `{"seq":1}`:                    "holds 0",
		header + `{"seq":1,"call":{},"end":{}}`: "holds 2",
		header + `{"seq":1,"header":{}}`:        "one header",
		header + `{"seq":1,"return":{"call":7,"outcome":"ok"}}`:                                                                    "no earlier call",
		header + `{"seq":1,"shown":{"call":-1}}`:                                                                                   "no earlier call",
		header + `{"seq":1,"fault":{"phase":"fired"}}`:                                                                             "no earlier plan",
		header + `{"seq":1,"note":{"events":[1]}}`:                                                                                 "does not come before",
		header + call + `{"seq":2,"return":{"call":1,"outcome":"yes"}}`:                                                            `line 3: "yes" is no outcome`,
		header + `{"seq":1,"end":{}}` + "\n" + `{"seq":2,"call":{}}`:                                                               "follows the end",
		header + call + `{"seq":2,"return":{"call":1,"outcome":"ok"}}` + "\n" + `{"seq":3,"return":{"call":1,"outcome":"failed"}}`: "returns twice",
	} {
		_, err := history.Read(strings.NewReader(text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}

func TestLongHistoryKeepsItsOrderAndLineNumbers(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	recorder := history.NewRecorder(&file, history.Header{})
	for range 10_000 {
		recorder.Note(history.Step, strings.Repeat("x", 200))
	}
	h, err := history.Read(bytes.NewReader(file.Bytes()))
	g.Expect(err == nil && encode(h) == file.String()).To(BeTrue(), "%v", err)
	file.WriteString("damage\n")
	g.Expect(history.Read(&file)).Error().To(MatchError(HavePrefix("line 10002:")))
}

func TestLoadNamesTheFile(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "notes.txt")
	g.Expect(os.WriteFile(path, []byte("hello\n"), 0o600)).To(Succeed())
	g.Expect(history.Load(path)).Error().To(MatchError(HavePrefix(path + ": line 1")))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("x"), len(p))), nil }

func TestEndlessLineIsRefused(t *testing.T) {
	_, err := history.Read(io.MultiReader(strings.NewReader(header), endless{}))
	NewWithT(t).Expect(err).To(MatchError("line 2: an event is larger than the limit of 64 MiB"))
}

func TestEditorsMarksAreIgnored(t *testing.T) {
	g := NewWithT(t)
	h, err := history.Read(strings.NewReader("\ufeff" + strings.ReplaceAll(string(sample(t)), "\n", "\r\n\r\n")))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(encode(h)).To(Equal(string(sample(t))))
}

func TestWhatIsRecordedIsReadBack(t *testing.T) {
	stored := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.SampledFrom([][]byte{
		[]byte("{\n \"a\": [1, 1e99, \"<&>\"]\n}"), []byte(`{"cut`), []byte(`{"password":"x"}`), []byte("null"),
	}))
	record := rapid.Custom(func(t *rapid.T) history.Record {
		return history.Record{
			Key: rapid.String().Draw(t, "key"), Value: redact.BytesAsJSON(stored.Draw(t, "value")),
			Revision: rapid.Int64().Draw(t, "revision"), Deleted: rapid.Bool().Draw(t, "deleted"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		var file bytes.Buffer
		recorder := history.NewRecorder(&file, history.Header{Scenario: rapid.String().Draw(t, "scenario")})
		for _, r := range rapid.SliceOfN(record, 0, 8).Draw(t, "records") {
			call := recorder.Begin(history.Call{Verb: "put", Key: r.Key, Writes: []history.Record{r}, Input: r.Value})
			recorder.Add(history.Event{Change: &history.Change{Store: history.Etcd, Record: r}})
			recorder.Return(call, history.Return{Outcome: history.OK, Records: []history.Record{r}})
		}
		g.Expect(recorder.Finish(history.End{})).To(Succeed())
		read, err := history.Read(&file)
		g.Expect(err).NotTo(HaveOccurred())
		recorder.View(func(live *history.History) { g.Expect(encode(read)).To(Equal(encode(live))) })
	})
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Add([]byte(header + `{"seq":1,"fault":{"phase":"planned"}}` + "\n" + `{"seq":2,"fault":{"phase":"ended","plan":1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := history.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		// Every position in an accepted history can be followed.
		for op := range h.Operations() {
			if op.Result.Call != op.Began.Seq {
				t.Fatalf("call %d has the result of call %d", op.Began.Seq, op.Result.Call)
			}
		}
		for _, span := range h.Faults() {
			if span.Fired != nil && span.Fired.Fault.Plan != span.Planned.Seq {
				t.Fatalf("fault %d has the firing of another", span.Planned.Seq)
			}
		}
		for i, e := range h.Events {
			if e.Seq != i || !json.Valid(history.ValueOf(e)) {
				t.Fatalf("event %d is misplaced, or cannot be written again", i)
			}
		}
	})
}
