// Package judge turns a ledger of runs into a report, and names the runs that the
// report still lacks. It starts nothing and reads no clock.
//
// A state is right if a sound run without a fault reaches it. So a difference from the
// reference is at first a suspicion, about which the judge asks witnesses: the same
// steps more patiently and more often, and the other ways to take them that the fault
// allowed. If they change what the comparison says, the plan runs again, against all
// that is then known. A witness cannot touch a check that reads no reference.
package judge

import (
	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/reports"
)

// Policy says what is to be judged.
type Policy struct {
	Config   *config.Config
	Patterns pattern.Selection
	// Shard, from 1 to Shards, picks a share of the plans.
	Shard, Shards int
	// Replays, if set, are run in place of the config's workloads. Their workloads differ in name.
	Replays []plan.Plan
	// Since is what an earlier search tells of the plans. It bears only on their order.
	Since Since
}

// Report is the verdict on the runs so far.
type Report struct {
	// Entries has each plan, and each other run that has something of its own to show.
	Entries []*Entry
	// Findings has the errors first.
	Findings []Finding
	// Problems tell why the runs prove too little to pass.
	Problems []reports.Problem
	// Workloads tells how far each has come.
	Workloads []Progress
	// Left has the plans that lack a run, and the time that those would take one after the other.
	Left reports.Left
}

// Progress is that of one workload.
type Progress struct {
	Name string
	// References counts its runs without a fault. Plans is -1 until they have ended.
	References, Plans int
	// Notice is what the user should hear at once, or "".
	Notice string
}

// Judge gives the report of one ledger as that grows. It remembers only what it could
// work out again. One goroutine uses it.
type Judge struct {
	policy Policy
	ledger *ledger.Ledger
	// workloads are at the config's pace, and current at the one that suits each.
	workloads, current []*workload
	bySize             []int

	// asked has the keys of the runs that the present call has asked for in vain, and lacks those among them that no slot holds.
	lacks []*ledger.Request
	asked map[string]bool
	err   error

	// read has the keys of the records that have been looked at, and alarms the requests of
	// those among them that break a check which counts in any run.
	read   map[string]bool
	alarms []*ledger.Request
	usage  access.Usage
	// isAnyMade says that one of those records is of a run that could be made.
	isAnyMade bool
	news      news
	// stackless has the actors that print no stacks.
	stackless map[string]bool
	stepKeys  map[stepList]string
	audited   *audit
}

// New returns the judge of a ledger.
func New(policy Policy, runs *ledger.Ledger) *Judge {
	j := &Judge{policy: policy, ledger: runs, read: map[string]bool{}, stackless: map[string]bool{}, stepKeys: map[stepList]string{}}
	for _, p := range policy.Replays {
		j.workloads = append(j.workloads, j.replayOf(p))
	}
	if policy.Replays == nil {
		for _, w := range policy.Config.Workloads {
			j.workloads = append(j.workloads, j.newWorkload(plan.Plan{Workload: w.Name, Steps: w.Steps}, policy.Config.Settle))
		}
	}
	j.bySize = bySize(j.workloads)
	return j
}

// Judge returns the report, and the runs that it lacks in the order in which to make
// them. The report is final if there are none. An error is a history that cannot be read.
func (j *Judge) Judge() (Report, []*ledger.Request, error) {
	for {
		// A run that is first read half-way may bear on what has been judged before it.
		alarms := len(j.alarms)
		if r, lacks := j.judge(); len(j.alarms) == alarms || j.err != nil {
			return r, lacks, j.err
		}
	}
}

func (j *Judge) judge() (Report, []*ledger.Request) {
	j.lacks, j.asked = nil, map[string]bool{}
	var workloads []*workload
	for _, w := range j.workloads {
		workloads = append(workloads, w.atItsPace())
	}
	// Which of two equal plans runs must not depend on which workload was learnt first. So the
	// smaller has it, and a workload has no plans until all that are smaller have been learnt.
	var smaller []*workload
	var slots []*slot
	mayPropose, turn := true, ledger.Always
	for _, i := range j.bySize {
		mayPropose = mayPropose && j.workloads[i].own.best() != nil
		w := workloads[i]
		w.judge(smaller, mayPropose, turn)
		smaller, slots = append(smaller, w), append(slots, w.slots...)
		if j.policy.Replays == nil {
			turn = ledger.Meanwhile
		}
	}
	var r Report
	for _, w := range workloads {
		r.Entries, r.Workloads = append(r.Entries, w.entries...), append(r.Workloads, w.progress())
	}
	allRan := len(j.asked) == 0
	r.Findings = j.findings(&r.Entries, workloads, allRan)
	r.Problems, r.Left, j.current = j.problems(workloads), leftOf(workloads), workloads
	return r, j.inOrder(slots)
}

// need returns the record of a request. If there is none yet, the run is asked for.
func (j *Judge) need(r *ledger.Request, turn ledger.Turn) *ledger.Record {
	record := j.have(r)
	if record == nil {
		j.ask(r, turn)
	}
	return record
}

func (j *Judge) ask(r *ledger.Request, turn ledger.Turn) {
	r.Turn = max(r.Turn, turn)
	if !j.asked[r.Key] {
		j.asked[r.Key], j.lacks = true, append(j.lacks, r)
	}
}

// needAll returns the records that there are, and whether those are all.
func (j *Judge) needAll(requests []*ledger.Request, turn ledger.Turn) (records []*ledger.Record, all bool) {
	for _, r := range requests {
		if record := j.need(r, turn); record != nil {
			records = append(records, record)
		}
	}
	return records, len(records) == len(requests)
}

// have returns the record of a request, or nil, and asks for nothing.
func (j *Judge) have(r *ledger.Request) *ledger.Record {
	record := j.ledger.Get(r.Key)
	if record == nil || j.read[r.Key] || !r.Why.LeavesHistory() {
		return record
	}
	j.read[r.Key] = true
	j.isAnyMade = j.isAnyMade || record.Ended != ledger.Failed
	if len(bindingDamages(r, record.Judgement)) > 0 {
		j.alarms = append(j.alarms, r)
	}
	if !record.HasHistory() {
		return record
	}
	run, ok := j.runOf(record)
	if ok {
		j.news.add(record, run)
	}
	if ok && len(j.policy.Config.Accounts) > 0 {
		j.usage.Add(run.History, run.Setting.Namespace)
	}
	return record
}

// runOf reads a record's history. If that fails, the present call does.
func (j *Judge) runOf(record *ledger.Record) (baseline.Run, bool) {
	run, err := record.Run()
	if err != nil && j.err == nil {
		j.err = err
	}
	return run, err == nil
}

// stepList tells a slice of steps, which many plans share, from others.
type stepList struct {
	first  *plan.Step
	length int
}

func (j *Judge) keyOf(steps []plan.Step) string {
	if len(steps) == 0 {
		return ""
	}
	return remember(&j.stepKeys, stepList{&steps[0], len(steps)}, func() string { return plan.Key(steps) })
}

func (j *Judge) keyed(r ledger.Request) *ledger.Request { return r.Keyed(j.keyOf(r.Plan.Steps)) }

// remember returns what a map has for a key, which it works out if need be.
func remember[K comparable, V any](memory *map[K]V, key K, work func() V) V {
	value, known := (*memory)[key]
	if !known {
		value = work()
		if *memory == nil {
			*memory = map[K]V{}
		}
		(*memory)[key] = value
	}
	return value
}
