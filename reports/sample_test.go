package reports_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func TestMain(m *testing.M) {
	// In GitHub Actions, made-up results must not reach the real job's summary.
	if err := os.Unsetenv("GITHUB_STEP_SUMMARY"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// script writes a made-up history, one event a millisecond.
type script struct {
	out  *json.Encoder
	next int
}

func newScript(w io.Writer, id string) *script {
	s := &script{out: json.NewEncoder(w)}
	s.add(history.Event{Header: &history.Header{Format: history.Format, Scenario: id}})
	return s
}

func (s *script) add(e history.Event) int {
	e.Seq, e.At = s.next, time.Duration(s.next)*time.Millisecond
	if err := s.out.Encode(e); err != nil {
		panic(err)
	}
	s.next++
	return e.Seq
}

func (s *script) call(c history.Call, result history.Return) int {
	result.Call = s.add(history.Event{Call: &c})
	s.add(history.Event{Return: &result})
	return result.Call
}

// put returns the position of the change, which the observer sees late.
func (s *script) put(client string, r history.Record) int {
	s.call(history.Call{Client: client, Server: "m0", Store: history.Etcd, Verb: "put", Key: r.Key, Commits: true, Writes: []history.Record{r}},
		history.Return{Outcome: history.OK, Committed: true, Revision: r.Revision})
	return s.add(history.Event{Change: &history.Change{Store: history.Etcd, Record: r}})
}

func (s *script) list(client, server, prefix string, revision int64, saw ...history.Record) int {
	return s.call(history.Call{Client: client, Server: server, Store: history.Etcd, Verb: "list", Key: prefix, Prefix: true},
		history.Return{Outcome: history.OK, Revision: revision, Records: saw})
}

func (s *script) fault(text string, parts ...string) (heal func()) {
	plan := s.add(history.Event{Fault: &history.Fault{Phase: history.Planned, Kind: "partition", Text: text, Parts: parts, Permit: "Packets may be lost."}})
	s.add(history.Event{Fault: &history.Fault{Phase: history.Fired, Plan: plan}})
	return func() { s.add(history.Event{Fault: &history.Fault{Phase: history.Ended, Plan: plan}}) }
}

func record(key, value string, revision int64) history.Record {
	return history.Record{Key: key, Value: history.Value(value), Revision: revision}
}

// staleList is a race with its events' positions: a list from a member that is
// cut off misses a Service, and its address is given out again. word goes into
// every kind of text that a user controls.
type staleList struct {
	reports.Scenario
	current, stale, overtaken, freed int
}

func writeStaleList(t *testing.T, dir, word string) staleList {
	t.Helper()
	var file bytes.Buffer
	r := staleList{Scenario: scenario("allocator/stale-list/"+word, invariants.Violated, invariants.Violated)}
	s := newScript(&file, r.ID)
	s.add(history.Event{Note: &history.Note{Kind: history.Setting, Text: "a short election timeout " + word}})
	s.add(history.Event{Process: &history.Process{Name: "m0", State: history.Started, Release: "etcd " + word}})
	s.add(history.Event{Process: &history.Process{Name: "repair", State: history.Started}})
	old := record("/services/old", `{"address":1,"member":18446744073709551615}`, 2)
	s.put("setup", old)
	r.current = s.list("reader", "m0", "/services/", 2, old)
	s.add(history.Event{Note: &history.Note{Kind: history.Step, Text: "cut a member off " + word}})
	heal := s.fault("cut m2 off "+word, "m2")
	created := s.put("creator "+word, record("/services/a", fmt.Sprintf(`{"address":7,"label":%s}`, history.ValueOf(word)), 3))
	bitmap := record("/ranges/ips", `{"taken":[1,7]}`, 4)
	s.put("setup", bitmap)
	for i := range 20 {
		s.put("background", record("/noise", fmt.Sprint(i), int64(5+i)))
	}
	r.stale = s.list("repair", "m2", "/services/", 2, old)
	r.overtaken = s.list("bystander", "m0", "/ranges/", 24, bitmap)
	r.freed = s.put("repair", record("/ranges/ips", `{"taken":[1]}`, 25))
	s.put("bystander", record("/other", `1`, 26))
	heal()
	again := s.put("creator "+word, record("/services/b", `{"address":7}`, 27))
	s.add(history.Event{End: &history.End{}})

	r.History, r.Subject, r.Rerun = r.ID+"/history.jsonl", "reference operator "+word, "make chaos FOCUS="+word
	r.Violations = []invariants.Violation{{Invariant: "unique-allocation", Summary: "a and b share address 7 " + word, Evidence: []invariants.Evidence{
		{Event: created, Text: "a takes 7 " + word}, {Event: r.stale, Text: "the list lacks a"},
		{Event: r.freed, Text: "repair frees 7"}, {Event: again, Text: "b takes 7"},
	}}}
	put(t, filepath.Join(dir, r.History), file.String())
	put(t, filepath.Join(dir, r.ID, "repair.log"), "dialling postgres://lab:hunter2@db\n"+word+"\n")
	return r
}

// writeSoak writes a history of at least the given length, with a fault and a
// failed call in each thousand events.
func writeSoak(t testing.TB, dir string, events int) reports.Scenario {
	t.Helper()
	g := NewWithT(t)
	soak := scenario("soak/etcd/sound", invariants.Held, invariants.Held)
	soak.History = "history.jsonl"
	var file bytes.Buffer
	s := newScript(&file, soak.ID)
	for revision := int64(2); s.next < events; {
		heal := s.fault("cut m2 off", "m2")
		s.call(history.Call{Client: "w0", Server: "m2", Store: history.Etcd, Verb: "put", Commits: true}, history.Return{Outcome: history.Unknown, Error: "timed out"})
		heal()
		for range 199 {
			r := record(fmt.Sprint("/keys/", revision%50), fmt.Sprintf(`"value-%d-x"`, revision), revision)
			s.put(fmt.Sprint("w", revision%4), r)
			s.list("reader", "m1", r.Key, revision, r)
			revision++
		}
	}
	s.add(history.Event{End: &history.End{}})
	g.Expect(os.WriteFile(filepath.Join(dir, soak.History), file.Bytes(), 0o600)).To(Succeed())
	return soak
}

func scenario(id string, expect, verdict invariants.Verdict) reports.Scenario {
	s := reports.Scenario{ID: id, Expect: expect, Seconds: 0.5}
	judgement := invariants.Judgement{Verdict: verdict, Faults: invariants.FaultCount{Planned: 1, Fired: 1}}
	switch verdict {
	case invariants.Violated:
		judgement.Violations = []invariants.Violation{{Invariant: "unique-allocation", Summary: "two Services share an address"}}
	case invariants.Held:
	default:
		judgement.Reason = "because of " + id
	}
	s.Record(judgement, nil)
	return s
}

func resultsOf(scenarios ...reports.Scenario) reports.Results {
	return reports.Results{Seed: 7, Runtime: "process", Scenarios: scenarios}
}

func write(t testing.TB, dir string, scenarios ...reports.Scenario) {
	t.Helper()
	NewWithT(t).Expect(reports.Write(dir, resultsOf(scenarios...))).To(Succeed())
}

func put(t *testing.T, path, content string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func printed(results reports.Results) string {
	var out bytes.Buffer
	reports.Print(&out, results)
	return out.String()
}
