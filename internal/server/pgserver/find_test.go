package pgserver_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/server/pgserver"
)

// A server that the user named is never replaced by a download or an image.
func TestUnfitNamedServerIsRefusedWithAdvice(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("RACELAB_POSTGRES_IMAGE", "")
	for version, want := range map[string]string{"postgres (PostgreSQL) 14.9": "14.9, which is too old", "hello": "does not report a PostgreSQL version"} {
		binary := filepath.Join(t.TempDir(), "postgres")
		g.Expect(os.WriteFile(binary, []byte("#!/bin/sh\necho '"+version+"'\n"), 0o755)).To(Succeed())
		t.Setenv("RACELAB_POSTGRES_BINARY", binary)
		for _, runtime := range []string{"process", "docker"} {
			g.Expect(pgserver.Find(t.Context(), nil, runtime)).Error().To(MatchError(And(ContainSubstring(want), ContainSubstring(pgserver.Advice))))
		}
	}
}
