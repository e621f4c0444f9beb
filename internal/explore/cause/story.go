package cause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/store/model"
)

// race is what a pattern does to a program's knowledge. CALL, KIND, STORE and
// OBJECT stand for those of the fault, and NEWS for what a watch had yet to tell.
type race struct{ saw, truth, remedy string }

const (
	ensureEach = "let every pass ensure each thing by itself, whatever an earlier pass did; keep no progress in memory alone"
	retry      = "return the error, so that the pass is tried again; take nothing as done or as failed for good until the store says so"
	safeStart  = "commit each part of the start together with the record of it, or make it safe to repeat, as IF NOT EXISTS does"
	byLevel    = "work from the whole difference between the spec and what exists, and not from one event or edit"
)

// races are by pattern, or by pattern/variant. One that is not listed has only its fault's own sentence.
var races = map[string]race{
	"crash": {"a fresh start, with nothing in memory", "its CALL had committed, and the rest of that pass had not run",
		ensureEach + "; give each write a fixed name or key, so that it is safe to repeat"},
	"lost-reply": {"an error from its CALL", "that write had committed",
		"treat an error as an unknown outcome: make the write safe to repeat, by a fixed name or key, and ensure the rest on the next pass"},
	"failed-write": {"an error from its CALL", "that write had no effect, and a later try would have worked", retry},
	"failed-read":  {"an error from its CALL", "the store had not changed, and a later try would have worked", "tell \"not found\" from any other error; " + retry},
	"stale-cache": {"KIND as they had been earlier", "NEWS",
		"let the store decide: create under a fixed name, write with a resourceVersion or precondition, or read live before a step that cannot be undone"},
	"stale-cache/retried": {"an error from a write, and KIND as they had been before its CALL", "that write had no effect, and the create had committed",
		"return the error, and make the create safe to repeat: give it a fixed name, or read live first"},
	"coalesce": {"only the result of two steps", "there was a state in between, of which no event told", byLevel},
	"time-travel": {"KIND as they had been before its restart, from a cache that lagged", "they had changed since",
		"read live before a step that cannot be undone, and tie the step to the owner's UID, not its name"},
	"partition": {"errors or silence from STORE", "only the link was down, and it came back", retry},
	"outage":    {"errors for a while", "the trouble passed", retry + "; never stop retrying"},
	"latency":   {"late answers from STORE", "every call went through", "wait for the state and not for a time, and treat a timeout as an unknown outcome"},
	"failover": {"what it knew from before it led", "the other replica had acted meanwhile",
		"load state only after winning the election, and make each write conditional, since an old leader may still run"},
	"restart":        {"a fresh start, with nothing in memory", "its earlier work was in the stores", ensureEach + "; rely on no order of a list"},
	"overtake":       {"the state as it was before its CALL", "another writer came in between", "make the write conditional on what was read, or lock it, and start over on a conflict"},
	"drift":          {"", "another client had changed or deleted OBJECT", "watch each kind that it makes, and compare what exists with what should on every pass"},
	"member-failure": {"", "a member had failed", "change the members only while the rest are healthy, and replace one that cannot come back under a new identity"},
	"etcd-failure": {"errors, silence or old data from etcd", "only some members were away or behind, and the cluster lost nothing",
		"treat a timeout as an unknown outcome; list again when a watch is compacted; and write only on a condition that covers all that a serializable read told"},
	"postgres-failure": {"errors or old rows from Postgres", "a session had ended or a replica was behind, and nothing that was committed was lost",
		"connect again and repeat the whole transaction, with its locks; and read from the primary whatever decides a write"},
	"apiserver-failure": {"errors or old objects from an API server", "that server was away or behind, and the cluster lost nothing",
		"read live before a step that cannot be undone, tie the step to the owner's UID, and retry after any error"},
	"upgrade":           {"what the previous release had made", "", "bring what exists up to date, in place, as well as make what is missing"},
	"foreground-delete": {"", "the owner was being deleted, and outlasted its dependents", "make nothing for an object that has a deletionTimestamp"},
}

