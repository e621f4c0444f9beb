package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Each of panics captures a panic's message: apimachinery's and controller-runtime's
// reports, net/http's, Go's own, and Rust's.
var panics = []*regexp.Regexp{
	regexp.MustCompile(`Observed a panic"?[^\n]*?\bpanic"?\s*[=:]\s*"((?:[^"\\\n]|\\.)*)"`),
	regexp.MustCompile(`Observed a panic(?: in reconciler)?: ([^\n\t]+?)(?:","|\t|\n|$)`),
	regexp.MustCompile(`panic: ([^\n]*?) \[recovered\]`),
	regexp.MustCompile(`http2?: panic serving \S+ ([^\n]+)`),
	regexp.MustCompile(`(?m)^panic: ([^\n]+)\n(?:.*\n){1,6}goroutine \d+`),
	regexp.MustCompile(`thread '[^\n]*'[^\n]* panicked at ([^\n]+)`),
	// A program that recovers by itself has its own words, but Go's stack. That names the function.
	regexp.MustCompile(`(?:\n|\\n)panic\(\{0x[^)]*\)(?:\n\t|\\n\\t)\S+?/panic\.go:\d+ \+0x\w+(?:\n|\\n)([^\s\\]+)\(`),
}

// mostPanics is how many reports of one form are read from a log.
const mostPanics = 200

// FindPanics returns a report for each kind of panic in a log, and for its gravest
// exception: the message, and below it the lines that tell of it.
func FindPanics(log string) (reports []string) {
	add := func(report string) {
		if !slices.ContainsFunc(reports, func(other string) bool { return PanicKind(other) == PanicKind(report) }) {
			reports = append(reports, report)
		}
	}
	// One panic may be told in several forms, so only the first form that occurs is read.
	for i := 0; i < len(panics) && len(reports) == 0 && strings.Contains(log, "panic"); i++ {
		for _, at := range panics[i].FindAllStringSubmatchIndex(log, mostPanics) {
			add(reportOf(log[at[2]:at[3]], strings.SplitN(log[strings.LastIndex(log[:at[0]], "\n")+1:], "\n", 13)))
		}
	}
	if e := gravestException(log); e.fate != handled {
		add(reportOf(e.message, e.lines))
	}
	return reports
}

// particulars are the words of a message that may differ from run to run.
var particulars = regexp.MustCompile(`[\w-]*\d[\w-]*|lab-\w+`)

// PanicKind is equal for the reports of one panic in any run.
func PanicKind(report string) string {
	message, _, _ := strings.Cut(report, "\n")
	return particulars.ReplaceAllString(message, "*")
}

func reportOf(message string, lines []string) string {
	return fmt.Sprintf("%s\n%.4000s", message, strings.Join(lines[:min(len(lines), 12)], "\n"))
}
