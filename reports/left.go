package reports

import (
	"fmt"
	"math"

	"github.com/racelab/racelab/internal/shorten"
)

// Left is what a search has not come to. Their runs may suggest further plans, which it does not count.
type Left struct {
	Plans int `json:"plans"`
	// Seconds is about how long they would take, at the pace of the search. Zero means that nothing tells.
	Seconds float64 `json:"seconds"`
}

// String is such as "120 plans left, which would take about 4 min", or "" if there are none.
func (l Left) String() string {
	if l.Plans == 0 {
		return ""
	}
	text := shorten.Count(l.Plans, "plan") + " left"
	switch {
	case l.Seconds >= 90*60:
		return fmt.Sprintf("%s, which would take about %.1f h", text, l.Seconds/3600)
	case l.Seconds >= 90:
		return fmt.Sprintf("%s, which would take about %.0f min", text, l.Seconds/60)
	case l.Seconds > 0:
		return fmt.Sprintf("%s, which would take about %.0f s", text, math.Ceil(l.Seconds))
	}
	return text
}
