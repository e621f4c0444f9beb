package reports

import (
	"fmt"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
)

// availability is the writes of a config's key data over time, under the faults.
type availability struct {
	// Acknowledged and Failed have a box for each write, from its call to its end.
	Acknowledged, Failed []box
	Faults               []box
	Times                []tick
	Summary              string
}

// drawAvailability returns nil for a history in which no such write was acknowledged.
func drawAvailability(h *history.History) *availability {
	length, a := h.Events[len(h.Events)-1].At+1, &availability{}
	x := func(e *history.Event) float64 { return round(plotWidth * float64(e.At) / float64(length)) }
	var last *history.Event
	var longest time.Duration
	for op := range h.Operations() {
		if op.Client != history.DataClient || op.Verb != history.DataWrite || op.Ended == nil {
			continue
		}
		write := box{X: x(op.Began), Width: round(max(2, x(op.Ended)-x(op.Began))), Height: plotHeight / 2, Title: op.Input.String() + " " + op.Result.Error}
		if !op.Acknowledged() {
			write.Y = plotHeight / 2
			a.Failed = append(a.Failed, write)
			continue
		}
		if last != nil {
			longest = max(longest, op.Ended.At-last.At)
		}
		a.Acknowledged, last = append(a.Acknowledged, write), op.Ended
	}
	if last == nil {
		return nil
	}
	a.Faults, a.Times = faultBoxes(h, length), timeTicks(length)
	a.Summary = fmt.Sprintf("Of %s, %d were acknowledged. The longest time between two of those was %s.",
		shorten.Count(len(a.Acknowledged)+len(a.Failed), "write"), len(a.Acknowledged), longest.Round(time.Millisecond))
	return a
}
