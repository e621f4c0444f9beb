package check_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/exploretest"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/traffic"
)

const heldLease = "spec: {holderIdentity: a, leaseDurationSeconds: 15}"

var keepsRunningTwins = []twins{
	{name: "the harness may stop it", fails: "operator exited by itself", write: func(r *run) {
		r.Process(operator, either(r, history.Stopped, history.Exited))
	}},
	{name: "only actors count", fails: "collector exited by itself", write: func(r *run) {
		r.Process(either(r, "etcd", collector), history.Exited)
	}},
	{name: "only a leader steps down", fails: "exited", write: func(r *run) {
		r.Put(either(r, operator, "operator-2"), "Lease lock", "")
		r.Fault("partition", 0, operator)
		r.Process(operator, history.Exited)
	}},
	{name: "a refused call deposes no leader", fails: "exited", write: func(r *run) {
		r.Put(operator, "Lease lock", "")
		r.Fault(either(r, "pause", "fail"), 0, operator)
		r.Process(operator, history.Exited)
	}},
	{name: "a leader steps down if the server does not renew its lease", fails: "exited", write: func(r *run) {
		r.Put(operator, "Lease lock", heldLease)
		r.Call(r.About(operator, "update", "Lease lock"), "context canceled")
		r.Pass(either(r, 12*time.Second, 2*time.Second))
		r.Put(operator, "Lease lock", "spec: {leaseDurationSeconds: 1}")
		r.Process(operator, history.Exited)
	}},
	{name: "a renewal in time ends that excuse", fails: "exited", write: func(r *run) {
		r.Put(operator, "Lease lock", heldLease)
		r.Call(r.About(operator, "update", "Lease lock"), "context canceled")
		r.Put(either(r, "operator-2", operator), "Lease lock", heldLease)
		r.Pass(12 * time.Second)
		r.Process(operator, history.Exited)
	}},
	{name: "an overdue one ends it a lease later", fails: "exited", write: func(r *run) {
		r.Put(operator, "Lease lock", heldLease)
		r.Call(r.About(operator, "update", "Lease lock"), "context canceled")
		r.Pass(12 * time.Second)
		r.Put(operator, "Lease lock", heldLease)
		r.Pass(either(r, time.Second, 16*time.Second))
		r.Process(operator, history.Exited)
	}},
	{name: "a renewal counts only if its reply arrives", fails: "exited", write: func(r *run) {
		r.Put(operator, "Lease lock", heldLease)
		renewal := r.Begin(r.About(operator, "update", "Lease lock"))
		r.Add(history.Event{Return: &history.Return{Call: renewal, Outcome: history.OK, Committed: true, Lost: either(r, true, false)}})
		r.Pass(12 * time.Second)
		r.Process(operator, history.Exited)
	}},
	{name: "an excuse lasts for one life", fails: "exited", write: func(r *run) {
		r.Put(operator, "Lease lock", "")
		r.Fault("pause", 0, operator)
		r.Process(operator, history.Exited)
		r.Process(operator, history.Started)
		r.Process(operator, either(r, history.Stopped, history.Exited))
	}},
	{name: "it may give up while it starts", fails: "exited", write: func(r *run) {
		list := r.Begin(r.About(operator, "list", "Cache"))
		r.Fault("fail", list)
		r.told.Starts = []check.Stretch{{From: 1, To: either(r, r.Position(), list)}}
		r.Process(operator, history.Exited)
	}},
}

var noPanicTwins = []twins{
	{name: "a recovered one counts", fails: "operator panicked: no port in lab-n0008", write: func(r *run) {
		log := fmt.Sprintf(`ERROR Reconciler error {"error": "%s no port in lab-n%04d [recovered]"}`, either(r, "dial:", "panic:"), r.Number)
		for _, report := range check.FindPanics(log) {
			r.Add(history.Event{Process: &history.Process{Name: operator, State: history.Panicked, Log: report}})
		}
	}},
}

