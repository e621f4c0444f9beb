package reports

import (
	"fmt"
	"slices"
)

// ErrorPaths tells which `if err != nil` blocks of a Go program the runs have entered.
type ErrorPaths struct {
	// Program is the import path of its main package.
	Program   string      `json:"program"`
	Total     int         `json:"total"`
	Unreached []ErrorPath `json:"unreached"`
}

// ErrorPath is one such block. File is as that of a finding's [Source].
type ErrorPath struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function,omitempty"`
}

func (p ErrorPaths) String() string {
	if len(p.Unreached) == 0 {
		return fmt.Sprintf("the runs reached all %d error paths of the operator", p.Total)
	}
	return fmt.Sprintf("no run reached %d of the %d error paths of the operator, which the report lists", len(p.Unreached), p.Total)
}

// addErrorPaths leaves, of a program that is known, those that neither search has reached.
func (c *Coverage) addErrorPaths(more ErrorPaths) {
	at := slices.IndexFunc(c.ErrorPaths, func(known ErrorPaths) bool { return known.Program == more.Program && known.Total == more.Total })
	if at < 0 {
		c.ErrorPaths = append(c.ErrorPaths, more)
		return
	}
	known := c.ErrorPaths[at].Unreached
	c.ErrorPaths[at].Unreached = slices.DeleteFunc(slices.Clone(more.Unreached), func(p ErrorPath) bool { return !slices.Contains(known, p) })
}
