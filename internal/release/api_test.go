package release_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	. "github.com/racelab/racelab/internal/labtest"
)

// The files api_*_test.go use the documented Go names as a user's test does. A change
// that needs an edit to one of those calls breaks users, and needs a step in CHANGELOG.md.

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "shop" {
		playShop(os.Args[2])
		return
	}
	Main(m)
}

func startLab(t *testing.T, programs ...fixtures.Program) (context.Context, *racelab.Lab) {
	t.Helper()
	t.Parallel()
	host := Host(t, "process")
	Prepare(t, "process", programs...)
	ctx := Context(t)
	lab := Must(racelab.Start(ctx, racelab.Options{Host: host, Dir: t.TempDir()}))(t)
	t.Cleanup(func() { Check(t, lab.Close(ctx)) })
	return ctx, lab
}

var (
	codeSpan = regexp.MustCompile("(?s)```go.*?```|`[^`]+`")
	// qualified is such as lab.Gate, and bare such as `Release`.
	qualified = regexp.MustCompile(`\.([A-Z][a-z]\w*)`)
	bare      = regexp.MustCompile("^`([A-Z][a-z]\\w*)[`({]")
)

func TestReleasedAPITestsUseEveryDocumentedName(t *testing.T) {
	t.Parallel()
	var tests strings.Builder
	for _, path := range Must(filepath.Glob("api_*_test.go"))(t) {
		tests.Write(Must(os.ReadFile(path))(t))
	}
	// The page also has these names of others'.
	names, foreign := map[string]bool{}, map[string]bool{"Internal": true, "Second": true, "Sync": true, "AutoSyncInterval": true}
	for _, code := range codeSpan.FindAllString(string(Must(os.ReadFile("../../docs/go-api.md"))(t)), -1) {
		for _, match := range append(qualified.FindAllStringSubmatch(code, -1), bare.FindAllStringSubmatch(code, -1)...) {
			names[match[1]] = true
		}
	}
	NewWithT(t).Expect(names).To(And(HaveKey("LoseReply"), HaveKey("Coalesce")))
	for name := range names {
		used := regexp.MustCompile(`\.` + name + `\b|\b` + name + `:`).MatchString(tests.String())
		if !used && !foreign[name] {
			t.Errorf("docs/go-api.md shows %s, which no api_*_test.go uses", name)
		}
	}
}

// Each package is compiled by whoever imports racelab for a test on etcd alone.
func TestImportingTheLabBringsNoneOfExploresInput(t *testing.T) {
	t.Parallel()
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "github.com/racelab/racelab").Output()
	NewWithT(t).Expect(string(packages), err).To(And(ContainSubstring("racelab/fixtures"), Not(ContainSubstring("kustomize")), Not(ContainSubstring("client-go/informers"))))
}