func TestFindPanicsReadsTheUsualLogs(t *testing.T) {
	const (
		nilPointer = "runtime error: invalid memory address or nil pointer dereference"
		stack      = "goroutine 7 [running]:\nruntime/debug.Stack()\n\t/go/src/runtime/debug/stack.go:26 +0x5e\nmain.work.func1()\n\t/src/main.go:9 +0x25\n" +
			"panic({0x4a8b20?, 0x4e2f58?})\n\t/go/src/runtime/panic.go:783 +0x132\nmain.(*Worker).save(0xc000012345, {0x0, 0x0})\n\t/src/main.go:14 +0x3e\n"
	)
	for name, c := range map[string]struct{ log, want string }{
		"zap, JSON":                         {`{"level":"error","msg":"Observed a panic","controller":"cache","panic":"` + nilPointer + `","panicGoValue":"\"x\"","stacktrace":"goroutine 1"}`, nilPointer},
		"zap, console":                      {"2026-01-01T00:00:00Z\tERROR\tObserved a panic\t" + `{"controller": "cache", "panic": "` + nilPointer + `", "stacktrace": "goroutine 1"}`, nilPointer},
		"klog":                              {`E0101 00:00:00.000000       1 panic.go:262] "Observed a panic" panic="` + nilPointer + `" panicGoValue="\"x\"" stacktrace=<`, nilPointer},
		"slog":                              {`time=2026-01-01T00:00:00Z level=ERROR msg="Observed a panic" controller=cache panic="no \"size\""`, `no \"size\"`},
		"older klog":                        {"E0101 00:00:00.000000       1 runtime.go:79] Observed a panic: boom (boom)\ngoroutine 9 [running]:", "boom (boom)"},
		"older controller-runtime, console": {"2026-01-01T00:00:00Z\tINFO\tObserved a panic in reconciler: " + nilPointer + "\t" + `{"controller": "cache"}`, nilPointer},
		"older controller-runtime, JSON":    {`{"level":"info","msg":"Observed a panic in reconciler: ` + nilPointer + `","controller":"cache"}`, nilPointer},
		"a reconciler's error":              {`{"level":"error","msg":"Reconciler error","error":"panic: boom [recovered]"}`, "boom"},
		"net/http":                          {"2026/01/01 00:00:00 http: panic serving 127.0.0.1:40312: boom\n" + stack, "boom"},
		"HTTP/2":                            {"2026/01/01 00:00:00 http2: panic serving [::1]:40312: boom\n" + stack, "boom"},
		"Go":                                {"panic: boom\n\ngoroutine 1 [running]:\nmain.main()", "boom"},
		"Go, with a signal":                 {"panic: " + nilPointer + "\n[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x47]\n\ngoroutine 1 [running]:", nilPointer},
		"a program's own recover":           {"the worker failed: boom\n" + stack, "main.(*Worker).save"},
		"a program's own recover, quoted":   {fmt.Sprintf(`level=error msg="Recovered" stack=%q`, stack), "main.(*Worker).save"},
		"Rust":                              {"thread 'tokio-runtime-worker' (12) panicked at src/main.rs:4:5:\nboom", "src/main.rs:4:5:"},

		"a flag":           {"  -recover-panic\n    \trecover from a panic: true or false", ""},
		"a setting":        {`{"level":"info","msg":"Starting","panic":"recover","stacktraceLevel":"panic"}`, ""},
		"an object's name": {`INFO Reconciling {"name": "dont-panic"}` + "\npanic: is a word\nINFO done", ""},
		"an error's stack": {"ERROR Reconciler error\ngoroutine 7 [running]:\nruntime/debug.Stack()\nmain.noPanic({0x1})\n\t/src/panic.go:3 +0x1\nmain.main()", ""},
	} {
		g := NewWithT(t)
		reports := check.FindPanics("INFO Starting workers\n" + c.log + "\n")
		message, lines, _ := strings.Cut(strings.Join(reports, ""), "\n")
		g.Expect(message).To(Equal(c.want), name)
		g.Expect(reports).To(HaveLen(min(len(c.want), 1)), name)
		g.Expect(lines).NotTo(ContainSubstring("Starting workers"), name)
	}
}

