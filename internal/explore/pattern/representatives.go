package pattern

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/plan"
)

// manyAlike is the most plans that all run although only an index tells them apart.
const manyAlike = 5

var index = regexp.MustCompile(`\d+`)

// representatives thins out the plans whose faults differ only by an index in a name,
// as in pod-0 to pod-99. The first two, the middle one and the last stand for all.
func representatives(candidates []Candidate) []Candidate {
	alike := map[string][]int{}
	names := make([]string, len(candidates))
	for i, c := range candidates {
		f := c.Faults[0]
		switch names[i] = aimOf(f); {
		case f.Call != nil:
			f.Call = new(*f.Call)
			f.Call.Name = index.ReplaceAllString(names[i], "0")
		case f.Object != nil:
			f.Object, f.Patch = new(*f.Object), nil // Edit names the field.
			f.Object.Name = index.ReplaceAllString(names[i], "0")
		default:
			continue
		}
		key := plan.Key([]plan.Fault{f})
		alike[key] = append(alike[key], i)
	}
	dropped := make([]bool, len(candidates))
	for _, group := range alike {
		slices.SortFunc(group, func(a, b int) int { return cmp.Or(len(names[a])-len(names[b]), strings.Compare(names[a], names[b])) })
		for place, i := range group {
			dropped[i] = len(group) > manyAlike && !slices.Contains([]int{0, 1, len(group) / 2, len(group) - 1}, place)
			candidates[i].standsBeforeLast = len(group) > manyAlike && place < len(group)-1 && candidates[group[len(group)-1]].Invalid == ""
		}
	}
	var kept []Candidate
	for i, c := range candidates {
		if !dropped[i] {
			kept = append(kept, c)
		}
	}
	return kept
}

// aimOf returns the name in a fault's call or object, or "".
func aimOf(f plan.Fault) string {
	if f.Call != nil {
		return f.Call.Name
	}
	return cmp.Or(f.Object, &plan.Target{}).Name
}
