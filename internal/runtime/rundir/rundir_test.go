package rundir_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/runtime/rundir"
)

func TestSweepTakesOnlyFoldersOfDeadRuns(t *testing.T) {
	g := NewWithT(t)
	temp, elsewhere := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	live, err := rundir.Create()
	g.Expect(err).NotTo(HaveOccurred())
	dead, unrelated, link := filepath.Join(temp, "racelab-run-1"), filepath.Join(temp, "racelab-run-notes"), filepath.Join(temp, "racelab-run-2")
	g.Expect(os.MkdirAll(filepath.Join(dead, "site", "read-only", "inner"), 0o700)).To(Succeed())
	g.Expect(os.Chmod(filepath.Join(dead, "site", "read-only"), 0o500)).To(Succeed())
	g.Expect(os.Mkdir(unrelated, 0o700)).To(Succeed())
	g.Expect(os.Symlink(elsewhere, link)).To(Succeed())

	g.Expect([]bool{rundir.Dead(live.Path), rundir.Dead(dead)}).To(Equal([]bool{false, true}))
	g.Expect(rundir.Sweep()).To(Equal([]string{dead}))
	g.Expect([]string{live.Path, unrelated, link}).To(HaveEach(BeADirectory()))
	g.Expect(live.Remove()).To(Succeed())
	g.Expect(rundir.Dead(live.Path)).To(BeTrue())
}

func TestCreateSurvivesSweepsAtTheSameTime(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("TMPDIR", t.TempDir())
	done, swept := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(swept)
		for {
			select {
			case <-done:
				return
			default:
				_, _ = rundir.Sweep()
			}
		}
	}()
	defer func() {
		close(done)
		<-swept
	}()
	for range 300 {
		dir, err := rundir.Create()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(os.WriteFile(filepath.Join(dir.Path, "data"), nil, 0o600)).To(Succeed())
		g.Expect(dir.Remove()).To(Succeed())
	}
}
