package trial

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/runtime/runner"
)

func TestAnImageGivesOnlyTheFilesThatNeitherTheMachineNorAVolumeHas(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	for _, name := range []string{"lab-app/a", "lab-mixed/a", "lab-mixed/certs/a", "etc/passwd", "etc/lab-app.conf", "usr/lib/lab-app.so"} {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(root, name), nil, 0o600)).To(Succeed())
	}
	g.Expect(os.Symlink("/etc", filepath.Join(root, "lab-link"))).To(Succeed())

	g.Expect(lackingFiles(root, "/", []runner.Mount{{To: "/lab-mixed/certs"}})).To(ConsistOf(
		runner.Mount{From: root + "/etc/lab-app.conf", To: "/etc/lab-app.conf"},
		runner.Mount{From: root + "/lab-app", To: "/lab-app"},
		runner.Mount{From: root + "/lab-mixed/a", To: "/lab-mixed/a"}))
}
