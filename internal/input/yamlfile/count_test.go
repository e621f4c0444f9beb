package yamlfile

import (
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTooManyValuesAreRefusedBeforeTheyAreParsed(t *testing.T) {
	const n = maxNodes + 1
	for name, text := range map[string]string{
		"JSON list":       "[" + strings.Repeat("0,", n) + "0]",
		"JSON object":     `{"kind":"List","items":[` + strings.Repeat(`"",`, n) + "0]}",
		"flow list":       "note: it's |\nlist: &a !!seq [" + strings.Repeat("a,", n) + "]",
		"block list":      "text: |\n  \"[\nlist:\n" + strings.Repeat("- a\n", n),
		"empty items":     "# it's\n" + strings.Repeat("-\r\n", n),
		"mapping":         "a: one\n  'two\nb:\n" + strings.Repeat(" k:\n", n/2),
		"keys alone":      "{" + strings.Repeat("a,", n/2+1) + "}",
		"second document": "plain\n--- [" + strings.Repeat("[],", n/2+1) + "]",
	} {
		data := []byte(text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := ParseManifest("big.yaml", data)
		runtime.ReadMemStats(&after)
		NewWithT(t).Expect(err).To(And(MatchError(ErrLimit), MatchError(MatchRegexp(`^big\.yaml:\d+: `))), name)
		NewWithT(t).Expect(after.TotalAlloc-before.TotalAlloc).To(BeNumerically("<", 10*len(data)), name)
	}
}

func TestPunctuationInTextIsNoValue(t *testing.T) {
	const n = maxNodes + 1
	commas := "[" + strings.Repeat("0,", n) + "]"
	for name, text := range map[string]string{
		"quoted":    `{"a": "\"` + commas + `"}`,
		"single":    `a: 'it''s ` + commas + `'`,
		"block":     "- a: |\n\n" + strings.Repeat("   - a: b\n", n/2) + "  b: c",
		"plain":     "a: one\n  " + commas,
		"a comment": "a: b # " + commas,
	} {
		NewWithT(t).Expect(checkCount("big.yaml", []byte(text))).To(Succeed(), name)
	}
}
