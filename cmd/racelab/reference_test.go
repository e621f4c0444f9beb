package main

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/reference"
)

// make docs runs this to write the pages, since only this package has the commands.
func TestTheReferenceIsCurrent(t *testing.T) {
	g := NewWithT(t)
	pages, err := reference.Pages(os.DirFS("../.."), newRootCommand())
	g.Expect(err).NotTo(HaveOccurred())
	for name, page := range pages {
		path := filepath.Join("../../docs", name)
		if os.Getenv("RACELAB_WRITE_DOCS") != "" {
			g.Expect(os.WriteFile(path, []byte(page), 0o644)).To(Succeed())
		}
		committed, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(committed)).To(Equal(page), "docs/%s is stale; run make docs", name)
	}
}
