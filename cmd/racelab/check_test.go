package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

// writeServices writes a history in which each Service is created and read. The
// last one takes the first one's address if clash is set.
func writeServices(t testing.TB, services int, clash bool) string {
	t.Helper()
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "history.jsonl")
	file, err := os.Create(path)
	g.Expect(err).NotTo(HaveOccurred())
	buffered := bufio.NewWriter(file)
	r := history.NewRecorder(buffered, history.Header{Scenario: "race/schedule/subject"})
	r.Add(invariants.Declare(invariants.UniqueAllocation{Pool: invariants.Pool{Services: "/services/", Bitmap: "/ranges/ips"}}))
	r.Add(invariants.Declare(invariants.AcknowledgedWrites{Store: history.Etcd, Prefix: "/services/"}))
	var stored []history.Record
	for i := range services {
		address := i
		if clash && i == services-1 {
			address = 0
		}
		record := history.Record{Key: fmt.Sprint("/services/s", i), Value: fmt.Appendf(nil, `{"address":"%d"}`, address), Revision: int64(i + 2)}
		call := history.Call{Client: "user", Server: "m0", Store: history.Etcd, Verb: "put", Key: record.Key, Commits: true, Writes: []history.Record{record}}
		r.Return(r.Begin(call), history.Return{Outcome: history.OK, Committed: true, Revision: record.Revision})
		r.Add(history.Event{Change: &history.Change{Store: history.Etcd, Record: record}})
		r.Return(r.Begin(history.Call{Client: "reader", Server: "m1", Store: history.Etcd, Verb: "get", Key: record.Key}),
			history.Return{Outcome: history.OK, Revision: record.Revision, Records: []history.Record{record}})
		stored = append(stored, record)
	}
	r.Add(history.Event{Snapshot: &history.Snapshot{Store: history.Etcd, Source: "m0", Records: stored}})
	g.Expect(r.Finish(history.End{})).To(Succeed())
	g.Expect(buffered.Flush()).To(Succeed())
	g.Expect(file.Close()).To(Succeed())
	return path
}

func TestCheckJudgesTheHistoryAlone(t *testing.T) {
	g := NewWithT(t)
	withoutDocker(t)
	g.Expect(invoke(t, "check", filepath.Dir(writeServices(t, 3, false)))).To(And(HaveField("Status", exitPassed), HaveField("Stdout", HavePrefix("held\n"))))

	out := t.TempDir()
	g.Expect(invoke(t, "check", writeServices(t, 3, true), "--out", out)).To(And(
		HaveField("Status", exitViolated), HaveField("Stdout", HavePrefix("violated\nunique-allocation: Services s0 and s2"))))
	g.Expect(reports.Load(out)).To(HaveField("Scenarios", ConsistOf(HaveField("Violated", ConsistOf("unique-allocation")))))
	g.Expect(os.ReadFile(filepath.Join(out, "history.html"))).To(ContainSubstring("unique-allocation breaks here"))
}

func TestAHistoryThatIsCutOffAnywhereIsNeverHeld(t *testing.T) {
	g := NewWithT(t)
	path := writeServices(t, 1, false)
	whole, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	header := strings.Index(string(whole), "\n")
	// Without its last newline alone, the history is whole.
	for length := len(whole) - 2; length > header; length-- {
		g.Expect(os.Truncate(path, int64(length))).To(Succeed())
		g.Expect(invoke(t, "check", path)).To(And(HaveField("Status", exitUndecided), HaveField("Stdout", HavePrefix("inconclusive: the history was cut off"))))
	}
}

func TestCheckRefusesANewerFormatByName(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "history.jsonl")
	g.Expect(os.WriteFile(path, []byte(`{"seq":0,"header":{"format":2}}`+"\n"), 0o600)).To(Succeed())
	g.Expect(invoke(t, "check", path)).To(And(HaveField("Status", exitUndecided), HaveField("Stderr", ContainSubstring("history format 2 is newer"))))
}

// BenchmarkCheckAndReport runs the built command, so that the peak memory is its own.
func BenchmarkCheckAndReport(b *testing.B) {
	g := NewWithT(b)
	const eventsPerService = 5
	binary, out := filepath.Join(b.TempDir(), "racelab"), b.TempDir()
	g.Expect(exec.Command("go", "build", "-o", binary, ".").CombinedOutput()).To(BeEmpty())
	small, large := writeServices(b, 100_000/eventsPerService, false), writeServices(b, 1_000_000/eventsPerService, false)
	var smallTime, largeTime time.Duration
	var peak int64
	for b.Loop() {
		took, _ := measure(b, binary, "check", small, "--out", out)
		smallTime += took
		took, bytes := measure(b, binary, "check", large, "--out", out)
		largeTime, peak = largeTime+took, max(peak, bytes)
	}
	b.ReportMetric(largeTime.Seconds()/smallTime.Seconds(), "check_growth")
	b.ReportMetric(float64(peak>>20), "check_peak_mib")
}

func measure(b *testing.B, binary string, args ...string) (took time.Duration, peakBytes int64) {
	b.Helper()
	cmd, began := exec.Command(binary, args...), time.Now()
	cmd.Env = append(os.Environ(), "GITHUB_STEP_SUMMARY=")
	NewWithT(b).Expect(cmd.CombinedOutput()).To(HavePrefix("held"))
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return time.Since(began), usage.Maxrss
	}
	return time.Since(began), usage.Maxrss << 10
}
