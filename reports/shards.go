package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Shard is one share of a search.
type Shard struct {
	// Search is equal for the shards of one config, with the same workloads and patterns.
	Search string `json:"search"`
	// Index is from 1 to Of.
	Index int `json:"index"`
	Of    int `json:"of"`
}

// addShards keeps them in order, and each once.
func (r *Results) addShards(shards []Shard) {
	r.Shards = append(r.Shards, shards...)
	slices.SortFunc(r.Shards, func(a, b Shard) int { return cmp.Or(strings.Compare(a.Search, b.Search), a.Of-b.Of, a.Index-b.Index) })
	r.Shards = slices.Compact(r.Shards)
}

// missingShards returns a problem for each search of which the results lack a share.
func (r Results) missingShards() (problems []Problem) {
	for i, first := range r.Shards {
		if i > 0 && r.Shards[i-1].Search == first.Search && r.Shards[i-1].Of == first.Of {
			continue
		}
		var missing []string
		for index := 1; index <= min(first.Of, len(r.Shards)+maxMissing); index++ {
			if !slices.Contains(r.Shards, Shard{first.Search, index, first.Of}) {
				missing = append(missing, strconv.Itoa(index))
			}
		}
		if len(missing) > 0 {
			problems = append(problems, Problem{
				Summary: fmt.Sprintf("of the %d shards of a search, the merge lacks %s, so not all its plans ran", first.Of, strings.Join(missing, ", ")),
				Remedy:  "Merge the folder of every shard.", LacksShards: true,
			})
		}
	}
	return problems
}

// maxMissing bounds those that a problem names.
const maxMissing = 20
