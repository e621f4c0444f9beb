package reports

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
)

const (
	// chartedCalls is the least number of calls that is worth a chart.
	chartedCalls = 300
	chartBuckets = 100
	// The plots' size, in the units of their SVG.
	plotWidth, plotHeight = 1000.0, 120.0
)

// chart is latency and errors over time. A call counts where it began.
type chart struct {
	// Median and Tail are SVG paths on a logarithmic scale.
	Median, Tail string
	Latencies    []tick
	Times        []tick
	Errors       []box
	Faults       []box
	// MostErrors is the height of the errors' plot, in calls.
	MostErrors int
	Summary    string
}

type tick struct {
	At    float64
	Label string
}

type box struct {
	X, Y, Width, Height float64
	Title               string
}

// drawChart returns nil for a history with few calls.
func drawChart(h *history.History) *chart {
	length := h.Events[len(h.Events)-1].At + 1
	var latencies [chartBuckets][]time.Duration
	var failures [chartBuckets]int
	var calls, failed int
	var slowest time.Duration
	for op := range h.Operations() {
		if op.Verb == "watch" || op.Began.At < 0 || op.Began.At >= length {
			continue
		}
		calls++
		bucket := min(int(float64(op.Began.At)/float64(length)*chartBuckets), chartBuckets-1)
		if !op.Acknowledged() {
			failures[bucket]++
			failed++
		}
		if op.Ended != nil {
			took := op.Ended.At - op.Began.At
			latencies[bucket], slowest = append(latencies[bucket], took), max(slowest, took)
		}
	}
	if calls < chartedCalls {
		return nil
	}
	c := &chart{Summary: fmt.Sprintf("Of %d calls, %d failed or had an unknown outcome. The slowest took %s.", calls, failed, slowest.Round(time.Microsecond))}
	c.plotLatencies(latencies[:], slowest)
	c.plotErrors(failures[:])
	c.Times, c.Faults = timeTicks(length), faultBoxes(h, length)
	return c
}

func timeTicks(length time.Duration) (ticks []tick) {
	for i := range 6 {
		ticks = append(ticks, tick{plotWidth * float64(i) / 5, fmt.Sprintf("%.1f s", length.Seconds()*float64(i)/5)})
	}
	return ticks
}

func faultBoxes(h *history.History, length time.Duration) (boxes []box) {
	x := func(e *history.Event) float64 { return round(plotWidth * float64(e.At) / float64(length)) }
	for _, f := range h.Faults() {
		if f.Fired != nil {
			boxes = append(boxes, box{X: x(f.Fired), Width: round(max(1, x(endOf(h, f))-x(f.Fired))), Height: plotHeight, Title: f.Planned.Fault.Text})
		}
	}
	return boxes
}

func (c *chart) plotLatencies(buckets [][]time.Duration, slowest time.Duration) {
	const floor = 100 * time.Microsecond
	decades := func(d time.Duration) float64 { return math.Log10(float64(max(d, floor)) / float64(floor)) }
	top := max(1, math.Ceil(decades(slowest)))
	y := func(d time.Duration) float64 { return round(plotHeight * (1 - decades(d)/top)) }
	for i := range int(top) + 1 {
		d := floor * time.Duration(math.Pow10(i))
		c.Latencies = append(c.Latencies, tick{y(d), d.String()})
	}
	var median, tail strings.Builder
	pen := "M"
	for i, bucket := range buckets {
		if len(bucket) == 0 {
			pen = "M"
			continue
		}
		slices.Sort(bucket)
		x := plotWidth * (float64(i) + 0.5) / chartBuckets
		// h0 draws a dot where a bucket has no neighbour.
		fmt.Fprintf(&median, "%s%g %gh0", pen, x, y(bucket[len(bucket)/2]))
		fmt.Fprintf(&tail, "%s%g %gh0", pen, x, y(bucket[len(bucket)*99/100]))
		pen = "L"
	}
	c.Median, c.Tail = median.String(), tail.String()
}

func (c *chart) plotErrors(buckets []int) {
	c.MostErrors = max(1, slices.Max(buckets))
	for i, n := range buckets {
		if height := round(max(2, plotHeight*float64(n)/float64(c.MostErrors))); n > 0 {
			c.Errors = append(c.Errors, box{
				X: plotWidth * float64(i) / chartBuckets, Y: round(plotHeight - height), Width: plotWidth/chartBuckets - 2, Height: height, Title: shorten.Count(n, "call"),
			})
		}
	}
}

func round(x float64) float64 { return math.Round(x*10) / 10 }
