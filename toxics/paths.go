package toxics

import (
	"slices"
	"strings"
)

// Path is one direction between two parts: all that From sends to To,
// whichever of them opened the connection.
type Path struct{ From, To string }

func (p Path) reverse() Path { return Path{From: p.To, To: p.From} }

// Paths is what a network fault acts on. As a partition, it says who cannot
// hear whom.
type Paths []Path

// OneWay is the paths from one part to each of the others.
func OneWay(from string, to ...string) Paths {
	var paths Paths
	for _, other := range to {
		if other != from {
			paths = append(paths, Path{From: from, To: other})
		}
	}
	return paths
}

// Between is both directions between one part and each of the others. Cutting
// it isolates the part.
func Between(part string, others ...string) Paths { return Split([]string{part}, others) }

// Split is both directions between two groups. A part that is in neither still
// reaches both, as a bridge.
func Split(a, b []string) Paths {
	var paths Paths
	for _, part := range a {
		for _, path := range OneWay(part, b...) {
			if !slices.Contains(paths, path) {
				paths = append(paths, path, path.reverse())
			}
		}
	}
	return paths
}

// String lists the paths, as in "m0 ↔ m1, m0 → m2".
func (paths Paths) String() string {
	var texts []string
	for i, path := range paths {
		switch back := slices.Index(paths, path.reverse()); {
		case back < 0:
			texts = append(texts, path.From+" → "+path.To)
		case back > i:
			texts = append(texts, path.From+" ↔ "+path.To)
		}
	}
	return strings.Join(texts, ", ")
}

func (paths Paths) parts() []string {
	var parts []string
	for _, path := range paths {
		parts = append(parts, path.From, path.To)
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}
