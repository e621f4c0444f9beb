package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// warmUp picks a scenario for each reference operator, which builds it.
const warmUp = "allocator/stale-list/map-cas|offload/backfill/sound-migration|rolling/drifted-view/inline-emit|scale/coalesced/restore-old"

// scenario returns the wall time of "make chaos" in the runtime, from the
// command's start to its exit, over the number of scenarios that ran. It is one
// run with seed 1, which must pass, after a short one that warms the caches.
func (s *session) scenario(ctx context.Context, runtime string) (float64, error) {
	out := filepath.Join(s.scratch, runtime)
	chaos := func(focus string) (outcome, error) {
		return execute(ctx, "make", "chaos", "RUNTIME="+runtime, "OUT="+out, "SEED=1", "REPEAT=1", "FOCUS="+focus)
	}
	if _, err := execute(ctx, "make", "prepare", "RUNTIME="+runtime); err != nil {
		return 0, err
	}
	if _, err := chaos(warmUp); err != nil {
		return 0, err
	}
	whole, err := chaos("")
	if err != nil {
		return 0, err
	}
	results, err := reports.Load(out)
	if err != nil {
		return 0, err
	}
	ran := float64(len(slices.DeleteFunc(results.Scenarios, func(s reports.Scenario) bool { return s.Verdict == invariants.Skipped })))
	s.note(runtime+"_scenarios", ran)
	s.note(runtime+"_seconds", whole.seconds)
	return whole.seconds / ran, nil
}

// explore runs one of the example operator's benchmarks, whose comments give their
// methods, and returns the metric with the unit. Compiling does not count.
func (s *session) explore(ctx context.Context, benchmark, unit, detail string, variables ...string) (float64, error) {
	run, err := execute(ctx, "make", append([]string{"bench-explore", "BENCHMARK=" + benchmark}, variables...)...)
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(`ns/op.*\s([\d.]+) ` + unit + `(\s|$)`).FindStringSubmatch(run.output)
	if found == nil {
		return 0, fmt.Errorf("the benchmark %s printed no %s:\n%s", benchmark, unit, run.output)
	}
	value, err := strconv.ParseFloat(found[1], 64)
	s.note(detail, value)
	return value, err
}

// firstFindingWarm returns the median, over the example operator's bugs, of the time from
// the start of an exploration with every pattern until it prints a confirmed finding.
func (s *session) firstFindingWarm(ctx context.Context) (float64, error) {
	run, err := execute(ctx, "make", "bench-explore", "BENCHMARK=FirstFinding")
	if err != nil {
		return 0, err
	}
	var times []float64
	// The number of cores follows a benchmark's name, unless it is 1.
	for _, found := range regexp.MustCompile(`(?m)^BenchmarkFirstFinding/(\S+?)(?:-\d+)?\s.*\s([\d.]+) s/finding`).FindAllStringSubmatch(run.output, -1) {
		seconds, err := strconv.ParseFloat(found[2], 64)
		if err != nil {
			return 0, err
		}
		s.note("first_finding_"+found[1], seconds)
		times = append(times, seconds)
	}
	if len(times) == 0 {
		return 0, fmt.Errorf("the benchmark FirstFinding printed no s/finding:\n%s", run.output)
	}
	return median(times), nil
}

// outcome is what a command printed and cost.
type outcome struct {
	output  string
	seconds float64
	state   *os.ProcessState
}

// execute runs a command that must succeed. If ctx ends, the command is
// interrupted, and may clean up.
func execute(ctx context.Context, name string, args ...string) (outcome, error) {
	var output bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = &output, &output, append(os.Environ(), "GITHUB_STEP_SUMMARY=")
	began := time.Now()
	if err := child.Start(cmd, syscall.SIGTERM); err != nil {
		return outcome{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Signal(cmd, syscall.SIGINT) })()
	if err := cmd.Wait(); err != nil {
		return outcome{}, fmt.Errorf("%s: %w\n%s", cmd, err, output.String())
	}
	return outcome{output.String(), time.Since(began).Seconds(), cmd.ProcessState}, nil
}
