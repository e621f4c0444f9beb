package suites

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
	"github.com/racelab/racelab/workloads"
)

// race is a table of scenarios: schedules by subjects.
type race struct {
	name     string
	subjects []string
	// kind says whether a subject is a reference operator or a stock release.
	kind string
	// needs lists the programs to build for a subject.
	needs    func(subject string) []fixtures.Program
	extended bool
	// onSharedCluster is set if it uses the API server that a lane starts for all its scenarios.
	onSharedCluster bool
	// dockerOnly is why the race cannot run as processes, if it cannot.
	dockerOnly string
}

const (
	reference    = "reference operator"
	operatorsDir = "../fixtures/operators/"
)

var (
	etcd          = fixtures.Stock("etcd", "")
	kubeAPIServer = fixtures.Stock("kube-apiserver", "")
)

func referenceOperator(name string) fixtures.Program {
	return fixtures.GoPackage(operatorsDir, "./"+name)
}

// builtOperator is a reference operator as it was built before the first
// scenario, which spares each lane asking the go command again.
func builtOperator(ctx context.Context, name string) fixtures.Program {
	cache, platform := must(binaries.OpenCache(terminal)), must(runner.PlatformOf(ctx, run.Runtime))
	return fixtures.Binary(cache.LocalPath(name, must(filepath.Abs(operatorsDir)), "./"+name, platform))
}

func needing(programs ...fixtures.Program) func(string) []fixtures.Program {
	return func(string) []fixtures.Program { return programs }
}

// row gives, for each subject, the invariant that must catch it, or held.
type row map[string]string

const held = ""

// scenario is one cell of a race's table.
type scenario struct {
	race              race
	schedule, subject string
	violates          string
	story             func(context.Context, *scene)
}

// scenarios holds every cell, in the order of the source.
var scenarios []scenario

func (r race) schedule(name string, expected row, story func(context.Context, *scene)) bool {
	for subject := range expected {
		if !slices.Contains(r.subjects, subject) {
			panic(fmt.Sprintf("%s/%s names the unknown subject %q", r.name, name, subject))
		}
	}
	for _, subject := range r.subjects {
		if violates, listed := expected[subject]; listed {
			scenarios = append(scenarios, scenario{race: r, schedule: name, subject: subject, violates: violates, story: story})
		}
	}
	return true
}

func (s scenario) id() string { return s.race.name + "/" + s.schedule + "/" + s.subject }

func (s scenario) canRun() bool { return s.race.dockerOnly == "" || run.Runtime == "docker" }

// scene is the lab in which a story plays.
type scene struct {
	*racelab.Lab
	subject string
	seed    int64
	writers []*workloads.Writers
}

// by narrates the story, to Ginkgo and in the report.
func (s *scene) by(format string, args ...any) {
	GinkgoHelper()
	By(fmt.Sprintf(format, args...))
	s.Step(fmt.Sprintf(format, args...))
}

// write starts concurrent writers, which work until stopWriters or the story's end.
func (s *scene) write(ctx context.Context, writers int, pause time.Duration, round func(context.Context, workloads.Writer)) {
	options := workloads.Options{Writers: writers, Seed: s.seed + int64(len(s.writers))<<32, Pause: pause, Timeout: 3 * time.Second}
	s.writers = append(s.writers, workloads.Start(ctx, options, round))
}

func (s *scene) stopWriters() {
	for _, writers := range s.writers {
		writers.Stop()
	}
}

// await waits until the history shows what is described.
func (s *scene) await(ctx context.Context, what string, shows func(*history.History) bool) {
	GinkgoHelper()
	Expect(s.Recorder.Await(ctx, shows)).To(Succeed(), "waiting until %s", what)
}

// serve runs a reference operator that takes --listen, and returns a user of it.
func (s *scene) serve(ctx context.Context, operator fixtures.Operator) (*fixtures.Server, workloads.User) {
	GinkgoHelper()
	listen := must(s.Reserve())
	operator.Args = append(operator.Args, "--listen="+listen.Address)
	operator.Ready = fixtures.HTTPReady("http://" + listen.Local + "/ready")
	return must(s.Run(ctx, operator)), workloads.User{Recorder: s.Recorder, Name: "user", Server: operator.Name, Address: listen.Local}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func succeed() OmegaMatcher { return HaveField("Outcome", history.OK) }

// play runs one scenario as the body of a spec.
func (s scenario) play(spec SpecContext, result reports.Scenario) {
	began, dir := time.Now(), filepath.Join(run.Out, filepath.Dir(result.History))
	var lab *racelab.Lab
	DeferCleanup(func(ctx SpecContext) { conclude(ctx, lab, result, began) })

	lab = must(racelab.Start(spec, racelab.Options{Name: s.id(), Subject: s.race.kind, Seed: result.Seed, Dir: dir, Host: must(sharedHost(spec))}))
	ctx, cancel := lab.Context(spec)
	defer cancel()
	playing := &scene{Lab: lab, subject: s.subject, seed: result.Seed}
	defer playing.stopWriters()

	if !s.canRun() {
		result.Record(lab.Skip(ctx, s.race.dockerOnly), nil)
		Skip(s.race.dockerOnly)
	}
	s.story(ctx, playing)
	playing.stopWriters()
	judgement := must(lab.Check(ctx))
	lab.Recorder.View(func(h *history.History) { result.Record(judgement, h) })
	if s.violates == held {
		Expect(judgement).To(racelab.Hold())
	} else {
		Expect(judgement).To(racelab.Violate(s.violates))
		Expect(judgement.Faults.Fired).To(Equal(judgement.Faults.Planned), "every planned fault must fire")
	}
}

// conclude closes the lab and reports the result, however the spec ended.
func conclude(ctx context.Context, lab *racelab.Lab, result reports.Scenario, began time.Time) {
	failure := CurrentSpecReport().Failure
	cause := fmt.Errorf("%s%s (at %s:%d)", failure.Message, failure.ForwardedPanic, filepath.Base(failure.Location.FileName), failure.Location.LineNumber)
	var err error
	if lab == nil {
		result.History = ""
	} else {
		if result.Verdict == "" {
			cause = cmp.Or(lab.Err(), cause)
			_ = lab.Recorder.Finish(history.End{Error: cause.Error()}) // The verdict is an error either way.
		}
		err = lab.Close(ctx)
	}
	if result.Verdict == "" || err != nil {
		result.Record(invariants.Judgement{Verdict: invariants.Error, Reason: cmp.Or(err, cause).Error()}, nil)
	}
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	publish(result)
	Expect(err).NotTo(HaveOccurred())
}
