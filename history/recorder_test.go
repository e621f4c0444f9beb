package history_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestConcurrentCallsKeepOneOrderAndOneClock(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	recorder := history.NewRecorder(&file, history.Header{})
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 100 {
				recorder.Return(recorder.Begin(history.Call{Verb: "put"}), history.Return{Outcome: history.OK})
			}
		})
	}
	g.Expect(recorder.Await(t.Context(), func(h *history.History) bool { return len(h.Events) == 1601 })).To(Succeed())
	writers.Wait()

	h, err := history.Read(&file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(slices.Collect(h.Operations())).To(And(HaveLen(800), HaveEach(Satisfy(history.Operation.Acknowledged))))
	g.Expect(slices.IsSortedFunc(h.Events, func(a, b *history.Event) int { return int(a.At - b.At) })).To(BeTrue())
}

func TestEventsAfterTheEndAreDropped(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	recorder := history.NewRecorder(&file, history.Header{})
	g.Expect(recorder.Finish(history.End{Skipped: "first"})).To(Succeed())
	g.Expect(recorder.Begin(history.Call{})).To(BeZero())
	g.Expect(recorder.Finish(history.End{Error: "second"})).To(Succeed())
	g.Expect(history.Read(&file)).To(HaveField("End()", &history.End{Skipped: "first"}))
}

func never(*history.History) bool { return false }

func TestAwaitEndsWithTheContextOrTheHistory(t *testing.T) {
	g := NewWithT(t)
	recorder := history.NewRecorder(io.Discard, history.Header{})
	cause := errors.New("gave up")
	ctx, cancel := context.WithCancelCause(t.Context())
	go cancel(cause)
	g.Expect(recorder.Await(ctx, never)).To(MatchError(cause))
	go recorder.Add(history.Event{End: &history.End{}})
	g.Expect(recorder.Await(t.Context(), never)).To(MatchError("the history has ended"))
}

type smallDisk struct{ free int }

func (d *smallDisk) Write(p []byte) (int, error) {
	if d.free -= len(p); d.free < 0 {
		return 0, syscall.ENOSPC
	}
	return len(p), nil
}

func TestFailedWriteIsReported(t *testing.T) {
	g := NewWithT(t)
	recorder := history.NewRecorder(&smallDisk{free: 500}, history.Header{})
	for range 20 {
		recorder.Note(history.Step, "one more line")
	}
	g.Expect(recorder.Await(t.Context(), never)).To(MatchError(syscall.ENOSPC))
	g.Expect(recorder.Finish(history.End{})).To(MatchError(syscall.ENOSPC))
}

func TestMalformedEventIsReported(t *testing.T) {
	recorder := history.NewRecorder(io.Discard, history.Header{})
	recorder.Return(41, history.Return{Outcome: history.OK})
	NewWithT(t).Expect(recorder.Finish(history.End{})).To(MatchError(ContainSubstring("event 41, which is no earlier call")))
}
