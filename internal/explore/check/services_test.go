package check_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
)

func exit(s *exploretest.Script, status int) {
	s.Add(history.Event{Process: &history.Process{Name: exploretest.Operator, State: history.Exited, Status: status}})
}

func TestAProgramWithOnceMustEndWell(t *testing.T) {
	for name, c := range map[string]struct {
		isStruck bool
		statuses []int
		want     string
	}{
		"it ends well":                   {false, []int{0}, ""},
		"it fails with no fault":         {false, []int{1}, "fails each time"},
		"it fails twice after the fault": {true, []int{1, 1, 1, 0}, ""},
		"it fails for good":              {true, []int{1, 1, 1, 1}, "fails each time"},
		"it never ends":                  {true, nil, "never ends"},
	} {
		t.Run(name, func(t *testing.T) {
			s := exploretest.New(1)
			if c.isStruck {
				s.Heal(s.Fault("fail", 0))
			}
			for i, status := range c.statuses {
				if i > 0 {
					s.Process(exploretest.Operator, history.Started)
				}
				exit(s, status)
			}
			in := s.Input()
			in.Actors[0].Once = true
			if v := check.Find(t.Context(), check.KeepsRunning{}, in, s.History()); c.want == "" {
				NewWithT(t).Expect(v).To(BeNil())
			} else {
				NewWithT(t).Expect(v).To(HaveField("Summary", ContainSubstring(c.want)))
			}
		})
	}
}

func TestALeaderMayExitOnlyOnceItsEtcdLeaseIsInDoubt(t *testing.T) {
	for since, isBug := range map[time.Duration]bool{4 * time.Second: true, 6 * time.Second: false} {
		s := exploretest.New(1)
		renewal := s.Begin(history.Call{Client: exploretest.Operator, Store: history.Etcd, Verb: history.LeaseKeepAlive})
		s.Add(history.Event{Return: &history.Return{Call: renewal, Outcome: history.OK, TTL: 10 * time.Second}})
		s.Fault("kill", 0, "m0")
		s.Pass(since)
		exit(s, 1)
		NewWithT(t).Expect(check.Find(t.Context(), check.KeepsRunning{}, s.Input(), s.History()) != nil).To(Equal(isBug), since.String())
	}
}

func TestOnlyLeasedKeysAndTheSchemaAreNoChurn(t *testing.T) {
	for name, c := range map[string]struct {
		store, key string
		isLeased   bool
		isChurn    bool
	}{
		"a leased key":  {history.Etcd, "/nodes/LEASE", true, false},
		"any other key": {history.Etcd, "/nodes/a", false, true},
		"an index":      {history.Postgres, history.PostgresSchema + "/index a", false, false},
		"a row":         {history.Postgres, "accounts/a", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			made := int64(1 << 40)
			put := func(s *exploretest.Script) history.Record {
				record := history.Record{Key: c.key, Value: history.ValueOf("x")}
				if made++; c.isLeased {
					record.Key, record.Lease = fmt.Sprintf("/nodes/%x", made), made
				}
				s.Add(history.Event{Change: &history.Change{Store: c.store, Record: record}})
				return record
			}
			base := exploretest.Learn(nil, func(s *exploretest.Script) { put(s) })
			breaks := func(kind check.Check, s *exploretest.Script) bool {
				in := s.Input()
				in.Reference = &base.Reference
				return check.Find(t.Context(), kind, in, s.History()) != nil
			}
			g, s := NewWithT(t), exploretest.New(7)
			s.Add(history.Event{Change: &history.Change{Store: c.store, Record: history.Record{Key: put(s).Key, Deleted: true}}})
			g.Expect(breaks(check.MatchesReference{}, s)).To(BeTrue(), "it must still be there in the end")
			put(s)
			g.Expect(breaks(check.MatchesReference{}, s)).To(BeFalse())
			g.Expect(breaks(check.NoExtraChurn{}, s)).To(Equal(c.isChurn))
		})
	}
}

func TestAnIDFromTheStartMayDifferOnlyIfASequenceGaveIt(t *testing.T) {
	for name, c := range map[string]struct {
		column string
		ids    []int
		holds  bool
	}{
		"another id from a sequence": {"integer DEFAULT nextval('a')", []int{2}, true},
		"another id of its own":      {"integer", []int{2}, false},
		"a second row":               {"integer DEFAULT nextval('a')", []int{1, 2}, false},
	} {
		t.Run(name, func(t *testing.T) {
			seed := func(s *exploretest.Script, ids ...int) {
				s.Row(exploretest.Operator, history.PostgresSchema+"/table a", fmt.Sprintf("columns: {id: %q}", c.column))
				s.Row(exploretest.Operator, history.PostgresSchema+"/table b", `constraints: {link: "FOREIGN KEY (a) REFERENCES a(id)"}`)
				for _, id := range ids {
					s.Row(exploretest.Operator, fmt.Sprint("a/", id), fmt.Sprint("name: x, id: ", id))
				}
				s.Row(exploretest.Operator, "b/x", fmt.Sprint("a: ", ids[0]))
			}
			base, s := exploretest.Learn(nil, func(s *exploretest.Script) { seed(s, 1) }), exploretest.New(7)
			seed(s, c.ids...)
			in := s.Input()
			in.Reference = &base.Reference
			NewWithT(t).Expect(check.Find(t.Context(), check.MatchesReference{}, in, s.History()) == nil).To(Equal(c.holds))
		})
	}
}

func TestARecordOfAttemptsAndAStartMadeAgainAreWarnings(t *testing.T) {
	const done = "state: done, attempts: 1"
	base := exploretest.Learn(nil, func(s *exploretest.Script) {
		s.Row(exploretest.Operator, "jobs/a", done)
		s.Step()
	})
	for name, c := range map[string]struct {
		atStart, inStep []string
		kind            check.Check
		warns           bool
	}{
		"one more attempt":             {[]string{"state: done, attempts: 2, last_error: x"}, nil, check.MatchesReference{}, true},
		"a count of rescues":           {[]string{done + ", meta: {'queue:rescue_count': 1}"}, nil, check.MatchesReference{}, true},
		"a count of orders":            {[]string{done + ", meta: {'queue:order_count': 1}"}, nil, check.MatchesReference{}, false},
		"and a job that has failed":    {[]string{"state: failed, attempts: 2, last_error: x"}, nil, check.MatchesReference{}, false},
		"and a job that is lost later": {[]string{"state: done, attempts: 2"}, []string{""}, check.MatchesReference{}, false},
		"a row made again at start":    {[]string{done, "", done}, nil, check.NoExtraChurn{}, true},
		"and again in a step":          {[]string{done, "", done}, []string{"", done}, check.NoExtraChurn{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := exploretest.New(7)
			for _, fields := range c.atStart {
				s.Row(exploretest.Operator, "jobs/a", fields)
			}
			s.Step()
			for _, fields := range c.inStep {
				s.Row(exploretest.Operator, "jobs/a", fields)
			}
			in := s.Input()
			in.Reference = &base.Reference
			NewWithT(t).Expect(check.Find(t.Context(), c.kind, in, s.History())).To(HaveField("Warning", c.warns))
		})
	}
}
