package locate

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
	"github.com/racelab/racelab/internal/shorten"
)

// Location is what a program showed at one moment.
type Location struct {
	Stack
	// Reached tells that the moment came, and IsGo that the program then printed stacks.
	Reached, IsGo bool
	// Log has its last lines until then, without secrets.
	Log []string
}

const logLines = 8

// End reads the log of a process that panicked or exited, in the folder of its run.
func End(dir string, process history.Process) Location {
	data, _ := os.ReadFile(filepath.Join(dir, process.Name+".log")) // Without it, nothing is located.
	log, from := string(data), 0
	if lines := strings.Split(process.Log, "\n"); process.State == history.Panicked && len(lines) > 1 {
		from = max(0, strings.Index(log, lines[1])) // Another panic may come before it.
	}
	return Location{Stack: Panicking(log[from:]), Reached: true, Log: LastLines(log)}
}

// LastLines returns the end of a log, as a finding shows it.
func LastLines(log string) []string {
	log = strings.TrimSpace(log[max(0, len(log)-64<<10):])
	if log == "" {
		return nil
	}
	lines := strings.Split(redact.Text(strings.ToValidUTF8(log, "\ufffd")), "\n")
	lines = lines[max(0, len(lines)-logLines):]
	for i, line := range lines {
		lines[i] = shorten.Text(line, 300)
	}
	return lines
}
