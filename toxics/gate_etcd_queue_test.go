package toxics

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/racelab/racelab/history"
)

func TestEachCallOnAClosedStreamReturns(t *testing.T) {
	g, recorder := NewWithT(t), history.NewRecorder(io.Discard, history.Header{})
	proxy := &etcdProxy{gate: NewGate(recorder)}
	var queue etcdQueue
	g.Expect(queue.admit(t.Context(), proxy, &pb.LeaseKeepAliveRequest{ID: 1})).To(Succeed())
	queue.abandon()
	g.Expect(queue.admit(t.Context(), proxy, &pb.LeaseKeepAliveRequest{ID: 2})).To(MatchError(errStreamClosed))

	var outcomes []history.Outcome
	recorder.View(func(h *history.History) {
		for op := range h.Operations() {
			outcomes = append(outcomes, op.Result.Outcome)
		}
	})
	g.Expect(outcomes).To(Equal([]history.Outcome{history.Failed, history.Failed}))
}
