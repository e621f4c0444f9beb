// Package release guards what the last release promised. Its testdata holds that
// release's interfaces, and files that it wrote; CONTRIBUTING.md says how to renew them.
package release

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// RecordVariable, if set, makes [Check] store the current list instead.
const RecordVariable = "RACELAB_RECORD_RELEASE"

// Check returns an error that names each line of the file that current lacks.
// Additions are no break.
func Check(path string, current []string) error {
	if os.Getenv(RecordVariable) != "" {
		return os.WriteFile(path, []byte(strings.Join(slices.Sorted(slices.Values(current)), "\n")+"\n"), 0o644)
	}
	stored, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	released := strings.FieldsFunc(string(stored), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(released) == 0 {
		return fmt.Errorf("%s is empty", path)
	}
	if lost := slices.DeleteFunc(released, func(line string) bool { return slices.Contains(current, line) }); len(lost) > 0 {
		return fmt.Errorf("the release promised these, which no longer hold:\n  %s", strings.Join(lost, "\n  "))
	}
	return nil
}
