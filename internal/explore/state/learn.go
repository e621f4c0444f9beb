package state

import (
	"maps"
	"slices"
)

// Learn adds to the masks what varies among runs[r][i], the state of run r after
// step i. Every run must have the same steps, in the same order. It takes no mask away.
func Learn(runs [][]*Run, masks Masks) Masks {
	// A second round finds names that hold other arbitrary names.
	for range 2 {
		masks = masks.With(Masks{Names: learnNames(runs, masks)})
	}
	for step := range runs[0] {
		var samples [][]sample
		isStale := true
		for _, learn := range lessons {
			if isStale {
				samples = samplesAt(runs, step, masks)
			}
			var learnt Masks
			for _, alike := range samples {
				learn(alike, &learnt)
			}
			masks, isStale = masks.With(learnt), len(learnt.Fields) > 0
		}
	}
	return masks
}

// learnNames finds the names that only one run used, and keeps those of their
// words that every run used.
func learnNames(runs [][]*Run, masks Masks) []NameMask {
	users, wordUsers := map[Identity]int{}, map[Identity]int{}
	for _, run := range runs {
		used := map[Identity]bool{}
		for _, churn := range run[len(run)-1].View(masks).Churn {
			users[churn.Identity]++
			for _, word := range words.FindAllString(churn.Name, -1) {
				used[churn.named(word)] = true
			}
		}
		for word := range used {
			wordUsers[word]++
		}
	}
	all := slices.SortedFunc(maps.Keys(users), Identity.compare)
	sightings := map[Identity]int{}
	for _, id := range all {
		if users[id] == len(runs) {
			continue
		}
		pattern := id
		pattern.Name = words.ReplaceAllStringFunc(id.Name, func(word string) string {
			if wordUsers[id.named(word)] == len(runs) {
				return word
			}
			return "*"
		})
		if uuid.MatchString(id.Name) { // Its short groups may agree by chance.
			pattern.Name = uuid.ReplaceAllString(id.Name, "*-*-*-*-*")
		}
		if pattern != id {
			sightings[pattern] += users[id]
		}
	}
	var learnt []NameMask
	for _, pattern := range slices.SortedFunc(maps.Keys(sightings), Identity.compare) {
		if sightings[pattern] < len(runs) {
			continue // An item that some runs lack is no arbitrary name.
		}
		mask := NameMask{Identity: pattern}
		for _, id := range all {
			if users[id] == len(runs) && mask.named(id.Name) == id && mask.matches(id.Name) {
				mask.Except = append(mask.Except, id.Name)
			}
		}
		learnt = append(learnt, mask)
	}
	return learnt
}
