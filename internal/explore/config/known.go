package config

import (
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/findingid"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Known is a finding that is listed, and is no cause for exit 1.
type Known struct {
	// ID is the finding's id.
	ID string `yaml:"id"`
	// Reason is why you accept it.
	Reason string `yaml:"reason"`
	// Level is `warning` to accept only a warning. An error with that id then still fails.
	Level history.Level `yaml:"level"`
}

// DecodeYAML also accepts the id alone.
func (k *Known) DecodeYAML(n yamlfile.Node) error {
	if n.IsText() {
		k.ID = n.Value
	} else if err := n.DecodeFields(k); err != nil {
		return err
	}
	k.ID = strings.ToLower(k.ID)
	switch {
	case !findingid.IsValid(k.ID):
		return n.Place().Errorf("%q is no id of a finding, which is 12 hex digits, as in {id: 9f2c41d07ab3, reason: ...}", k.ID)
	case k.Level != "" && k.Level != history.LevelError && k.Level != history.LevelWarning:
		return n.Place().Errorf("the level of a known finding is error or warning, not %q", k.Level)
	}
	return nil
}

// Covers reports whether it stands for a finding.
func (k Known) Covers(id string, level history.Level) bool {
	return findingid.Match(k.ID, id) && (k.Level != history.LevelWarning || level == k.Level)
}
