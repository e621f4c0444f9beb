package settings_test

import (
	"strings"
	"testing"

	"github.com/racelab/racelab/internal/suite/settings"
)

func TestBadValuesAreNamed(t *testing.T) {
	for name, value := range map[string]string{"FOCUS": "a(", "SEED": "seven", "DURATION": "20", "REPEAT": "0", "LANES": "-1"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("RACELAB_"+name, value)
			if _, err := settings.Read(); err == nil || !strings.Contains(err.Error(), name+"="+value) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSeedZeroIsASeed(t *testing.T) {
	t.Setenv("RACELAB_SEED", "0")
	if s, err := settings.Read(); err != nil || !s.Seeded {
		t.Errorf("got %+v, %v", s, err)
	}
}
