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

var (
	// particulars are the words of a message that may differ from run to run.
	particulars = regexp.MustCompile(`[\w-]*\d[\w-]*|lab-\w+`)
	// Each of panics captures a panic's message: apimachinery's and controller-runtime's
	// reports, net/http's, Go's own, and Rust's.
	panics = []*regexp.Regexp{
		regexp.MustCompile(`Observed a panic"?[^\n]*?\bpanic"?\s*[=:]\s*"((?:[^"\\\n]|\\.)*)"`),
		regexp.MustCompile(`Observed a panic(?: in reconciler)?: ([^\n\t]+?)(?:","|\t|\n|$)`),
		regexp.MustCompile(`panic: ([^\n]*?) \[recovered\]`),
		regexp.MustCompile(`http2?: panic serving \S+ ([^\n]+)`),
		regexp.MustCompile(`(?m)^panic: ([^\n]+)\n(?:.*\n){1,6}goroutine \d+`),
		regexp.MustCompile(`thread '[^\n]*'[^\n]* panicked at ([^\n]+)`),
		// A program that recovers by itself has its own words, but Go's stack. That names the function.
		regexp.MustCompile(`(?:\n|\\n)panic\(\{0x[^)]*\)(?:\n\t|\\n\\t)\S+?/panic\.go:\d+ \+0x\w+(?:\n|\\n)([^\s\\]+)\(`),
	}
)

// FindPanic returns the message of a panic in a log, and below it the lines that report it.
func FindPanic(log string) (report string, found bool) {
	if !strings.Contains(log, "panic") {
		return "", false
	}
	for _, pattern := range panics {
		if at := pattern.FindStringSubmatchIndex(log); at != nil {
			lines := strings.SplitN(log[strings.LastIndex(log[:at[0]], "\n")+1:], "\n", 13)
			return fmt.Sprintf("%s\n%.4000s", log[at[2]:at[3]], strings.Join(lines[:min(len(lines), 12)], "\n")), true
		}
	}
	return "", false
}
