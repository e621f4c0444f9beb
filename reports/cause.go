package reports

import (
	"fmt"
	"strings"
)

// Source is a line of a program under test.
type Source struct {
	// File is relative to the config's folder if it lies there, and else to its project.
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
	// InRepository is the file's path in the git repository, if there is one.
	InRepository string `json:"inRepository,omitempty"`
	// Excerpt has the lines round it, if the file was at hand.
	Excerpt []SourceLine `json:"excerpt,omitempty"`
}

// SourceLine is one line of an excerpt.
type SourceLine struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

func (s Source) String() string { return fmt.Sprintf("%s:%d in %s", s.File, s.Line, s.Function) }

// Site is where a program makes a call that is a part of a finding, or panics.
type Site struct {
	// Title names the call and its part, as in "The faulted call, create of secrets demo".
	Title string `json:"title"`
	// Source is nil if it is unknown. Log then has the program's last lines before the call.
	Source *Source  `json:"source,omitempty"`
	Log    []string `json:"log,omitempty"`
	// Callers are the program's own functions that led there, from the nearest.
	Callers []Source `json:"callers,omitempty"`
}

// String is the site for a terminal.
func (s Site) String() string {
	if s.Source == nil {
		if len(s.Log) == 0 {
			return s.Title + ": its line is unknown, and the program had logged nothing."
		}
		return s.Title + ": its line is unknown. The log until then:\n  | " + strings.Join(s.Log, "\n  | ")
	}
	lines := []string{s.Title + ":", "  " + s.Source.String()}
	for _, line := range s.Source.Excerpt {
		mark := " "
		if line.Number == s.Source.Line {
			mark = ">"
		}
		lines = append(lines, strings.TrimRight(fmt.Sprintf("  %s %4d | %s", mark, line.Number, line.Text), " "))
	}
	for _, caller := range s.Callers {
		lines = append(lines, "  called from "+caller.String())
	}
	return strings.Join(lines, "\n")
}

// Story tells a finding in a few sentences. Any may be empty.
type Story struct {
	// Saw is what the program was told, and Truth what was the case.
	Saw   string `json:"saw,omitempty"`
	Truth string `json:"truth,omitempty"`
	// Did is what it then wrote or left out, and Otherwise what a run without a fault does.
	Did       string `json:"did,omitempty"`
	Otherwise string `json:"otherwise,omitempty"`
	// SQL is that of the call in question, if it is one to Postgres.
	SQL string `json:"sql,omitempty"`
	// Remedy is the usual one for that kind of race.
	Remedy string `json:"remedy,omitempty"`
}

type storyLine struct{ Label, Text string }

func (s Story) lines() []storyLine {
	var lines []storyLine
	for _, line := range []storyLine{{"It saw", s.Saw}, {"In truth", s.Truth}, {"It then", s.Did}, {"Its SQL", s.SQL}, {"Otherwise", s.Otherwise}, {"Remedy", s.Remedy}} {
		if line.Text != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// String is the story for a terminal.
func (s Story) String() string {
	var lines []string
	for _, line := range s.lines() {
		lines = append(lines, fmt.Sprintf("%-10s %s", line.Label+":", line.Text))
	}
	return strings.Join(lines, "\n")
}

// ComparedRow is one row of a run beside its reference. If neither has a write or a
// fault, the row stands for Omitted others.
type ComparedRow struct {
	Run       string `json:"run,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Event is the position of the run's part in its history.
	Event int `json:"event,omitempty"`
	// Fault marks a fault, and Cause the write that did the damage or was left out.
	Fault   bool `json:"fault,omitempty"`
	Cause   bool `json:"cause,omitempty"`
	Omitted int  `json:"omitted,omitempty"`
}
