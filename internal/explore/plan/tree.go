package plan

import (
	"maps"
	"slices"
	"strconv"
)

// Leaf is a text, number or truth value in decoded JSON.
type Leaf struct {
	// Path has the keys and list indexes that lead to it.
	Path  []string
	Value any
}

// Leaves lists those of a tree, in a fixed order.
func Leaves(tree any) []Leaf {
	var leaves []Leaf
	var walk func(path []string, node any)
	walk = func(path []string, node any) {
		switch n := node.(type) {
		case nil:
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(n)) {
				walk(append(slices.Clip(path), key), n[key])
			}
		case []any:
			for i, child := range n {
				walk(append(slices.Clip(path), strconv.Itoa(i)), child)
			}
		default:
			leaves = append(leaves, Leaf{path, n})
		}
	}
	walk(nil, tree)
	return leaves
}

// ReplaceTexts returns a copy of a tree with each text replaced. The keys stay.
func ReplaceTexts(tree any, replace func(string) string) any {
	return Rewrite(tree, func(key string) string { return key }, func(text string) any { return replace(text) })
}

// Rewrite returns a copy of a tree with each key renamed, and any value in place of each text.
func Rewrite(tree any, rename func(key string) string, replace func(text string) any) any {
	switch node := tree.(type) {
	case string:
		return replace(node)
	case []any:
		out := make([]any, len(node))
		for i, child := range node {
			out[i] = Rewrite(child, rename, replace)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(node))
		for _, key := range slices.Sorted(maps.Keys(node)) { // Two keys may get one name.
			out[rename(key)] = Rewrite(node[key], rename, replace)
		}
		return out
	}
	return tree
}
