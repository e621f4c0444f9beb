package release_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/release"
)

var (
	rule = regexp.MustCompile(`(?m)^([a-z][a-z-]*):(?:[^=\n].*)?$`)
	// A user may set a variable that has a default, or one that is read as text.
	settable = regexp.MustCompile(`(?m)^([A-Z_]+) *\?=|\$\(value ([A-Z_]+)\)`)
)

// makefiles returns the text of the checkout's makefiles, by path.
func makefiles(g Gomega) map[string]string {
	paths, err := filepath.Glob("../../mk/*.mk")
	g.Expect(err).NotTo(HaveOccurred())
	files := map[string]string{}
	for _, path := range append(paths, "../../Makefile") {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		files[strings.TrimPrefix(path, "../../")] = string(text)
	}
	return files
}

// makeInterface lists the targets, and what each variable does. It runs none of their recipes.
func makeInterface(t *testing.T, files map[string]string) []string {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(filepath.Join(dir, "tools"), os.DirFS("../../tools"))).To(Succeed())
	g.Expect(os.Mkdir(filepath.Join(dir, "mk"), 0o750)).To(Succeed())
	var lines, targets, variables []string
	for path, text := range files {
		g.Expect(os.WriteFile(filepath.Join(dir, path), []byte(text), 0o600)).To(Succeed())
		for _, match := range rule.FindAllStringSubmatch(text, -1) {
			lines, targets = append(lines, "target "+match[1]), append(targets, match[1])
		}
		for _, match := range settable.FindAllStringSubmatch(text, -1) {
			variables = append(variables, match[1]+match[2])
		}
	}
	g.Expect(os.WriteFile(filepath.Join(dir, "mk", "environment.mk"), []byte("environment:\n\t@env\n"), 0o600)).To(Succeed())
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "make", args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")} // An outer make must not show.
		output, err := cmd.CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), "make %s: %s", args, output)
		return "\n" + string(output)
	}

	defaults, recipes := run("environment"), run(append(targets, "--dry-run")...)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(variables))) {
		setting := name + "=docker" // RUNTIME takes few values, and the rest take any.
		if _, rest, found := strings.Cut(defaults, "\nRACELAB_"+name+"="); found && strings.Contains(run("environment", setting), "\nRACELAB_"+setting+"\n") {
			value, _, _ := strings.Cut(rest, "\n")
			lines = append(lines, fmt.Sprintf("variable %[1]s sets RACELAB_%[1]s, by default to %q", name, value))
		} else if run(append(targets, "--dry-run", setting)...) != recipes {
			lines = append(lines, "variable "+name+" changes a recipe")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}

func TestReleasedMakeTargetsAndVariablesRemain(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(release.Check("testdata/make.txt", makeInterface(t, makefiles(g)))).To(Succeed())
}

func TestReleasedMakeGuardFailsOnABreak(t *testing.T) {
	t.Setenv(release.RecordVariable, "")
	g := NewWithT(t)
	breaks := strings.NewReplacer("\nsoak:", "\nburn-in:", "$(value FOCUS)", "", "reports/out\n", "out\n", "$(FUZZ_RUNS)", "1x")
	files := makefiles(g)
	for path, text := range files {
		files[path] = breaks.Replace(text)
	}
	g.Expect(release.Check("testdata/make.txt", makeInterface(t, files))).To(MatchError(And(
		ContainSubstring("target soak"), ContainSubstring("variable FOCUS"), ContainSubstring("variable OUT"), ContainSubstring("variable FUZZ_RUNS"))))
}
