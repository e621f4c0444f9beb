package main

import (
	"fmt"
	"slices"
	"strings"
)

// bug is a seeded one. Each is named after the situation that shows it, and needs no fault.
type bug string

const (
	// secondInstance gives every preview's Service the same name.
	secondInstance bug = "second-instance"
	// metadata builds names from the preview's, however long or dotted that is.
	metadata bug = "metadata"
	// referent does not watch the settings.
	referent bug = "referent"
	// restore takes a Secret that it does not own for a stale one.
	restore bug = "restore"
	// otherWriter replaces the annotations of the pod template.
	otherWriter bug = "other-writer"
	// badEdit starts no rollout until the last one has ended.
	badEdit bug = "bad-edit"
	// namespaceDeletion holds a preview until an Event about its end is stored.
	namespaceDeletion bug = "namespace-deletion"
	// timers does not come back when a preview's time is up.
	timers bug = "timers"
)

var bugs = []bug{secondInstance, metadata, referent, restore, otherWriter, badEdit, namespaceDeletion, timers}

// parseBugs reads names with commas between them.
func parseBugs(list string) (map[bug]bool, error) {
	has := map[bug]bool{}
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(bugs, bug(name)) {
			return nil, fmt.Errorf("unknown bug %q: use some of %v", name, bugs)
		}
		has[bug(name)] = true
	}
	return has, nil
}
