package state

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// members stands for the pods whose names differ only by an index. Which of them leads,
// or has been replaced, is chance, so a name tells only its group, and whether the pod is there.
type members struct {
	name *regexp.Regexp
	live map[string]bool
}

var indexed = regexp.MustCompile(`^(.*-)\d+$`)

// members returns nil if the run has none.
func (r *Run) members() *members {
	stems, live := map[string]bool{}, map[string]bool{}
	for _, e := range r.born {
		if match := indexed.FindStringSubmatch(e.name); match != nil && e.kind == "Pod" && e.group == "" && e.generateName == "" {
			stems[regexp.QuoteMeta(match[1])], live[e.name] = true, r.live[e.store+":"+e.key] != nil
		}
	}
	if len(stems) == 0 {
		return nil
	}
	return &members{regexp.MustCompile(`(` + strings.Join(slices.Sorted(maps.Keys(stems)), "|") + `)\d+\b`), live}
}

// renameMembers tells a name that no pod has from the others, in a value.
func (s *symbols) renameMembers(text string, isValue bool) string {
	if s == nil || s.members == nil {
		return text
	}
	return s.members.name.ReplaceAllStringFunc(text, func(name string) string {
		stem := strings.TrimRight(name, "0123456789")
		if isValue && s.gone != nil && !s.members.live[name] {
			return stem + "<gone>"
		}
		return stem + "*"
	})
}
