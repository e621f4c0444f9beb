package check

import (
	"fmt"
	"regexp"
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

// FindPanic returns the message of a panic or an exception in a log, and below it the lines that report it.
func FindPanic(log string) (report string, found bool) {
	if strings.Contains(log, "panic") {
		for _, pattern := range panics {
			if at := pattern.FindStringSubmatchIndex(log); at != nil {
				return reportOf(log[at[2]:at[3]], strings.SplitN(log[strings.LastIndex(log[:at[0]], "\n")+1:], "\n", 13)), true
			}
		}
	}
	if e := gravestException(log); e.fate != handled {
		return reportOf(e.message, e.lines), true
	}
	return "", false
}

func reportOf(message string, lines []string) string {
	return fmt.Sprintf("%s\n%.4000s", message, strings.Join(lines[:min(len(lines), 12)], "\n"))
}
