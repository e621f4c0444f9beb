package state

import (
	"maps"
	"slices"
	"strings"
)

// leaf is a field, with the items of lists that it is in, the outermost first.
type leaf struct {
	Field
	in []slot
}

// slot is one item of a list.
type slot struct {
	// list is the path of the list, and item that of the item, which has its name if it has one.
	list, item string
	index      int
	isOrdered  bool
}

// arranger finds what an item's fields do not show: the order of its lists, and
// which fields share an item of a list. It works on what the masks have left.
type arranger struct {
	// unordered and ungrouped have the lists in which that varies without a fault.
	unordered, ungrouped []string
	lists                []Field
}

// arrange takes leaves that are all in the same item of depth lists.
func (a *arranger) arrange(leaves []leaf, depth int) {
	for _, items := range listsAt(leaves, depth) {
		first := items[0][0].in[depth]
		mayReorder := slices.Contains(a.unordered, first.list)
		isOrdered := first.isOrdered && !mayReorder
		names, isKeyed := namesOf(items, depth)
		switch {
		case isKeyed:
			if isOrdered && len(items) > 1 {
				a.lists = append(a.lists, Field{first.list, "[" + strings.Join(names, ", ") + "]"})
			}
			for _, item := range items {
				a.arrange(item, depth+1)
			}
		case slices.Contains(a.ungrouped, first.list):
		case isOrdered || slices.ContainsFunc(items, func(item []leaf) bool { return len(item) > 1 }):
			a.lists = append(a.lists, Field{first.list, spellList(items, depth, mayReorder)})
		}
	}
}

// listsAt returns the leaves of each item of each list at a depth.
func listsAt(leaves []leaf, depth int) [][][]leaf {
	byList := map[string]map[int][]leaf{}
	for _, l := range leaves {
		if depth >= len(l.in) {
			continue
		}
		at := l.in[depth]
		if byList[at.list] == nil {
			byList[at.list] = map[int][]leaf{}
		}
		byList[at.list][at.index] = append(byList[at.list][at.index], l)
	}
	var lists [][][]leaf
	for _, path := range slices.Sorted(maps.Keys(byList)) {
		var items [][]leaf
		for _, index := range slices.Sorted(maps.Keys(byList[path])) {
			items = append(items, byList[path][index])
		}
		lists = append(lists, items)
	}
	return lists
}

// namesOf also reports whether the paths of their fields tell the items apart.
func namesOf(items [][]leaf, depth int) (names []string, isKeyed bool) {
	for _, item := range items {
		at := item[0].in[depth]
		names = append(names, at.item[len(at.list)+1:len(at.item)-1])
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(names)))
	return names, len(items) == 1 || len(distinct) == len(items) && distinct[0] != ""
}

// spellList writes a list out, sorted unless its order counts. With mayReorder, no order within it does.
func spellList(items [][]leaf, depth int, mayReorder bool) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, spellItem(item, depth, mayReorder))
	}
	if mayReorder || !items[0][0].in[depth].isOrdered {
		slices.Sort(texts)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func spellItem(leaves []leaf, depth int, mayReorder bool) string {
	var parts []Field
	for _, l := range leaves {
		if len(l.in) == depth+1 {
			parts = append(parts, l.Field)
		}
	}
	for _, items := range listsAt(leaves, depth+1) {
		parts = append(parts, Field{items[0][0].in[depth+1].list, spellList(items, depth+1, mayReorder)})
	}
	path := leaves[0].in[depth].item
	if len(parts) == 1 && parts[0].Path == path {
		return parts[0].Value
	}
	var texts []string
	for _, part := range parts {
		texts = append(texts, strings.TrimPrefix(strings.TrimPrefix(part.Path, path), ".")+": "+part.Value)
	}
	slices.Sort(texts)
	return "{" + strings.Join(texts, ", ") + "}"
}
