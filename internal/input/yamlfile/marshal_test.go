package yamlfile

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
)

type target struct {
	Name string `yaml:"name"`
}

// object is written and read as the objects and patches of a plan are.
type object struct{ JSON string }

func (o object) MarshalYAML() (any, error) {
	var value any
	err := kubejson.Unmarshal([]byte(o.JSON), &value)
	return value, err
}

func (o *object) DecodeYAML(n Node) error {
	data, err := n.JSON()
	o.JSON = string(data)
	return err
}

type record struct {
	target  `yaml:",inline"`
	Words   []string          `yaml:"words,omitempty"`
	Env     map[string]string `yaml:"env,omitempty"`
	Seed    int64             `yaml:"seed"`
	Share   float64           `yaml:"share"`
	Retry   bool              `yaml:"retry"`
	Timeout time.Duration     `yaml:"timeout"`
	Other   *target           `yaml:"other"`
	Objects []object          `yaml:"objects,omitempty"`
	Patch   json.RawMessage   `yaml:"patch,omitempty"`
}

func anyText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom(append([]string{
		"\n", "\n", "\n", " ", "  ", "\t", "\r", "\r\n", "\u0085", "\u2028", "\ufeff", "\u00a0", "\x00", "---", "- ", "? ", ": ", " #", "|", ">", "%", "a",
		strings.Repeat("long ", 250),
	}, typedScalars...))
	joined := rapid.Map(rapid.SliceOfN(pieces, 0, 5), func(s []string) string { return strings.Join(s, "") })
	return rapid.OneOf(rapid.SampledFrom(typedScalars), joined, joined, rapid.String())
}

func anyFloat() *rapid.Generator[float64] {
	return rapid.Float64().Filter(func(f float64) bool { return f != 0 && !math.IsInf(f, 0) })
}

func anyValue(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{anyText().AsAny(), rapid.Int64().AsAny(), anyFloat().AsAny(), rapid.SampledFrom([]any{nil, true, false})}
	if depth > 0 {
		inner := anyValue(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(anyText(), inner, 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	anyBytes := rapid.OneOf(anyText(), anyText(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	values := anyValue(3)
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		value, err := json.Marshal(values.Draw(t, "value"))
		g.Expect(err).NotTo(HaveOccurred())
		want := record{
			target: target{anyBytes.Draw(t, "name")},
			Words:  rapid.SliceOfN(anyBytes, 1, 3).Draw(t, "words"),
			Env:    rapid.MapOfN(anyBytes, anyBytes, 1, 3).Draw(t, "env"),
			Seed:   rapid.Int64().Draw(t, "seed"), Share: anyFloat().Draw(t, "share"), Retry: rapid.Bool().Draw(t, "retry"),
			Timeout: time.Duration(rapid.Int64Min(0).Draw(t, "timeout")),
			Other:   rapid.SampledFrom([]*target{nil, {}}).Draw(t, "other"),
			Objects: []object{{string(value)}}, Patch: value,
		}
		text, err := Marshal(want)
		g.Expect(err).NotTo(HaveOccurred())
		documents, err := Parse("plan.yaml", text)
		g.Expect(err).NotTo(HaveOccurred(), "%s", text)
		g.Expect(documents).To(HaveLen(1))
		var got record
		g.Expect(documents[0].Decode(&got)).To(Succeed(), "%s", text)
		g.Expect(got).To(Equal(want), "%s", text)
	})
}

func TestOrdinaryValuesAreWrittenPlainly(t *testing.T) {
	g := NewWithT(t)
	text, err := Marshal(record{target: target{"size(objects) > 1"}, Words: []string{"./client", "${PORT_1}", "on", "a\nb\n"}, Timeout: time.Minute})
	g.Expect(string(text), err).To(Equal(`name: size(objects) > 1
words:
  - ./client
  - ${PORT_1}
  - "on"
  - |
    a
    b
seed: 0
share: 0
retry: false
timeout: 1m0s
`))
	for _, unreadable := range []any{math.NaN(), -time.Second, time.Time{}, map[int]int{1: 1}} {
		g.Expect(Marshal(unreadable)).Error().To(HaveOccurred())
	}
}
