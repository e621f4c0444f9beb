package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// sample is what one run holds under one identity, by path.
type sample struct {
	id            Identity
	setting       Setting
	fields, lists map[string][]string
}

// samplesAt groups the runs, for each identity, by how many items of it they have
// after a step. It leaves out a run that is alone in its group.
func samplesAt(runs [][]*Run, step int, masks Masks) [][]sample {
	var views []View
	var all []Item
	for _, run := range runs {
		view := run[step].View(masks)
		views, all = append(views, view), append(all, view.Items...)
	}
	var groups [][]sample
	for _, id := range identities(all) {
		byCount := map[int][]sample{}
		for r, view := range views {
			items := view.itemsOf(id)
			var fields, lists []Field
			for _, item := range items {
				fields, lists = append(fields, item.Fields...), append(lists, item.Lists...)
			}
			byCount[len(items)] = append(byCount[len(items)], sample{id, runs[r][step].setting, valuesByPath(fields), valuesByPath(lists)})
		}
		for _, count := range slices.Sorted(maps.Keys(byCount)) {
			if len(byCount[count]) > 1 {
				groups = append(groups, byCount[count])
			}
		}
	}
	return groups
}

// lessons go from the narrowest mask to the widest. Each sees only what those before it have left.
var lessons = []func(alike []sample, learnt *Masks){learnPresence, learnTimes, learnWords, learnValues, learnLists(Order), learnLists(Grouping)}

// variation is a path at which the runs disagree, with the values of each.
type variation struct {
	path string
	runs [][]string
}

func variations(runs []map[string][]string) []variation {
	paths := map[string][]string{}
	for _, run := range runs {
		maps.Copy(paths, run)
	}
	var found []variation
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if !slices.ContainsFunc(runs, func(run map[string][]string) bool { return !slices.Equal(run[path], paths[path]) }) {
			continue
		}
		v := variation{path: path}
		for _, run := range runs {
			v.runs = append(v.runs, run[path])
		}
		found = append(found, v)
	}
	return found
}

func fieldsOf(alike []sample) []map[string][]string {
	var runs []map[string][]string
	for _, s := range alike {
		runs = append(runs, s.fields)
	}
	return runs
}

func learnPresence(alike []sample, learnt *Masks) {
	runs := fieldsOf(alike)
	for _, v := range variations(runs) {
		if slices.ContainsFunc(v.runs, func(values []string) bool { return len(values) != len(v.runs[0]) }) {
			learnt.Fields = append(learnt.Fields, FieldMask{Identity: alike[0].id, Path: cmp.Or(parentOfArbitraryKey(v.path, runs), v.path), Optional: true})
		}
	}
}

// learnTimes finds the times that are far from the run's clock, and yet go with it.
func learnTimes(alike []sample, learnt *Masks) {
	first := alike[0]
	for _, path := range slices.Sorted(maps.Keys(first.fields)) {
		timesOf := func(s sample) []string { return s.setting.farTimes(strings.Join(s.fields[path], "\n")) }
		times := timesOf(first)
		if len(times) == 0 {
			continue
		}
		if slices.ContainsFunc(times, first.setting.followsClock) || slices.ContainsFunc(alike, func(s sample) bool { return !slices.Equal(timesOf(s), times) }) {
			learnt.Fields = append(learnt.Fields, FieldMask{Identity: first.id, Path: path, Hides: FarTimes})
		}
	}
}

func learnWords(alike []sample, learnt *Masks) {
	for _, v := range variations(fieldsOf(alike)) {
		for _, mask := range learnLines(v.runs) {
			mask.Identity, mask.Path = alike[0].id, v.path
			learnt.Lines = append(learnt.Lines, mask)
			learnt.Fields = append(learnt.Fields, FieldMask{Identity: mask.Identity, Path: v.path, Hides: Words})
		}
	}
}

func learnValues(alike []sample, learnt *Masks) {
	for _, v := range variations(fieldsOf(alike)) {
		// isAlike reports whether the runs would agree under a mask.
		isAlike := func(hide func(string) string) bool {
			var texts []string
			for _, values := range v.runs {
				var hidden []string
				for _, value := range values {
					hidden = append(hidden, hide(value))
				}
				slices.Sort(hidden)
				texts = append(texts, strings.Join(hidden, "\x00"))
			}
			return areAlike(texts, verbatim)
		}
		mask := FieldMask{Identity: alike[0].id, Path: v.path, Hides: AnyValue}
		if isAlike(hideWordOrder) {
			mask.Hides = WordOrder
		} else if isAlike(hideContent) {
			mask.Hides = Content
		}
		learnt.Fields = append(learnt.Fields, mask)
	}
}

func learnLists(aspect Aspect) func([]sample, *Masks) {
	return func(alike []sample, learnt *Masks) {
		var runs []map[string][]string
		for _, s := range alike {
			runs = append(runs, s.lists)
		}
		for _, v := range variations(runs) {
			learnt.Fields = append(learnt.Fields, FieldMask{Identity: alike[0].id, Path: v.path, Hides: aspect})
		}
	}
}

// parentOfArbitraryKey returns the nearest ancestor of path under which every
// run has a key that no other has, or "".
func parentOfArbitraryKey(path string, runs []map[string][]string) string {
	for end := strings.LastIndexAny(path, ".["); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		parent := path[:end]
		hasOwnKey := func(run map[string][]string) bool {
			for candidate := range run {
				if isWithin(candidate, parent) && candidate != parent && holders(child(candidate, parent), runs) == 1 {
					return true
				}
			}
			return false
		}
		if holders(child(path, parent), runs) == 1 && !slices.ContainsFunc(runs, func(run map[string][]string) bool { return !hasOwnKey(run) }) {
			return parent
		}
	}
	return ""
}

// child cuts path one level below parent.
func child(path, parent string) string {
	rest := path[len(parent)+1:]
	end := strings.IndexAny(rest, ".[")
	if path[len(parent)] == '[' {
		end = strings.Index(rest, "]") + 1
	}
	if end <= 0 {
		return path
	}
	return path[:len(parent)+1+end]
}

func holders(parent string, runs []map[string][]string) int {
	count := 0
	for _, run := range runs {
		for path := range run {
			if isWithin(path, parent) {
				count++
				break
			}
		}
	}
	return count
}
