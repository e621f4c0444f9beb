package reference

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/racelab/racelab/internal/explore/check"
)

type checkEntry struct {
	Name, Summary, Fix string
	// RealBug is a link to an upstream report of the same kind, or empty.
	RealBug string
}

var (
	levels         = []string{"error", "warning", "problem"}
	upstreamReport = regexp.MustCompile(`^https://github\.com/[^/]+/([^/]+)/(?:issues|pull)/(\d+)$`)
)

// checks returns those whose doc comments give the level.
func (s *source) checks(level string) ([]checkEntry, error) {
	declared, err := s.packageOf(reflect.TypeFor[check.Check]())
	if err != nil {
		return nil, err
	}
	var entries []checkEntry
	for _, name := range append(check.Names(), check.MakesProgress) {
		goName := "MakesProgress" // It alone has no type.
		if name != check.MakesProgress {
			goName = reflect.TypeOf(check.Zero(name)).Elem().Name()
		}
		described, err := declared[goName].describe()
		if err != nil {
			return nil, err
		}
		items := described.items
		if !slices.Contains(levels, items["Level"]) || items["Fix"] == "" {
			return nil, fmt.Errorf("the doc comment of %s must list a Fix, and a Level among %q", goName, levels)
		}
		if items["Level"] == level {
			entries = append(entries, checkEntry{name, described.summary, items["Fix"], upstreamReport.ReplaceAllString(items["Real bug"], "[$1#$2]($0)")})
		}
	}
	return entries, nil
}