var stepsSucceedTwins = []twins{
	{name: "the last attempt counts", fails: "Step 1 (exec add) fails after the fault", write: func(r *run) {
		r.Step()
		from := r.Position()
		r.Call(history.Call{Client: user, Verb: "exec"}, "exit status 1")
		r.Call(history.Call{Client: user, Verb: "exec"}, either(r, "", "exit status 1"))
		r.Call(r.About(operator, "get", "Secret demo"), "404 NotFound")
		r.told.StepFailure = &check.StepFailure{Step: 1, Text: "exec add", Calls: check.Stretch{From: from, To: r.Position()}}
	}},
}

var recoversTwins = []twins{
	{name: "it watches again", compared: true, fails: "the operator does not watch caches.example.com", write: func(r *run) {
		r.Step()
		watches := []traffic.Watch{{Actor: operator, Store: history.Kubernetes, Kind: "caches.example.com"}}
		r.told.Recoveries = []settle.Recovery{{Actor: operator, Since: r.Fault("partition", 0, operator), Watches: watches}}
		r.Watch(either(r, "operator-2", collector), "Cache")
	}},
	{name: "it answers a probe", compared: true, fails: "a further step (apply Cache probe) is not served", write: func(r *run) {
		r.Step()
		r.told.Probe = &check.Probe{Text: "apply Cache probe", Began: r.Position(), Writes: true}
		r.Put(user, "Cache probe", "")
		r.Put(operator, either(r, "Service probe", "Lease lock"), "")
	}},
	{name: "a command needs no write", compared: true, fails: "is not served", write: func(r *run) {
		r.Step()
		r.told.Probe = &check.Probe{Text: "exec get", Began: r.Position()}
		r.Call(history.Call{Client: user, Verb: "exec"}, either(r, "", "exit status 1"))
	}},
}

func TestAPanicByWhichAStartIsGivenUpIsAWarning(t *testing.T) {
	for _, c := range []struct {
		message               string
		isStarting, isWarning bool
	}{
		{"cannot list the keys", true, true},
		{"cannot list the keys", false, false},
		{"runtime error: index out of range [0] with length 0", true, false},
	} {
		g, r, kind := NewWithT(t), exploretest.New(1), check.NoPanic{}
		r.Fault("fail", r.Begin(r.About(operator, "list", "Secret")))
		if c.isStarting {
			kind.Starts = []check.Stretch{{From: 1, To: r.Position()}}
		}
		log := "panic: " + c.message + "\n\ngoroutine 1 [running]:\nmain.main()"
		r.Add(history.Event{Process: &history.Process{Name: operator, State: history.Exited, Status: 2, Log: log}})
		r.Add(history.Event{Process: &history.Process{Name: operator, State: history.Panicked, Log: check.FindPanics(log)[0]}})
		g.Expect(kind.Check(t.Context(), r.Run().History)).To(HaveField("Warning", c.isWarning), "%+v", c)
	}
}

func TestOnePanicHidesNoOther(t *testing.T) {
	g, h, in := NewWithT(t), &history.History{}, check.Input{}
	for _, report := range check.FindPanics("panic: no port in item 1 [recovered]\npanic: no port in item 2 [recovered]\npanic: nil map [recovered]\n") {
		h.Events = append(h.Events, &history.Event{Seq: len(h.Events), Process: &history.Process{Name: operator, State: history.Panicked, Log: report}})
		in.Panics = append(in.Panics, check.PanicKind(report))
	}
	var summaries []string
	for _, c := range (check.NoPanic{}).For(in) {
		v, err := c.Check(t.Context(), h)
		g.Expect(err).NotTo(HaveOccurred())
		summaries = append(summaries, v.Summary)
	}
	g.Expect(summaries).To(HaveExactElements("operator panicked: no port in item 1", "operator panicked: nil map"))
}
