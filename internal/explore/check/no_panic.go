package check

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/racelab/racelab/history"
)

// NoPanic holds if no actor logs a panic. controller-runtime and net/http survive
// one, and leave only that trace.
type NoPanic struct{}

// Name is "no-panic".
func (NoPanic) Name() string { return "no-panic" }

// For implements [Check].
func (n NoPanic) For(Input) []Check { return []Check{n} }

// Check implements [Check].
func (NoPanic) Check(_ context.Context, h *history.History) (*Violation, error) {
	for _, e := range h.Events {
		if e.Process != nil && e.Process.State == history.Panicked {
			message, _, _ := strings.Cut(e.Process.Log, "\n")
			return &Violation{
				Summary:  fmt.Sprintf("%s panicked: %.200s", e.Process.Name, message),
				Evidence: withFaults(h.Events[:e.Seq], cite(e, "its log:\n%s", e.Process.Log)),
				Damage:   particulars.ReplaceAllString(message, "*"),
			}, nil
		}
	}
	return nil, nil
}

// particulars are the words of a message that may differ from run to run.
var particulars = regexp.MustCompile(`[\w-]*\d[\w-]*|lab-\w+`)
