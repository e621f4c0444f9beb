package search

import "time"

// pace measures how much of the plans' time a search gets through.
type pace struct {
	// began is when the first plan did, and ended when the latest has.
	began, ended time.Time
	seconds      float64
}

func (p *pace) begin() {
	if p.began.IsZero() {
		p.began = time.Now()
	}
}

func (p *pace) add(seconds float64) {
	if seconds > 0 {
		p.seconds, p.ended = p.seconds+seconds, time.Now()
	}
}

// atOnce returns how many plans were under way on average, or the lanes if none has run.
func (p *pace) atOnce(lanes int) float64 {
	if !p.ended.After(p.began) {
		return float64(lanes)
	}
	return p.seconds / p.ended.Sub(p.began).Seconds()
}
