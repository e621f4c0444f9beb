package config

import (
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Checks has the level that the user gave each named check.
type Checks check.Levels

// DecodeYAML accepts the known checks and levels.
func (c *Checks) DecodeYAML(n yamlfile.Node) error {
	if n.IsText() || n.IsList() {
		return n.Place().Errorf("expected pairs such as hot-loop: warning")
	}
	*c = Checks{}
	for pair := range slices.Chunk(n.Items(), 2) {
		var name string
		var level history.Level
		if err := plan.Choose(pair[0], "check", &name, append(check.Names(), check.MakesProgress)); err != nil {
			return err
		}
		if pair[1].Value == "false" { // A YAML 1.1 formatter makes that of a bare off.
			level = check.Off
		} else if err := plan.Choose(pair[1], "level", &level, []history.Level{history.LevelError, history.LevelWarning, check.Off}); err != nil {
			return err
		}
		(*c)[name] = level
	}
	return nil
}
