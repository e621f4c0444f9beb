package workloads_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/workloads"
)

func TestOneSeedGivesOneSequence(t *testing.T) {
	choices := func(seed int64) (made [2][3]uint64) {
		done := make(chan struct{}, len(made))
		writers := workloads.Start(t.Context(), workloads.Options{Writers: len(made), Seed: seed, Timeout: time.Minute}, func(_ context.Context, w workloads.Writer) {
			if w.Round < len(made[0]) {
				made[w.Number][w.Round] = w.Rand.Uint64()
			} else if w.Round == len(made[0]) {
				done <- struct{}{}
			}
		})
		<-done
		<-done
		writers.Stop()
		return made
	}
	g, first := NewWithT(t), choices(7)
	g.Expect(choices(7)).To(Equal(first))
	g.Expect(choices(8)).NotTo(Equal(first))
	g.Expect(first[0]).NotTo(Equal(first[1]))
}

func TestOnlyARefusalIsACertainFailure(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	}))
	defer server.Close()
	recorder := history.NewRecorder(io.Discard, history.Header{})
	user := workloads.User{Recorder: recorder, Address: strings.TrimPrefix(server.URL, "http://")}
	for verb, want := range map[string]history.Outcome{"200": history.OK, "409": history.Failed, "500": history.Unknown, "hang-up": history.Unknown} {
		result := user.Do(t.Context(), workloads.Request{Verb: verb})
		recorder.View(func(h *history.History) {
			NewWithT(t).Expect(h.Operation(result.Call)).To(And(HaveField("Result.Outcome", want), HaveField("Ended", Not(BeNil()))), verb)
		})
	}
}

func TestAHeldActionEndsWithItsProgram(t *testing.T) {
	g := NewWithT(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	recorder := history.NewRecorder(io.Discard, history.Header{})
	action := workloads.ServeAction(listener, recorder, "restart", 0)
	held := action.Hold("unit-0")

	program, err := net.Dial("tcp", listener.Addr().String())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(io.WriteString(program, "POST "+action.URL("unit-0")+" HTTP/1.1\r\nHost: service\r\n\r\n")).Error().NotTo(HaveOccurred())
	g.Expect(held.Began(t.Context())).To(Succeed())
	g.Expect(program.Close()).To(Succeed())

	g.Expect(recorder.Await(t.Context(), func(h *history.History) bool { return h.Operation(1).Ended != nil })).To(Succeed())
	recorder.View(func(h *history.History) {
		g.Expect(h.Operation(1)).To(And(HaveField("Client", "unit-0"), HaveField("Result.Outcome", history.Unknown)))
	})
}
