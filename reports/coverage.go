package reports

import (
	"slices"
)

// Coverage is what an exploration has shown, and what it has left out. It counts only plans that were judged.
type Coverage struct {
	OneFault  Share `json:"oneFault,omitzero"`
	TwoFaults Share `json:"twoFaults,omitzero"`
	// Generated counts the workloads that racelab made up, and OnGenerated the plans with a fault on one.
	Generated   Share `json:"generated,omitzero"`
	OnGenerated Share `json:"onGenerated,omitzero"`
	Left        Left  `json:"left,omitzero"`
	// Pruned counts the plans that could not differ, by reason.
	Pruned map[string]int `json:"pruned,omitempty"`
	Varied []Varied       `json:"varied,omitempty"`
	// Masked varies between runs, and Ignored is the config's. Neither is compared.
	Masked    []string  `json:"masked,omitempty"`
	Ignored   []string  `json:"ignored,omitempty"`
	ChecksOff []string  `json:"checksOff,omitempty"`
	Accounts  []Account `json:"accounts,omitempty"`
	// ErrorPaths has an entry for an operator that racelab has built.
	ErrorPaths []ErrorPaths `json:"errorPaths,omitempty"`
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
	c.Left = Left{c.Left.Plans + other.Left.Plans, c.Left.Seconds + other.Left.Seconds}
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
	for _, paths := range other.ErrorPaths {
		c.addErrorPaths(paths)
	}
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

func (s *Share) add(other Share) {
	s.Judged, s.Proposed = s.Judged+other.Judged, s.Proposed+other.Proposed
}
