// Command bench measures racelab against its targets, for "make bench". It runs
// from the root of the checkout, and exits 1 if a figure misses its target.
//
// It is a module of its own because its baseline is controller-runtime's
// envtest, which racelab must not require. The method of each figure is in the
// comment on the function that measures it.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/racelab/racelab/internal/runtime/rundir"
)

// figure is a key of bench.json. Less is better in each.
type figure struct {
	key, unit string
	target    float64
	measure   func() (float64, error)
}

// session is one run of the benchmark.
type session struct {
	// scratch is a temporary folder.
	scratch string
	// details are the measurements behind the figures.
	details map[string]float64
}

func (s *session) note(key string, value float64) {
	s.details[key] = value
	fmt.Printf("  %-36s %10.3f\n", key, value)
}

func (s *session) figures(ctx context.Context) []figure {
	baseline := sync.OnceValues(func() (float64, error) { return s.baseline(ctx) })
	inBaselines := func(measure func() (float64, error)) func() (float64, error) {
		return func() (float64, error) {
			b, err := baseline()
			if err != nil {
				return 0, fmt.Errorf("the baseline: %w", err)
			}
			seconds, err := measure()
			return seconds / b, err
		}
	}
	check := sync.OnceValues(func() (checkCost, error) { return s.check(ctx) })
	explore := func(benchmark, unit, detail string) func() (float64, error) {
		return func() (float64, error) { return s.explore(ctx, benchmark, unit, detail) }
	}
	return []figure{
		// These come first, since a child's peak memory starts from its parent's.
		{"check_growth", "times", 12, func() (float64, error) { cost, err := check(); return cost.growth, err }},
		{"check_peak_mib", "MiB", 1024, func() (float64, error) { cost, err := check(); return cost.peakMiB, err }},
		{"gate_latency", "times", 1.4, func() (float64, error) { return s.gateLatency(ctx) }},
		{"scenario_process", "B", 0.10, inBaselines(func() (float64, error) { return s.scenario(ctx, "process") })},
		{"scenario_docker", "B", 0.35, inBaselines(func() (float64, error) { return s.scenario(ctx, "docker") })},
		{"explore_plan", "B", 0.05, inBaselines(explore("ExplorePlan", "s/plan", "explore_seconds_per_plan"))},
		{"explore_plan_exclusive", "B", 0.10, inBaselines(explore("ExploreExclusive", "s/plan", "explore_exclusive_seconds_per_plan"))},
		{"real_pods_plan", "B", 1.5, inBaselines(explore("RealPodsPlan", "s/plan", "real_pods_seconds_per_plan"))},
		{"explore_growth", "times", 3, explore("ExploreGrowth", "times", "explore_100_over_10_objects")},
		{"first_plan", "s", 10, explore("FirstPlan", "s/start", "first_plan_seconds")},
		{"first_finding_warm", "s", 15, func() (float64, error) { return s.firstFindingWarm(ctx) }},
		{"first_finding_cold", "s", 120, func() (float64, error) { return s.firstFindingCold(ctx) }},
	}
}

var errMissed = errors.New("a figure missed its target")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Getenv("RACELAB_FIGURES"), cmp.Or(os.Getenv("RACELAB_OUT"), "reports/out"))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		if errors.Is(err, errMissed) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

// choose returns the figures that a list names, or all for an empty list.
func choose(all []figure, list string) ([]figure, error) {
	var known []string
	for _, f := range all {
		known = append(known, f.key)
	}
	keys := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	for _, key := range keys {
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("FIGURES: %q is none of %s", key, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(f figure) bool { return len(keys) > 0 && !slices.Contains(keys, f.key) }), nil
}

func run(ctx context.Context, list, out string) (err error) {
	scratch, err := rundir.Create()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	s := &session{scratch: scratch.Path, details: map[string]float64{}}
	figures, err := choose(s.figures(ctx), list)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o750); err != nil {
		return fmt.Errorf("OUT: %w", err)
	}

	machine := fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	report := map[string]any{"machine": machine, "details": s.details}
	table := "\n" + machine + "\n"
	var failures error
	missed := false
	for _, f := range figures {
		fmt.Println("measuring", f.key)
		value, err := f.measure()
		if ctx.Err() != nil {
			failures = context.Cause(ctx)
			break
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", f.key, err))
			continue
		}
		verdict := "met"
		if value > f.target {
			verdict, missed = "MISSED", true
		}
		report[f.key] = value
		table += fmt.Sprintf("%-22s %9.3f %-5s  target %-5g %s\n", f.key, value, f.unit, f.target, verdict)
	}
	fmt.Print(table)
	data, err := json.MarshalIndent(report, "", " ")
	if err == nil {
		err = os.WriteFile(filepath.Join(out, "bench.json"), append(data, '\n'), 0o644)
	}
	if err = errors.Join(failures, err); err == nil && missed {
		return errMissed
	}
	return err
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
