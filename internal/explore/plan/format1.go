package plan

import (
	"strings"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// format1 is a plan with one fault, which is of the pattern "reference" if there is none.
type format1 struct {
	Place    yamlfile.Place
	Format   int      `yaml:"format"`
	Config   []string `yaml:"config"`
	Workload string   `yaml:"workload"`
	Steps    []Step   `yaml:"steps"`
	Fault    struct {
		Place    yamlfile.Place
		Pattern  string   `yaml:"pattern"`
		Step     int      `yaml:"step"`
		Write    *Trigger `yaml:"write"`
		Conflict bool     `yaml:"conflict"`
		Kind     string   `yaml:"kind"`
		Back     int      `yaml:"back"`
		Store    string   `yaml:"store"`
		Pause    bool     `yaml:"pause"`
	} `yaml:"fault"`
}

func parseFormat1(document yamlfile.Node) (Plan, error) {
	var old format1
	if err := document.Decode(&old); err != nil {
		return Plan{}, err
	}
	p, f := Plan{Place: old.Place, Format: Format, Config: old.Config, Workload: old.Workload, Steps: old.Steps}, old.Fault
	fault := Fault{Place: f.Place, Pattern: strings.ToLower(f.Pattern), Step: f.Step, Call: f.Write, Kind: f.Kind, Back: f.Back, Store: f.Store}
	switch {
	case f.Pattern == "":
		return p, p.Place.Errorf("a plan needs a fault with a pattern")
	case Spells(f.Pattern, Reference):
		return p, nil
	case Spells(f.Pattern, "coalesce"):
		fault.Through = f.Step + 1
	case Spells(f.Pattern, "failed-write") && f.Conflict:
		fault.Variant = "conflict"
	case Spells(f.Pattern, "failover") && f.Pause:
		fault.Variant = "pause"
	}
	p.Faults = []Fault{fault}
	return p, nil
}
