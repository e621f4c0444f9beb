package reports

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

func TestAvailabilityIsPlottedUnderTheFaults(t *testing.T) {
	g := NewWithT(t)
	var events []history.Event
	write := func(at int, client string, outcome history.Outcome) {
		events = append(events, history.Event{At: time.Duration(at) * time.Second, Call: &history.Call{Client: client, Verb: history.DataWrite}})
		events = append(events, history.Event{At: time.Duration(at+1) * time.Second, Return: &history.Return{Call: len(events), Outcome: outcome}})
	}
	draw := func() *availability {
		h, err := history.New(history.Header{}, events...)
		g.Expect(err).NotTo(HaveOccurred())
		return drawAvailability(h)
	}
	write(0, "user", history.OK)
	g.Expect(draw()).To(BeNil())

	write(1, history.DataClient, history.OK)
	events = append(events, history.Event{At: 2 * time.Second, Fault: &history.Fault{Phase: history.Planned, Text: "cut"}})
	events = append(events, history.Event{At: 2 * time.Second, Fault: &history.Fault{Phase: history.Fired, Plan: len(events)}})
	write(5, history.DataClient, history.Unknown)
	write(9, history.DataClient, history.OK)

	plot := draw()
	g.Expect(plot.Summary).To(Equal("Of 3 writes, 2 were acknowledged. The longest time between two of those was 8s."))
	g.Expect(plot.Failed).To(ConsistOf(And(HaveField("X", 500.0), HaveField("Width", 100.0))))
	g.Expect(plot.Faults).To(ConsistOf(And(HaveField("X", 200.0), HaveField("Title", "cut"))))
}
