package explore

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/locate"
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

const testTemplate = `// Put this file in a folder of the operator's module, which the tests of other
// findings may share, and build the operator before it runs.
package race_test

import (
	"testing"

	"github.com/racelab/racelab/explore"
)

func TestRace%s(t *testing.T) {
	const plan = %s
	result, err := explore.ReplayText(t.Context(), plan, explore.Options{%s})
	if err != nil {
		t.Fatal(err)
	}
	if !result.Passed() {
		t.Fatal(result)
	}
}
`

// setTests gives the finding the two tests that replay its plan.
func (f *Finding) setTests(p plan.Plan, configPath string) error {
	p.Config = []string{inProject(configPath)}
	text, err := p.Marshal(pattern.Story(p))
	if err != nil {
		return err
	}
	literal := "`" + string(text) + "`"
	if !strconv.CanBackquote(strings.ReplaceAll(string(text), "\n", "")) {
		literal = strconv.Quote(string(text))
	}
	options := ""
	if f.Level == history.LevelWarning {
		options = "Strict: true, "
	}
	f.Spec = fmt.Sprintf(specTemplate, p.Workload, "comes to no harm. "+pattern.Story(p), options, literal)
	f.Test = fmt.Sprintf(testTemplate, strings.ToUpper(f.ID), literal, strings.TrimSuffix(options, ", "))
	return nil
}

// inProject returns a config's path from the root of its module or repository. A
// plan finds that from any folder of the project, wherever it is checked out.
func inProject(configPath string) string {
	return cmp.Or(locate.Below(configPath, "go.mod"), locate.InRepository(configPath))
}

// configPaths returns where a plan in dir is to look for its config.
func configPaths(dir, configPath string) []string {
	local := inProject(configPath)
	dir, _ = filepath.Abs(dir)
	project := strings.TrimSuffix(configPath, filepath.FromSlash(local))
	relative, err := filepath.Rel(dir, configPath)
	if err != nil || strings.HasPrefix(dir, project) {
		return []string{local}
	}
	return []string{filepath.ToSlash(relative), local}
}
