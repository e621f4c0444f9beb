package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

type checkCost struct{ growth, peakMiB float64 }

// check times "racelab check --out", which reads a history, judges it and writes
// its reports, on 100,000 and on 1,000,000 events. Each time is the median of
// three runs, which must end as held. The peak is the largest resident set.
func (s *session) check(ctx context.Context) (cost checkCost, err error) {
	var medians []float64
	for _, events := range []int{100_000, 1_000_000} {
		path := filepath.Join(s.scratch, fmt.Sprint(events), "history.jsonl")
		if err := writeHistory(path, events); err != nil {
			return cost, err
		}
		var samples []float64
		for range 3 {
			out := filepath.Join(s.scratch, "checked")
			run, err := execute(ctx, "bin/racelab", "check", path, "--out", out)
			if err := errors.Join(err, os.RemoveAll(out)); err != nil {
				return cost, err
			}
			samples, cost.peakMiB = append(samples, run.seconds), max(cost.peakMiB, peakMiB(run.state))
		}
		medians = append(medians, median(samples))
		s.note(fmt.Sprintf("check_%d_seconds", events), median(samples))
	}
	cost.growth = medians[1] / medians[0]
	return cost, nil
}

func peakMiB(state *os.ProcessState) float64 {
	usage, _ := state.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss) / (1 << 20) // which counts bytes, not kibibytes
	}
	return float64(usage.Maxrss) / (1 << 10)
}

// writeHistory generates a history in the shape of a soak: eight clients put
// unique values into 1,000 keys, a watch is shown each change, and a partition
// comes and goes every 1,000 writes. A write is four events. It declares
// acknowledged-writes, watches-complete and enough-work.
func writeHistory(path string, events int) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	encoder, written := json.NewEncoder(buffered), 0
	add := func(e history.Event) int {
		e.Seq, e.At = written, time.Duration(written)*100*time.Microsecond
		err = errors.Join(err, encoder.Encode(e))
		written++
		return e.Seq
	}

	const prefix, keys = "/keys/", 1000
	add(history.Event{Header: &history.Header{Format: history.Format, Scenario: "bench/generated/etcd", Runtime: "process"}})
	add(invariants.Declare(invariants.AcknowledgedWrites{Store: history.Etcd, Prefix: prefix}))
	add(invariants.Declare(invariants.WatchesComplete{Prefix: prefix}))
	add(invariants.Declare(invariants.EnoughWork{Commits: keys, Faults: 1}))
	watch := add(history.Event{Call: &history.Call{Client: "watcher", Server: "m0", Store: history.Etcd, Verb: "watch", Key: prefix, Prefix: true, Revision: 1}})
	latest := make([]history.Record, keys)
	for n := 0; written < events-2 && err == nil; n++ {
		if n%1000 == 0 {
			plan := add(history.Event{Fault: &history.Fault{Phase: history.Planned, Kind: "partition", Text: "cut m1 ↔ m2", Parts: []string{"m1", "m2"}}})
			add(history.Event{Fault: &history.Fault{Phase: history.Fired, Plan: plan}})
			add(history.Event{Fault: &history.Fault{Phase: history.Ended, Plan: plan}})
		}
		client := fmt.Sprint("writer-", n%8)
		record := history.Record{Key: fmt.Sprint(prefix, n%keys), Value: history.ValueOf(fmt.Sprint(client, "-", n))}
		call := add(history.Event{Call: &history.Call{
			Client: client, Server: "m0", Store: history.Etcd, Verb: "put", Key: record.Key, Commits: true, Writes: []history.Record{record},
		}})
		record.Revision = int64(n + 2)
		add(history.Event{Return: &history.Return{Call: call, Outcome: history.OK, Committed: true, Revision: record.Revision}})
		add(history.Event{Change: &history.Change{Store: history.Etcd, Record: record}})
		add(history.Event{Shown: &history.Shown{Call: watch, Records: []history.Record{record}}})
		latest[n%keys] = record
	}
	add(history.Event{Snapshot: &history.Snapshot{Store: history.Etcd, Source: "m0", Records: latest}})
	add(history.Event{End: &history.End{}})
	return errors.Join(err, buffered.Flush(), file.Close())
}
