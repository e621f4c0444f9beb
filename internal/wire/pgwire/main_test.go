package pgwire_test

import (
	"flag"
	"testing"
)

// TestMain makes property tests repeatable. -rapid.seed=0 tries other cases.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
