package kubernetes

import (
	"testing"

	"github.com/racelab/racelab/internal/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m) }
