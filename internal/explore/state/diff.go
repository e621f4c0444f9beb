package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/store/model"
)

// Damage is a way in which a run can differ from its reference.
type Damage string

// The kinds of damage.
const (
	Missing      Damage = "missing"
	Extra        Damage = "extra"
	Changed      Damage = "changed"
	ExtraCreates Damage = "extra-creates"
	ExtraDeletes Damage = "extra-deletes"
)

// Difference is one piece of damage. Want is the reference's side.
type Difference struct {
	Identity
	Damage          Damage
	Path, Want, Got string
}

func (d Difference) String() string {
	switch d.Damage {
	case Missing:
		return fmt.Sprintf("%s is missing (%s instead of %s)", d.Identity, d.Got, d.Want)
	case Extra:
		return fmt.Sprintf("%s should not be there (%s instead of %s)", d.Identity, d.Got, d.Want)
	case ExtraCreates:
		return fmt.Sprintf("%s was created too often (%s instead of %s)", d.Identity, d.Got, d.Want)
	case ExtraDeletes:
		return fmt.Sprintf("%s was deleted too often (%s instead of %s)", d.Identity, d.Got, d.Want)
	}
	return fmt.Sprintf("%s has %s = %.200s instead of %.200s", d.Identity, d.Path, d.Got, d.Want)
}

// Signature is equal for differences that show the same damage: it leaves out
// names and values.
func Signature(differences []Difference) string {
	var parts []string
	for _, d := range differences {
		damage := string(d.Damage)
		if d.Damage == Extra && d.Want == "0" && model.IsService(d.Store) {
			damage = "leaked" // A duplicate comes from the code that creates, and this from the code that deletes.
		}
		parts = append(parts, strings.Join([]string{d.Store, d.Kind, damage, d.Path}, " "))
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "; ")
}

// Equal reports whether the views agree in state and in churn.
func (v View) Equal(other View) bool {
	return v.showsTheSame(other) && len(v.hidden.broken(other.Ties))+len(other.hidden.broken(v.Ties)) == 0
}

// showsTheSame leaves out what is behind the masks.
func (v View) showsTheSame(other View) bool {
	return slices.Equal(v.Churn, other.Churn) && slices.EqualFunc(v.Items, other.Items, Item.equal)
}

func (i Item) equal(other Item) bool {
	return i.Identity == other.Identity && slices.Equal(i.Fields, other.Fields) && slices.Equal(i.Lists, other.Lists)
}

func (v View) itemsOf(id Identity) []Item {
	first, _ := slices.BinarySearchFunc(v.Items, id, func(item Item, id Identity) int { return item.compare(id) })
	end := first
	for end < len(v.Items) && v.Items[end].Identity == id {
		end++
	}
	return slices.Clone(v.Items[first:end])
}

// StateDiff compares got with the nearest of the reference's states at a step.
// The gravest difference comes first.
func (r Reference) StateDiff(step int, got View) []Difference {
	var nearest []Difference
	for i, want := range r.Steps[step] {
		var differences []Difference
		for _, id := range identities(slices.Concat(want.Items, got.Items)) {
			differences = append(differences, diffItems(id, want.itemsOf(id), got.itemsOf(id))...)
		}
		for _, broken := range got.hidden.broken(want.Ties) {
			if !slices.ContainsFunc(differences, broken.followsFrom) {
				differences = append(differences, broken)
			}
		}
		if i == 0 || len(differences) < len(nearest) {
			nearest = differences
		}
	}
	if r.Masks.ByMeaning {
		for i, d := range nearest {
			nearest[i].Want, nearest[i].Got = excerpts(d.Want, d.Got)
		}
	}
	return r.gravestFirst(nearest)
}

// followsFrom reports whether another difference already tells of d's field.
func (d Difference) followsFrom(other Difference) bool {
	return d.Identity == other.Identity && (other.IsOfExistence() || isWithin(other.Path, d.Path))
}

// ChurnDiff finds the creations and deletions beyond those of any reference run.
// Fewer are no damage: an operator that sees two edits as one has less to do.
func (r Reference) ChurnDiff(step int, got View) []Difference {
	most := map[Identity]Churn{}
	for _, view := range r.Steps[step] {
		for _, c := range view.Churn {
			most[c.Identity] = Churn{Created: max(c.Created, most[c.Identity].Created), Deleted: max(c.Deleted, most[c.Identity].Deleted)}
		}
	}
	var differences []Difference
	for _, c := range got.Churn {
		if c.Harmless {
			continue
		}
		if want := most[c.Identity].Created; c.Created > want {
			differences = append(differences, counted(c.Identity, ExtraCreates, want, c.Created))
		}
		if want := most[c.Identity].Deleted; c.Deleted > want {
			differences = append(differences, counted(c.Identity, ExtraDeletes, want, c.Deleted))
		}
	}
	return r.gravestFirst(differences)
}

// Changes returns the fields in which two states of one item differ.
func Changes(before, after Item) []Difference {
	return diffItems(after.Identity, []Item{before}, []Item{after})
}

// Value returns the values at a path, or "".
func (i Item) Value(path string) string {
	var values []string
	for _, field := range slices.Concat(i.Fields, i.Lists) {
		if field.Path == path {
			values = append(values, field.Value)
		}
	}
	slices.Sort(values)
	return strings.Join(values, ", ")
}

func counted(id Identity, damage Damage, want, got int) Difference {
	return Difference{Identity: id, Damage: damage, Want: fmt.Sprint(want), Got: fmt.Sprint(got)}
}

// diffItems compares two multisets. It may change both.
func diffItems(id Identity, want, got []Item) []Difference {
	switch {
	case len(got) < len(want):
		return []Difference{counted(id, Missing, len(want), len(got))}
	case len(got) > len(want):
		return []Difference{counted(id, Extra, len(want), len(got))}
	}
	want = slices.DeleteFunc(want, func(item Item) bool {
		at := slices.IndexFunc(got, item.equal)
		if at >= 0 {
			got = slices.Delete(got, at, at+1)
		}
		return at >= 0
	})
	var differences []Difference
	for i := range want {
		fields := diffFields(id, want[i].Fields, got[i].Fields)
		differences = append(differences, fields...)
		for _, d := range diffFields(id, want[i].Lists, got[i].Lists) {
			if !slices.ContainsFunc(fields, d.followsFrom) {
				differences = append(differences, d)
			}
		}
	}
	return differences
}

func diffFields(id Identity, want, got []Field) []Difference {
	var differences []Difference
	for _, v := range variations([]map[string][]string{valuesByPath(want), valuesByPath(got)}) {
		differences = append(differences, Difference{
			Identity: id, Damage: Changed, Path: v.path,
			Want: cmp.Or(strings.Join(v.runs[0], ", "), "nothing"), Got: cmp.Or(strings.Join(v.runs[1], ", "), "nothing"),
		})
	}
	return differences
}

func valuesByPath(fields []Field) map[string][]string {
	values := map[string][]string{}
	for _, field := range fields {
		values[field.Path] = append(values[field.Path], field.Value)
	}
	for _, list := range values {
		slices.Sort(list)
	}
	return values
}

func identities(items []Item) []Identity {
	var ids []Identity
	for _, item := range items {
		ids = append(ids, item.Identity)
	}
	slices.SortFunc(ids, Identity.compare)
	return slices.Compact(ids)
}
