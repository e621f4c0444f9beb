package shorten_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/shorten"
)

func TestTextIsCutBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{"": "", "äöü": "äöü", "äöüß": "äöü…"} {
		NewWithT(t).Expect(shorten.Text(text, 3)).To(Equal(want))
	}
}

func TestAListNeverEndsInOneMore(t *testing.T) {
	for names, want := range map[string]string{"": "", "a b c": "a, b, c", "a b c d": "a, b and 2 more"} {
		NewWithT(t).Expect(shorten.List(strings.Fields(names), 2)).To(Equal(want))
	}
}
