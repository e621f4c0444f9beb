package explore_test

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
)

// folderWith builds a program of testdata into a new folder.
func folderWith(t *testing.T, program string) string {
	t.Helper()
	dir := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir, "./testdata/"+program).CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s", output)
	return dir
}
