package yamlfile

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	kubectl "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks try others.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// readByKubectl returns the documents that kubectl would send.
func readByKubectl(text string) ([]string, error) {
	var documents []string
	for decoder := kubectl.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(document) > 0 && string(document) != "null" {
			documents = append(documents, string(document))
		}
	}
}

var typedScalars = []string{
	"", "~", "null", "on", "No", "y", "true", "0", "-0", "010", "0o17", "0x1F", "0b11", "1_000", "+1", "1.0", "1e3", ".5", "-.5e-3",
	"9223372036854775807", "18446744073709551615", "1e400", "1:20", "2001-01-02", "2001-01-02 03:04:05", "1.2.3", "-a", "--", "...", "<<", "=",
	"a b", "a,b", "a#b", "a:b", "a # note", "é😀", `a\n`, "'it''s'", `'on'`, `"1"`, `"\t\e\0\x85\u2028\ufeff\U0001F600"`, `" a "`,
	"!!str 1", "!!str", `!!int "1"`, "!!float 1", "!!binary aGk=", "!own 1", "[a, on, {b: 1}, c: d]", "{}", "[]", "*text", "*base",
}

// typedValue draws what may follow "key:" or "-" at the given indentation.
func typedValue(t *rapid.T, indent string, depth int) string {
	inner := indent + "  "
	var out strings.Builder
	switch rapid.IntRange(0, min(4, 2+depth)).Draw(t, "form") {
	case 0:
		return " " + rapid.SampledFrom(typedScalars).Draw(t, "scalar") + "\n"
	case 1:
		out.WriteString(" " + rapid.SampledFrom([]string{"|", "|-", "|+", ">", ">-", ">+", "|2", ">2"}).Draw(t, "header") + "\n")
		lines := rapid.SampledFrom([]string{"", "run", "  --flag", "a: b ", "# text", "---", "x\ty", "\tz"})
		for _, line := range rapid.SliceOfN(lines, 0, 4).Draw(t, "lines") {
			out.WriteString(inner + line + "\n")
		}
	case 2:
		quote := rapid.SampledFrom([]string{"", `"`, "'"}).Draw(t, "quote")
		return " " + quote + "one\n" + rapid.SampledFrom([]string{"", "\n"}).Draw(t, "gap") + inner + "two" + quote + "\n"
	case 3:
		out.WriteString("\n")
		for range rapid.IntRange(1, 3).Draw(t, "items") {
			out.WriteString(inner + "-" + typedValue(t, inner, depth-1))
		}
	case 4:
		out.WriteString("\n")
		keys := rapid.SampledFrom([]string{"a", "b", "on", "1", "1.50", `"no"`, "a b", "<<", "? " + strings.Repeat("k", 1100) + "\n" + inner})
		for _, key := range rapid.SliceOfN(keys, 1, 4).Draw(t, "keys") {
			if key == "<<" {
				out.WriteString(inner + "<<: *base\n")
			} else {
				out.WriteString(inner + key + ":" + typedValue(t, inner, depth-1))
			}
		}
	}
	return out.String()
}

func TestDocumentsAndTheirPartsAreWhatKubectlReads(t *testing.T) {
	drawn, compared := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		drawn++
		var texts []string
		for range rapid.IntRange(1, 2).Draw(t, "documents") {
			texts = append(texts, "anchors: [&text 'no', &base {a: yes, c: 3}]\nvalue:"+typedValue(t, "", 3))
		}
		text := strings.Join(texts, rapid.SampledFrom([]string{"---\n", "--- # next\n---\n", "...\n---\n", "---\n\ufeff"}).Draw(t, "separator"))
		text = strings.TrimSuffix(text, rapid.SampledFrom([]string{"", "\n"}).Draw(t, "cut"))
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		want, err := readByKubectl(text)
		if err != nil {
			return
		}
		compared++
		g := NewWithT(t)
		documents, err := ParseManifest("in.yaml", []byte(text))
		g.Expect(err).NotTo(HaveOccurred(), text)
		g.Expect(documents).To(HaveLen(len(want)))
		for i, document := range documents {
			g.Expect(document.JSON()).To(BeEquivalentTo(want[i]), text)
			var whole struct{ Value json.RawMessage }
			g.Expect(json.Unmarshal([]byte(want[i]), &whole)).To(Succeed())
			part, _ := document.Field("value")
			g.Expect(part.JSON()).To(BeEquivalentTo(whole.Value), text)
		}
	})
	NewWithT(t).Expect(compared).To(BeNumerically(">", drawn/2))
}

