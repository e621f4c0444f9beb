package reports

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Coverage is what an exploration has shown, and what it has left out. It counts only plans that were judged.
type Coverage struct {
	OneFault  Share `json:"oneFault,omitzero"`
	TwoFaults Share `json:"twoFaults,omitzero"`
	// Generated counts the workloads that racelab made up, and OnGenerated the plans with a fault on one.
	Generated   Share `json:"generated,omitzero"`
	OnGenerated Share `json:"onGenerated,omitzero"`
	// Pruned counts the plans that could not differ, by reason.
	Pruned map[string]int `json:"pruned,omitempty"`
	Varied []Varied       `json:"varied,omitempty"`
	// Masked varies between runs, and Ignored is the config's. Neither is compared.
	Masked    []string  `json:"masked,omitempty"`
	Ignored   []string  `json:"ignored,omitempty"`
	ChecksOff []string  `json:"checksOff,omitempty"`
	Accounts  []Account `json:"accounts,omitempty"`
	// Notes tell what weakened the exploration.
	Notes []string `json:"notes,omitempty"`
}

// Share is how many of some plans were judged.
type Share struct {
	Judged   int `json:"judged"`
	Proposed int `json:"proposed"`
}

// Varied is how much of an object the edits of a vary step have changed.
type Varied struct {
	Workload string `json:"workload"`
	Object   string `json:"object"`
	Edits    int    `json:"edits"`
	// Covered are those among its Fields that an edit changed.
	Covered []string `json:"covered,omitempty"`
	Fields  int      `json:"fields"`
}

// Account is how much the runs used of what a service account is granted.
type Account struct {
	Name   string       `json:"name"`
	Unused []Permission `json:"unused,omitempty"`
	// Local were used, and are granted only in the account's own namespace.
	Local []Permission `json:"local,omitempty"`
}

// Permission is one verb on one resource.
type Permission struct {
	Verb     string `json:"verb"`
	Resource string `json:"resource"`
}

// AddVaried counts further edits of an object.
func (c *Coverage) AddVaried(more Varied) {
	at := slices.IndexFunc(c.Varied, func(v Varied) bool { return v.Workload == more.Workload && v.Object == more.Object })
	if at < 0 {
		c.Varied = append(c.Varied, more)
		return
	}
	c.Varied[at].Edits += more.Edits
	c.Varied[at].Covered = union(c.Varied[at].Covered, more.Covered)
}

// Add takes in that of another search or, if isShard is set, of another share of the same.
func (c *Coverage) Add(other Coverage, isShard bool) {
	c.OneFault.add(other.OneFault)
	c.TwoFaults.add(other.TwoFaults)
	c.Generated.add(other.Generated)
	c.OnGenerated.add(other.OnGenerated)
	for reason, n := range other.Pruned {
		if c.Pruned == nil {
			c.Pruned = map[string]int{}
		}
		if isShard { // Each has pruned the same plans.
			n = max(0, n-c.Pruned[reason])
		}
		c.Pruned[reason] += n
	}
	for _, v := range other.Varied {
		c.AddVaried(v)
	}
	c.Masked, c.Ignored = union(c.Masked, other.Masked), union(c.Ignored, other.Ignored)
	c.ChecksOff, c.Notes = union(c.ChecksOff, other.ChecksOff), union(c.Notes, other.Notes)
	for _, a := range other.Accounts {
		at := slices.IndexFunc(c.Accounts, func(known Account) bool { return known.Name == a.Name })
		if at < 0 {
			c.Accounts = append(c.Accounts, a)
			continue
		}
		unused := slices.DeleteFunc(slices.Clone(a.Unused), func(p Permission) bool { return !slices.Contains(c.Accounts[at].Unused, p) })
		c.Accounts[at] = Account{a.Name, unused, union(c.Accounts[at].Local, a.Local)}
	}
}

func union[T comparable](list, more []T) []T {
	list = slices.Clip(list)
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Lines tells it in plain words. Of each list it names at most so many items.
func (c Coverage) Lines(most int) (lines []string) {
	for _, reason := range slices.Sorted(maps.Keys(c.Pruned)) {
		lines = append(lines, fmt.Sprintf("pruned %d, since %s", c.Pruned[reason], reason))
	}
	for _, v := range c.Varied {
		lines = append(lines, fmt.Sprintf("%s: %d edits of %s cover %d of its %d fields (%d%%)",
			v.Workload, v.Edits, v.Object, len(v.Covered), v.Fields, 100*len(v.Covered)/max(v.Fields, 1)))
	}
	for _, list := range []struct {
		title string
		items []string
	}{{"masked, since it varies between runs", c.Masked}, {"ignored by the config", c.Ignored}, {"checks that are off", c.ChecksOff}} {
		if len(list.items) > most {
			list.items = append(slices.Clip(list.items[:most]), fmt.Sprintf("and %d more, which the report lists", len(list.items)-most))
		}
		if len(list.items) > 0 {
			lines = append(lines, list.title+": "+strings.Join(list.items, "; "))
		}
	}
	for _, a := range c.Accounts {
		lines = append(lines, a.lines()...)
	}
	if c.OneFault.Proposed > 0 {
		judged := fmt.Sprintf("judged %d of %d plans with one fault", c.OneFault.Judged, c.OneFault.Proposed)
		if c.TwoFaults.Proposed > 0 {
			judged += fmt.Sprintf(", and %d of %d with a second fault in the recovery", c.TwoFaults.Judged, c.TwoFaults.Proposed)
		}
		lines = append(lines, judged)
	}
	if c.Generated.Proposed > 0 {
		judged := fmt.Sprintf("judged %d of %d generated workloads", c.Generated.Judged, c.Generated.Proposed)
		if c.OnGenerated.Proposed > 0 {
			judged += fmt.Sprintf(", and %d of %d plans with a fault on one", c.OnGenerated.Judged, c.OnGenerated.Proposed)
		}
		lines = append(lines, judged)
	}
	for _, note := range c.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}

// Listed is how many items of a list a terminal or a summary names.
const Listed = 20

func (a Account) lines() []string {
	lines := []string{fmt.Sprintf("the runs used every verb that the ServiceAccount %s is granted", a.Name)}
	if len(a.Unused) > 0 {
		lines[0] = fmt.Sprintf("granted to the ServiceAccount %s, and unused in every run: %s", a.Name, describePermissions(a.Unused))
	}
	if len(a.Local) > 0 {
		lines = append(lines, fmt.Sprintf("used, but granted to the ServiceAccount %s only in its own namespace, for which the run's stood: %s", a.Name, describePermissions(a.Local)))
	}
	return lines
}

// describePermissions gives "delete, patch on secrets; get on pods".
func describePermissions(permissions []Permission) string {
	verbs := map[string][]string{}
	for _, p := range permissions {
		verbs[p.Resource] = append(verbs[p.Resource], p.Verb)
	}
	var parts []string
	for _, resource := range slices.Sorted(maps.Keys(verbs)) {
		slices.Sort(verbs[resource])
		parts = append(parts, strings.Join(slices.Compact(verbs[resource]), ", ")+" on "+resource)
	}
	return strings.Join(parts, "; ")
}

func (s *Share) add(other Share) {
	s.Judged, s.Proposed = s.Judged+other.Judged, s.Proposed+other.Proposed
}
