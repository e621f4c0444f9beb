package check

import (
	"regexp"
	"slices"
	"strings"
)

// exception is a Python traceback or a Java stack trace in a log.
type exception struct {
	// message is its type and its text.
	message string
	// lines begin with the one that introduces it, and have the innermost frames.
	lines []string
	fate  fate
}

// fate is what a log shows of an exception. A greater one is graver.
type fate int

const (
	// handled is a failure that the program caught and logged.
	handled fate = iota
	// outermost was printed at the top of a Python program. It was uncaught if the program then ended.
	outermost
	// survived is a mistake in the code, which a catch-all logged. In Go it would be a panic.
	survived
	// uncaught ended its thread or its task.
	uncaught
)

const tracebackHeader = "Traceback (most recent call last):"

var (
	// endsThread is how the two runtimes introduce what nobody caught.
	endsThread = regexp.MustCompile(`^Exception in thread |Task exception was never retrieved`)
	// mistake has the exceptions that the languages raise for a bug, and no library for a failed call.
	mistake = regexp.MustCompile(`^(?:(?:Key|Index|Type|Attribute|Name|UnboundLocal|ZeroDivision|Assertion|Recursion)Error|` +
		`java\.(?:lang|util)\.(?:(?:NullPointer|ClassCast|\w*IndexOutOfBounds|Arithmetic|NoSuchElement|ConcurrentModification)Exception|(?:Assertion|StackOverflow)Error))(?::|$)`)
	chained = regexp.MustCompile(`^(?:During handling of the above exception|The above exception was the direct cause)`)

	topFrame  = regexp.MustCompile(`^  File .*, in (?:<module>|_run_module_as_main)$`)
	javaFrame = regexp.MustCompile(`^\s+at [\w$./<>@-]+\(.*\)`)
	javaType  = regexp.MustCompile(`(?:[a-z]\w*\.)+[A-Z][\w$]*(?:Exception|Error|Throwable)(?::.*|$)`)
)

// unescape opens the traces that a structured log has within one line.
var unescape = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\"`, `"`, `"`, "\n")

// gravestException returns the zero exception if all were handled. Of those that may
// have ended the program, it returns the last.
func gravestException(log string) exception {
	if !strings.Contains(log, tracebackHeader) && !strings.Contains(log, "\tat ") && !strings.Contains(log, `\tat `) {
		return exception{}
	}
	var lines []string
	for line := range strings.Lines(log) {
		if line = strings.TrimRight(line, "\r\n"); strings.Contains(line, tracebackHeader+`\n`) || strings.Contains(line, `\n\tat `) {
			line = unescape.Replace(line)
		}
		lines = append(lines, strings.Split(line, "\n")...)
	}
	var gravest exception
	for at := 0; at < len(lines); at++ {
		var found exception
		switch {
		case strings.HasSuffix(lines[at], tracebackHeader):
			found, at = readTraceback(lines, at)
		case at > 0 && javaFrame.MatchString(lines[at]):
			found, at = readStackTrace(lines, at)
		}
		if found.fate > gravest.fate || found.fate == outermost && gravest.fate == outermost {
			gravest = found
		}
	}
	return gravest
}

// The most frames' lines that a report has, and the most lines that may stand between an introduction and its trace.
const shownLines, introLines = 8, 5

// readTraceback reads the chain that starts at a header, of which the last exception
// counts. It returns the position of its last line.
func readTraceback(lines []string, start int) (exception, int) {
	var end int
	header := start
	for {
		for end = header + 1; end < len(lines) && strings.HasPrefix(lines[end], " "); {
			end++
		}
		if end == len(lines) {
			return exception{}, end
		}
		link := slices.IndexFunc(lines[end:min(end+shownLines, len(lines))], func(line string) bool {
			return chained.MatchString(line) || strings.HasSuffix(line, tracebackHeader)
		})
		if link < 0 || !chained.MatchString(lines[end+link]) || end+link+2 >= len(lines) {
			break
		}
		header = end + link + 2
	}
	e := exception{message: lines[end], lines: slices.Concat([]string{tracebackHeader}, lines[max(header+1, end-shownLines):end+1])}
	intro := introduction(lines, start)
	switch {
	case endsThread.MatchString(intro):
		e.fate, e.lines = uncaught, slices.Insert(e.lines, 0, intro)
	case mistake.MatchString(e.message):
		e.fate = survived
	case topFrame.MatchString(lines[header+1]) && e.message != "KeyboardInterrupt":
		e.fate = outermost
	}
	return e, end
}

// introduction returns the line before a traceback. asyncio puts one about the task in between.
func introduction(lines []string, header int) string {
	if header > 1 && strings.HasPrefix(lines[header-1], "future: ") {
		return lines[header-2]
	}
	return lines[max(header-1, 0)]
}

// readStackTrace reads the trace whose first frame is at start, with its causes. It
// returns the position of its last line.
func readStackTrace(lines []string, start int) (exception, int) {
	end := start
	for end+1 < len(lines) && (strings.HasPrefix(lines[end+1], "\t") || strings.HasPrefix(lines[end+1], "Caused by: ") || javaFrame.MatchString(lines[end+1])) {
		end++
	}
	head := start - 1
	for head > max(start-introLines, 0) && !javaType.MatchString(lines[head]) { // A message may have several lines.
		head--
	}
	e := exception{message: javaType.FindString(lines[head]), lines: lines[head:min(start+shownLines, end+1)]}
	if e.message == "" {
		return exception{}, end
	}
	if endsThread.MatchString(lines[head]) {
		e.fate = uncaught
		return e, end
	}
	// A framework wraps what its user's code throws.
	for at := start; at <= end; at++ {
		if cause, isCause := strings.CutPrefix(lines[at], "Caused by: "); isCause {
			e = exception{message: cause, lines: lines[at:min(at+shownLines, end+1)]}
		}
	}
	if mistake.MatchString(e.message) {
		e.fate = survived
	}
	return e, end
}

// fateOf reads a report of [FindPanics] again. It returns false for a panic.
func fateOf(report string) (fate, bool) {
	message, rest, _ := strings.Cut(report, "\n")
	first, _, _ := strings.Cut(rest, "\n")
	switch {
	case endsThread.MatchString(first):
		return uncaught, true
	case mistake.MatchString(message):
		return survived, true
	case first == tracebackHeader:
		return outermost, true
	}
	return handled, false
}
