package locate

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/reports"
)

const (
	linesBefore, linesAfter = 4, 2
	maxCallers              = 2
)

// Site returns a stack's lines as they are in the project that has its config in dir.
func Site(title string, seen Location, dir string) reports.Site {
	site := reports.Site{Title: title}
	for _, f := range seen.Frames {
		source, text := find(f, seen.Main, dir)
		switch {
		case generatedHeader.MatchString(text):
		case site.Source == nil:
			source.Excerpt = excerpt(text, f.Line)
			site.Source = &source
		case len(site.Callers) < maxCallers:
			site.Callers = append(site.Callers, source)
		}
	}
	if site.Source == nil {
		site.Log = seen.Log
	}
	return site
}

// IsSame reports whether two sites show the same lines.
func IsSame(a, b reports.Site) bool {
	return a.Source != nil && b.Source != nil && fmt.Sprint(*a.Source, a.Callers) == fmt.Sprint(*b.Source, b.Callers)
}

var generatedHeader = regexp.MustCompile(`(?m)^// Code generated .* DO NOT EDIT\.\r?$`)

// find looks for the longest end of the frame's path, from dir and each folder above
// it. The text is empty if the file is not at hand.
func find(f Frame, main, dir string) (_ reports.Source, text string) {
	source := reports.Source{File: pathInModule(f.File, main), Line: f.Line, Function: f.Function}
	parts := strings.Split(strings.TrimPrefix(f.File, "/"), "/")
	for i := range parts {
		tail := path.Join(parts[i:]...)
		for base := dir; filepath.IsLocal(tail); base = filepath.Dir(base) {
			file := filepath.Join(base, tail)
			text = read(file, f)
			if text != "" {
				if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
					source.File = filepath.ToSlash(relative)
				} else if relative := Below(file, "go.mod"); relative != "" {
					source.File = relative
				}
				source.InRepository = Below(file, ".git")
				return source, text
			}
			if base == filepath.Dir(base) {
				break
			}
		}
	}
	return source, ""
}

// read returns a file's text if it can be the frame's: another of that name must not be shown for it.
func read(file string, f Frame) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(file) // One that cannot be read is not at hand.
	lines := strings.SplitAfter(string(data), "\n")
	name := f.Function[strings.LastIndex(f.Function, ".")+1:]
	if f.Line > len(lines) || name != "init" && !regexp.MustCompile(`(?m)^func .*\b`+regexp.QuoteMeta(name)+`[(\[]`).MatchString(strings.Join(lines[:f.Line], "")) {
		return ""
	}
	return string(data)
}

// pathInModule guesses a file's path in its module, from the part that it shares with the main function's.
func pathInModule(file, main string) string {
	if module := versioned.FindString(file); module != "" {
		return strings.TrimPrefix(file, module)
	}
	for dir := path.Dir(main); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if rest, isBelow := strings.CutPrefix(file, dir+"/"); isBelow && !strings.Contains(dir+"/", "/cmd/") {
			return rest
		}
	}
	return strings.TrimPrefix(file, "/")
}

// Below returns a file's path from the nearest folder above it that holds the marker, or "".
func Below(file, marker string) string {
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, marker)); err == nil {
			relative, _ := filepath.Rel(dir, file) // It is below.
			return filepath.ToSlash(relative)
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// InRepository returns the path by which a code host knows a file.
func InRepository(file string) string { return cmp.Or(Below(file, ".git"), filepath.Base(file)) }

func excerpt(text string, line int) []reports.SourceLine {
	if text == "" {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	var shown []reports.SourceLine
	for n := max(1, line-linesBefore); n <= min(len(lines), line+linesAfter); n++ {
		text := strings.ReplaceAll(strings.TrimRight(lines[n-1], "\r"), "\t", "    ")
		shown = append(shown, reports.SourceLine{Number: n, Text: shorten.Text(history.RedactText(text), 160)})
	}
	return shown
}