// remedies are by check, for damage whose remedy does not depend on the fault.
var remedies = map[string]string{
	"no-panic":             "check for what may be absent or out of range at that line, and return an error",
	"keeps-running":        "return the error and try again, and exit only for what a restart mends",
	"keeps-claims":         "delete a claim only when its owner or its member goes for good, and never to replace a pod",
	"runs-agree":           "let every pass ensure each thing by itself, whichever event or goroutine comes first",
	"keeps-generated":      "generate the value only if the stored object has none, and else keep the stored one",
	"keeps-others-changes": "patch only its own fields, or update the object that was read, with its resourceVersion",
	"path-independent":     byLevel + "; update and remove, as well as create",
	"cleans-up":            "give what it makes an owner, or remove it in a finalizer that ends even if the thing is gone",
	"honest-status":        "derive the status from what is observed on each pass, and set observedGeneration with it",
	"hot-loop":             "write only when something has changed, and retry with a back-off",
	"stops-writing":        "write only when something has changed, and compare without the server's defaults",
	"stays-put":            "work out the whole desired object first, and write it once",
	"data":                 "acknowledge a write only once a member that can take over has it, and promote only such a member",
	"answers":              "answer a failed read with an error, and not with a default; and read from the primary, or with a quorum, what a client has just written",
	"keeps-order":          "sort what comes from a map before it goes into a list",
	"keeps-restored":       "keep a value that is stored, whatever the owner's UID or status says",
	"coexists":             "put the namespace and the name into each name and key that it makes, or refuse a second instance in its status",
	"ends-alike":           "shorten names with a hash, adopt what exists, and allow for what others add; or refuse the object, by a rule or in its status",
	"shares-fields":        "set only the fields that it owns, as a server-side apply does",
	"misses-nothing":       "ask for another pass at the moment that something falls due",
	"takes-effect":         "pass the field on, and put a hash of the pods' settings into their template",
	"recovers":             "open watches and connections again after any error, and give each call a deadline",
}

// situationRemedies are by situation and check, where that says more than the check alone.
var situationRemedies = map[[2]string]string{
	{"delete-order", "cleans-up"}:       "let a finalizer go on when what it needs is gone already",
	{"namespace-deletion", "cleans-up"}: "let a finalizer go on when what it needs is gone already, or cannot be made",
	{"referent", "path-independent"}:    "watch what a spec refers to, and map each change back to the objects that name it",
	{"bad-edit", "path-independent"}:    byLevel + "; replace an outdated pod that is down without waiting for it to be Ready",
}

// tell returns what the program saw of the last fault, what was true, and the usual remedy.
func tell(p plan.Plan, ours *trail, check string) (saw, truth, remedy string) {
	if len(p.Faults) == 0 {
		return "", "", cmp.Or(situationRemedies[[2]string{p.Patterns(), check}], remedies[check])
	}
	f := p.Faults[len(p.Faults)-1]
	r := cmp.Or(races[f.Pattern+"/"+f.Variant], races[f.Pattern])
	if f.Step == 0 && (check == "keeps-running" || f.Call != nil && f.Call.Store == history.Postgres && f.Pattern != "overtake") {
		r.remedy, check = safeStart, ""
	}
	fill := strings.NewReplacer(
		"CALL", cmp.Or(f.Call, &plan.Trigger{Verb: "call"}).String(), "KIND", cmp.Or(f.Kind, "the keys"), "STORE", f.Store,
		"OBJECT", cmp.Or(f.Object, &plan.Target{}).String(), "NEWS", ours.news(f),
	).Replace
	return fill(r.saw), fill(r.truth), cmp.Or(remedies[check], r.remedy)
}

// news tells the first change of the fault's kind since the last fault was planned.
func (t *trail) news(f plan.Fault) string {
	since := 0
	if spans := t.History.Faults(); len(spans) > 0 {
		since = spans[len(spans)-1].Planned.Seq
	}
	for _, e := range t.History.Events[since:] {
		if e.Change == nil || e.Change.Store != f.Store {
			continue
		}
		kind, name := model.Of(f.Store).Item(e.Change.Key)
		if kind != f.Kind {
			continue
		}
		verb := "created"
		if e.Change.Deleted {
			verb = "deleted"
		} else if slices.ContainsFunc(t.History.Events[:e.Seq], func(earlier *history.Event) bool {
			return earlier.Change != nil && earlier.Change.Key == e.Change.Key
		}) {
			verb = "written"
		}
		return fmt.Sprintf("%s had been %s, and its watch had yet to tell", model.Of(f.Store).Describe(kind, t.stable(f.Store, name)), verb)
	}
	return "they had changed, and its watch had yet to tell"
}
