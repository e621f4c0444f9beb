package state

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

var (
	fromSequence = regexp.MustCompile(`DEFAULT nextval\(|IDENTITY`)
	foreignKey   = regexp.MustCompile(`^FOREIGN KEY \("?([^",)]+)"?\) REFERENCES ([^(]+)\("?([^",)]+)"?\)`)
)

// SequenceMasks hides what the rows of some tables have from a sequence: an id, or a reference to one. A transaction
// that is rolled back uses up such values. Learn sees them vary only where the sequence could be moved on beforehand.
func (r *Run) SequenceMasks(tables []string) (masks Masks) {
	for _, key := range slices.Sorted(maps.Keys(r.live)) {
		e := r.live[key]
		if e.store != history.Postgres || !slices.Contains(tables, e.kind) {
			continue
		}
		columns, parts := r.drawnColumns(e.kind), strings.Split(e.name, "/")
		for i, part := range parts {
			if slices.ContainsFunc(columns, func(column string) bool { return scalar(lookup(e.tree, column)) == part }) {
				parts[i] = "*"
			}
		}
		id := Identity{Store: e.store, Kind: e.kind, Name: strings.Join(parts, "/")}
		var own Masks
		if id.Name != e.name {
			own.Names = []NameMask{{Identity: id}}
		}
		for _, column := range columns {
			own.Fields = append(own.Fields, FieldMask{Identity: id, Path: column})
		}
		masks = masks.With(own)
	}
	return masks
}

func (r *Run) drawnColumns(table string) (drawn []string) {
	for column := range r.definitionOf(table, "columns") {
		if r.isDrawn(table, column) {
			drawn = append(drawn, column)
		}
	}
	for _, constraint := range r.definitionOf(table, "constraints") {
		if link := foreignKey.FindStringSubmatch(scalar(constraint)); link != nil && r.isDrawn(strings.ReplaceAll(link[2], `"`, ""), link[3]) {
			drawn = append(drawn, link[1])
		}
	}
	slices.Sort(drawn)
	return drawn
}

func (r *Run) isDrawn(table, column string) bool {
	return fromSequence.MatchString(scalar(r.definitionOf(table, "columns")[column]))
}

func (r *Run) definitionOf(table, part string) map[string]any {
	var parts map[string]any
	if e := r.live[history.Postgres+":"+history.PostgresSchema+"/table "+table]; e != nil {
		parts, _ = lookup(e.tree, part).(map[string]any)
	}
	return parts
}
