package explore_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
)

// leak matches the values of the test, also in base64 at any offset.
var leak = regexp.MustCompile(`(MADEUP|TUFERVVQ|1BREVVU|NQURFVV).{0,40}`)

func TestNoValueOfASecretIsPrintedOrWrittenAndThePlanReplays(t *testing.T) {
	t.Parallel()
	labtest.NeedServers(t)
	g, dir := NewWithT(t), folderWith(t, "leaker")
	var progress bytes.Buffer
	options := explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Out: filepath.Join(dir, "out"), Runtime: "process", Progress: &progress}
	g.Expect(os.WriteFile(options.Config, []byte(`
operator: {command: [./leaker, "${NAMESPACE}"], env: {LICENCE: "${secret:licence/code}"}}
manifests: [{apiVersion: v1, kind: Secret, metadata: {name: licence}, stringData: {code: MADEUPlicence}}]
patterns: [lost-reply]
references: 2
settle: {patience: 1s, deadline: 3s}
workloads: [{name: w, steps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {a: 'MADEUP "given" &'}}}]}]
`), 0o600)).To(Succeed())
	expectOneFindingAndNoLeak := func(result explore.Result, err error) explore.Finding {
		t.Helper()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(result.Findings).To(HaveExactElements(HaveField("Differences", HaveExactElements(ContainSubstring("Secret own")))), result.String())
		g.Expect(leak.FindString(progress.String() + result.String())).To(BeEmpty())
		g.Expect(filepath.WalkDir(options.Out, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path) // A folder has none.
			data = bytes.ReplaceAll(data, []byte("reconciling\n"), nil)
			g.Expect(string(leak.Find(data))).To(BeEmpty(), path)
			return err
		})).To(Succeed())
		return result.Findings[0]
	}

	finding := expectOneFindingAndNoLeak(explore.Run(t.Context(), options))
	g.Expect(finding.Source).To(HaveField("File", HaveSuffix("leaker/main.go")))
	g.Expect(os.ReadFile(filepath.Join(finding.Dir, "operator.log"))).To(WithTransform(
		regexp.MustCompile(`(?s)using "sha256:\w+", sha256:\w+ and sha256:.*\[racelab cut \d+ bytes`).Match, BeTrue()))
	options.Out = filepath.Join(dir, "again")
	expectOneFindingAndNoLeak(explore.ReplayText(t.Context(), strings.Split(finding.Test, "`")[1], options))
}
