package explore

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/explore/pattern"
	"github.com/racelab/racelab/internal/explore/plan"
)

const specTemplate = `// Give this file a folder of its own in the operator's module, and build the
// operator before it runs.
package race_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
)

func TestRace(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, %q)
}

var _ = It(%q, func(ctx SpecContext) {
	Expect(explore.ReplayText(ctx, plan, explore.Options{%sProgress: GinkgoWriter})).To(explore.FindNothing())
})

const plan = %s
`

// specOf returns a Ginkgo test that replays the plan.
func specOf(p plan.Plan, configPath string, strict bool) (string, error) {
	p.Config = configPaths(moduleOf(configPath), configPath)
	text, err := p.Marshal(pattern.Story(p))
	if err != nil {
		return "", err
	}
	literal := "`" + string(text) + "`"
	if !strconv.CanBackquote(strings.ReplaceAll(string(text), "\n", "")) {
		literal = strconv.Quote(string(text))
	}
	options := ""
	if strict {
		options = "Strict: true, "
	}
	return fmt.Sprintf(specTemplate, p.Workload, "comes to no harm. "+pattern.Story(p), options, literal), nil
}

// moduleOf returns the root of the Go module that holds the file, or else the
// file's folder.
func moduleOf(file string) string {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return filepath.Dir(file)
}
