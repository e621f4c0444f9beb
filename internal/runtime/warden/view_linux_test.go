package warden_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/warden"
)

func TestAViewShowsItsMountsToOneProgramAlone(t *testing.T) {
	labtest.Need(t, "mount namespaces", warden.ViewsAvailable())
	g, dir := NewWithT(t), t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"volume/a", "single", "covered/hidden", "covered/kept/b", "real/beside"} {
		g.Expect(os.MkdirAll(filepath.Dir(at(name)), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(at(name), []byte(name+"\n"), 0o600)).To(Succeed())
	}
	g.Expect(os.Symlink(at("real"), at("link"))).To(Succeed())
	view := &warden.View{Root: t.TempDir(), Keep: []string{at("covered/kept")}, Mounts: []warden.Mount{
		{From: at("single"), To: "/racelab-made-up/deep/file"},
		{From: at("volume"), To: at("link/new"), ReadOnly: true},
		{From: t.TempDir(), To: at("covered")},
	}}
	output, err := os.Create(at("output"))
	g.Expect(err).NotTo(HaveOccurred())
	defer output.Close()
	cmd := exec.Command("sh", "-c", `cat /racelab-made-up/deep/file real/new/a link/beside covered/kept/b; ls covered
		touch real/added; touch real/new/c 2>&- || echo read-only`)
	cmd.Dir, cmd.Stdout = dir, output
	var pool warden.Pool
	defer pool.Close()

	process, err := pool.StartIn(view, cmd, syscall.SIGKILL)

	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(process.Wait(t.Context())).To(Succeed())
	g.Expect(os.ReadFile(at("output"))).To(BeEquivalentTo("single\nvolume/a\nreal/beside\ncovered/kept/b\nkept\nread-only\n"))
	g.Expect([]string{"/racelab-made-up", at("real/new"), at("real/added")}).NotTo(ContainElement(BeAnExistingFile()))
	g.Expect(os.ReadDir(view.Root)).To(BeEmpty())

	view.Mounts[0].From = at("absent")
	g.Expect(pool.StartIn(view, cmd, syscall.SIGKILL)).Error().To(MatchError(ContainSubstring("mount /racelab-made-up/deep/file")))
}
