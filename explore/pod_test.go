package explore_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/warden"
)

const residentConfig = `
operator: {deployment: resident, command: [./resident], %s}
manifests: [install.yaml, %s]
references: 2
patterns: [crash]
settle: {patience: 1s, deadline: 2s}
workloads: [{name: w, steps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: in}}}]}]
invariants:
  - eventually: >-
      object.ConfigMap.out.data == {'greeting': 'hello from resident', 'apart': 'true', 'mark': 'seen', 'app': 'resident',
      'colour': 'green', 'single': 'hello', 'team': 'blue', 'isReadOnly': 'true', 'hasScratch': 'true'}
`

// residentProject returns the options that explore testdata/resident, with further keys and manifests.
func residentProject(t *testing.T, keys, manifests string) explore.Options {
	t.Helper()
	labtest.NeedServers(t)
	labtest.Need(t, "mount namespaces", warden.ViewsAvailable())
	dir := folderWith(t, "resident")
	labtest.Check(t, os.CopyFS(dir, os.DirFS("testdata/resident")))
	options := explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Out: filepath.Join(dir, "out"), Runtime: "process"}
	labtest.Check(t, os.WriteFile(options.Config, fmt.Appendf(nil, residentConfig, keys, manifests), 0o600))
	return options
}

// Its Lease never runs out, so a run that met another's, or its own after a crash, would fail.
// So would one that took the silence of its warm-up for the end of its start.
func TestOperatorsInTheirPodsRunSideBySide(t *testing.T) {
	t.Parallel()
	g, options := NewWithT(t), residentProject(t, "args: [--warm-up=4s]", "injected.yaml")
	var progress bytes.Buffer
	options.Progress = &progress

	result := labtest.Must(explore.Run(t.Context(), options))(t)

	g.Expect(result.Passed()).To(BeTrue(), result.String())
	g.Expect(filepath.Glob(filepath.Join(options.Out, "_logs", "control-plane-*"))).To(HaveLen(1))
	g.Expect(progress.String()).To(ContainSubstring("not run: metrics-proxy\n"))
	g.Expect("/etc/resident").NotTo(BeAnExistingFile())
}

func TestAnOperatorServesWebhooksUnderItsOwnCA(t *testing.T) {
	t.Parallel()
	options := residentProject(t, "args: [--own-ca]", "own-ca.yaml")
	options.Lanes = 1 // Each run then finds the control plane as the one before has left it.

	result := labtest.Must(explore.Run(t.Context(), options))(t)

	g := NewWithT(t)
	g.Expect(result.Passed()).To(BeTrue(), result.String())
	g.Expect(filepath.Glob(filepath.Join(options.Out, "_logs", "control-plane-*"))).To(HaveLen(1))
}

func TestTheFirstFailedStartEndsTheSearch(t *testing.T) {
	t.Parallel()
	g, options := NewWithT(t), residentProject(t, "args: [--no-such-flag]", "injected.yaml")
	text := strings.Replace(string(labtest.Must(os.ReadFile(options.Config))(t)), "references: 2", "references: 8", 1)
	labtest.Check(t, os.WriteFile(options.Config, []byte(text), 0o600))
	options.Lanes = 1

	result, err := explore.Run(t.Context(), options)

	g.Expect(result.Passed()).To(BeFalse())
	g.Expect(fmt.Sprint(result, err)).To(MatchRegexp(`(?s)would not start.*-no-such-flag`))
	g.Expect(filesNamed(t, options.Out, "operator.log")).To(BeNumerically("<=", 2), "one for a lane, and one for the report")
}

func filesNamed(t *testing.T, root, name string) (n int) {
	t.Helper()
	labtest.Check(t, filepath.WalkDir(root, func(_ string, entry os.DirEntry, err error) error {
		if err == nil && entry.Name() == name {
			n++
		}
		return err
	}))
	return n
}
