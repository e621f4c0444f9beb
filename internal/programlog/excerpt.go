package programlog

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// What is kept of a long output.
const (
	startBytes = 1 << 20
	endBytes   = 1 << 20
	// A panic in between is kept with so much before it and after it.
	beforePanic, afterPanic = 8 << 10, 64 << 10
	mostPanics              = 16
	// edgeBytes is given up at a cut, unless a line ends sooner.
	edgeBytes = 4 << 10
)

// excerpt is the start and the end of an output, and the panics in between.
type excerpt struct {
	// kept are the pieces before recent. All before keepTo is kept when it leaves recent.
	kept   []piece
	recent piece
	keepTo int64
	// endLimit is how much recent keeps at least.
	endLimit int
	// panics has how each panic that was kept begins, without its numbers.
	panics map[string]bool
}

type piece struct {
	from int64
	data []byte
}

func (p piece) to() int64 { return p.from + int64(len(p.data)) }

func newExcerpt() excerpt {
	return excerpt{keepTo: startBytes, endLimit: endBytes, panics: map[string]bool{}}
}

func (e *excerpt) add(data []byte) {
	e.recent.data = append(e.recent.data, data...)
	if len(e.recent.data) > e.endLimit+startBytes {
		e.release(len(e.recent.data) - e.endLimit)
	}
}

// release takes the first n bytes out of recent, and keeps those that matter.
func (e *excerpt) release(n int) {
	data, done := e.recent.data, 0
	keepUpTo := func(limit int) {
		if to := int(min(e.keepTo-e.recent.from, int64(limit))); to > done {
			e.keep(piece{e.recent.from + int64(done), data[done:to]})
		}
		done = max(done, limit)
	}
	for _, at := range e.newPanics(data, n+beforePanic) {
		keepUpTo(max(0, at-beforePanic))
		e.keepTo = max(e.keepTo, e.recent.from+int64(at+afterPanic))
	}
	keepUpTo(n)
	e.recent = piece{e.recent.from + int64(n), data[:copy(data, data[n:])]}
}

func (e *excerpt) keep(p piece) {
	if len(e.kept) == 0 || e.kept[len(e.kept)-1].to() != p.from {
		e.kept = append(e.kept, piece{from: p.from})
	}
	last := &e.kept[len(e.kept)-1]
	last.data = append(last.data, p.data...)
}

var (
	// reportWords matches from a word of reportStarts on, where Go, its libraries, Rust, Python or Java report a panic or an exception.
	reportWords  = regexp.MustCompile(`^(panic(: |\(\{0x| serving |ked at | in reconciler)|Traceback \(most recent call last\)|Exception in thread )`)
	reportStarts = []string{"panic", "Traceback", "Exception"}
	numbers      = regexp.MustCompile(`\w*\d\w*`)
)

// newPanics returns where panics that are unlike the earlier ones begin, before limit.
func (e *excerpt) newPanics(data []byte, limit int) []int {
	var found []int
	for _, word := range reportStarts {
		for at := 0; len(e.panics) < mostPanics; at += len(word) {
			next := bytes.Index(data[at:], []byte(word))
			at += next
			if next < 0 || at >= limit {
				break
			}
			rest := data[at:min(len(data), at+60)]
			isReport := bytes.HasSuffix(data[:at], []byte("Observed a ")) || reportWords.Match(rest)
			if !isReport || e.recent.from+int64(at+afterPanic) <= startBytes {
				continue
			}
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			if shape := string(numbers.ReplaceAll(line, nil)); !e.panics[shape] {
				e.panics[shape], found = true, append(found, at)
			}
		}
	}
	slices.Sort(found)
	return found
}

func (e *excerpt) isWhole() bool { return e.recent.from == 0 }

// text joins the pieces, with a line for each cut. clean sees each piece before its
// edges go, where there may be half of what it looks for.
func (e *excerpt) text(recentBytes int, clean func(string) string) string {
	pieces := append([]piece(nil), e.kept...)
	recent := piece{e.recent.from, e.recent.data[:recentBytes]}
	if last := len(pieces) - 1; last >= 0 && pieces[last].to() == recent.from {
		pieces[last].data = bytes.Join([][]byte{pieces[last].data, recent.data}, nil)
	} else {
		pieces = append(pieces, recent)
	}
	var out strings.Builder
	var cutFrom int64
	for i, p := range pieces {
		text := clean(string(p.data))
		if i > 0 {
			edge := min(len(text), edgeBytes)
			if at := strings.IndexByte(text[:edge], '\n'); at >= 0 {
				edge = at + 1
			}
			fmt.Fprintf(&out, "[racelab cut %d bytes of output here]\n", p.from+int64(edge)-cutFrom)
			text = text[edge:]
		}
		if i < len(pieces)-1 {
			end := max(strings.LastIndexByte(text, '\n')+1, len(text)-edgeBytes)
			cutFrom, text = p.to()-int64(len(text)-end), strings.TrimSuffix(text[:end], "\n")+"\n"
		}
		out.WriteString(text)
	}
	return out.String()
}
