package racelab

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

func TestALineIsWrittenThoughNoneFollows(t *testing.T) {
	g, file := NewWithT(t), gbytes.NewBuffer()
	lines := newLineBuffer(file)
	for _, line := range []string{"first", "second"} {
		g.Expect(io.WriteString(lines, line)).Error().NotTo(HaveOccurred())
		g.Eventually(file, "1m").Should(gbytes.Say(line))
	}
}