// convertAll gives each document's line and JSON.
func convertAll(text string) ([]string, error) {
	documents, err := ParseManifest("in.yaml", []byte(text))
	var all []string
	for _, document := range documents {
		data, err := document.JSON()
		if err != nil {
			return nil, err
		}
		all = append(all, fmt.Sprintf("%d %s", document.Line, data))
	}
	return all, err
}

func TestDocumentsKeepTheirValuesAndLines(t *testing.T) {
	long := strings.Repeat("x", 4093)
	for text, want := range map[string][]string{
		"a: >\n  run\n    --flag\n":                 {`1 {"a":"run\n  --flag\n"}`},
		"a:\n  - |\n\n    echo a\n":                 {`1 {"a":["\necho a\n"]}`},
		"---\n# one\na: 1\n---\n---\n\nb: 2":        {`3 {"a":1}`, `7 {"b":2}`},
		"\xff\xfea\x00:\x00 \x00\xe9\x00":           {`1 {"a":"é"}`},
		"a: {b: 1, b: 2}":                           {`1 {"a":{"b":2}}`},
		"b: 1\na: " + long:                          {`1 {"a":"` + long + `","b":1}`},
		`{"a": "\ud83d\ude00\/"}`:                   {`1 {"a": "\ud83d\ude00\/"}`},
		"\n{\"a\":\n\t1}\n{\"b\": 2}{\"c\": 3}\n":   {"2 {\"a\":\n\t1}", `4 {"b": 2}`, `4 {"c": 3}`},
		"{\"a\": \"\\ud83d\\ude00\"}\n---\nb: on\n": {`1 {"a": "\ud83d\ude00"}`, `3 {"b":true}`},
		// kubectl refuses these, or loses a document.
		"%YAML 1.1\n---\na: on\n--- {b: 2}\n": {`3 {"a":true}`, `4 {"b":2}`},
		"a: &x 1\n---\nb: *x\n":               {`1 {"a":1}`, `3 {"b":1}`},
		"a: 1\r---\rb: 2\r":                   {`1 {"a":1}`, `3 {"b":2}`},
		"---\r---\rb: 2\r":                    {`3 {"b":2}`},
	} {
		NewWithT(t).Expect(convertAll(text)).To(Equal(want), text)
	}
}

func TestMistakesKeepTheirLines(t *testing.T) {
	large := "a0: &a0 " + strings.Repeat("x", 10000)
	for i := range 5 {
		large += fmt.Sprintf("\na%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for text, want := range map[string]string{
		"a: 1\n---\nb:\n  c: [1,\n    .nan]\n": `in.yaml:5: ".nan" has no form in JSON`,
		"a: 1\n---\nb:\n  ~: 1\n":              "in.yaml:4: unsupported map key",
		"a: 1\n---\nb: 1\nc: d: e\n":           "in.yaml:4: invalid YAML",
		"a: 1\n---\nkind: A\nkind: B\n":        `in.yaml:4: the key "kind" is already set on line 3`,
		"{\"a\": 1,\n \"a\": 2}":               `in.yaml:2: the key "a" is already set on line 1`,
		"{}\n{}\n\n{\"a\" 1}\n":                "in.yaml:4: invalid JSON",
		"a: 1\nb: caf\xe9\n":                   "in.yaml:2: this line is not UTF-8",
		"\ufeffa: 1\nb: caf\xe9\n":             "in.yaml:2: this line is not UTF-8",
		"a\x00:\x00 \x001\x00":                 "save the file as UTF-8",
		"a: 1\nb: 2\nc: \x1b[0m\n":             "in.yaml:3: invalid YAML: control characters",
		"```yaml\na: 1\n```\n":                 "remove the ``` lines",
		"{\n// ours\n\"a\": 1\n, \"b\": 2}":    "JSON has no // comments",
		large:                                  "in.yaml:1: with its aliases expanded, the file is larger than the limit of 32 MiB",
	} {
		NewWithT(t).Expect(convertAll(text)).Error().To(MatchError(ContainSubstring(want)))
	}
}
