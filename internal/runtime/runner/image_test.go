package runner_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	. "github.com/onsi/gomega"
	"github.com/testcontainers/testcontainers-go"

	. "github.com/racelab/racelab/internal/labtest"
)

// importImage makes an image of the probe, with the given Dockerfile instructions.
func importImage(t *testing.T, r underTest, instructions ...string) string {
	engine := Must(testcontainers.NewDockerClientWithOpts(r.ctx))(t)
	binary, layer := Must(os.ReadFile(r.probe))(t), &bytes.Buffer{}
	files := tar.NewWriter(layer)
	Check(t, files.WriteHeader(&tar.Header{Name: "opt/bin/probe", Mode: 0o755, Size: int64(len(binary))}))
	Must(files.Write(binary))(t)
	Check(t, files.Close())
	image := "racelab/test:" + strings.ToLower(rand.Text())
	progress := Must(engine.ImageImport(r.ctx, client.ImageImportSource{Source: layer, SourceName: "-"}, image, client.ImageImportOptions{Changes: instructions}))(t)
	Must(io.ReadAll(progress))(t)
	Check(t, progress.Close())
	t.Cleanup(func() {
		Must(engine.ImageRemove(context.Background(), image, client.ImageRemoveOptions{Force: true}))(t)
		Check(t, engine.Close())
	})
	return image
}

func expectImageKeepsItsPathAndUser(t *testing.T, r underTest) {
	g := NewWithT(t)
	spec := r.spec(t)
	given, made := filepath.Join(spec.Dir, "kubeconfig"), filepath.Join(spec.Dir, "cache")
	Check(t, os.WriteFile(given, []byte("given\n"), 0o600))
	Check(t, os.Chmod(spec.Dir, 0o700))
	spec.Binary, spec.Image = "", importImage(t, r, "ENV PATH=/opt/bin", "USER 65532:65532", `ENTRYPOINT ["probe"]`)
	spec.Args = []string{"env", "cat=/proc/self/status", "cat=" + given, "mkdir=" + filepath.Join(made, "deep")}
	status, log := r.run(t, spec)
	g.Expect(status).To(BeZero(), log)
	g.Expect(log).To(And(ContainSubstring("PATH=/opt/bin\n"), ContainSubstring("Uid:\t65532"), HaveSuffix("given\n")))
	g.Expect(Must(os.Stat(made))(t).Mode().Perm()).To(Equal(os.FileMode(0o777)), "anyone but root needs that to remove it")
	g.Expect(Must(os.Stat(spec.Dir))(t).Mode().Perm()).To(Equal(os.FileMode(0o770)))
}
