package state

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
)

func withText(object, text string) string {
	return fmt.Sprintf("%s: data: {v: %s}", object, history.ValueOf(text))
}

func file(text string) *Run { return holding(withText("ConfigMap a", text)) }

func TestOnlyTheWordThatVariesIsMasked(t *testing.T) {
	pem := func(body string) string {
		return "-----BEGIN CERTIFICATE-----\n" + body + "\n-----END CERTIFICATE-----\n"
	}
	for _, c := range []struct{ runs, right, wrong []string }{
		{
			[]string{"mode strict\nid k3j9\n", "mode strict\nid 0a+f/=\n"},
			[]string{"mode strict\nid z;z\n"}, []string{"mode \nid k3j9\n", "mode strict\nid \n", "mode strict\n", "mode strict\nid a b\n"},
		},
		{
			[]string{`url="db://app:k3j9@db:5432/a"`, `url="db://app:x-1@db:5432/a"`},
			[]string{`url="db://app:q@db:5432/a"`}, []string{`url="db://app:@db:5432/a"`, `url="db://app:q@db:5432/b"`},
		},
		{[]string{`key="k3j9"`, `key="zzz1"`}, []string{`key="a"`}, []string{`key=""`}},
		{[]string{"k3j9\nstrict", "zzz1\nstrict"}, []string{"a\nstrict"}, []string{"a\nloose"}},
		{[]string{"peer 10.0.0.5 up", "peer 10.0.0.9 up"}, []string{"peer 10.1.2.3 up"}, []string{"peer 10.0.0.5 down"}},
		{[]string{"a: b c; on", "a: d; on"}, []string{"a: e f g; on"}, []string{"a: d; off"}},
		{[]string{"tls on\n" + pem("AAAA\nsame"), "tls on\n" + pem("BBBB\nsame")}, []string{"tls on\n" + pem("C\nD\nE")}, []string{"tls off\n" + pem("AAAA\nsame"), "tls on\n"}},
		{[]string{"a=1\nb=2\nc=3", "b=2\na=1\nc=3"}, []string{"c=3\nb=2\na=1"}, []string{"a=1\nb=2"}},
		{[]string{"aa,bb,cc", "aa,cc,bb"}, []string{"cc,aa,bb"}, []string{"aa,bb"}},
		{[]string{"sha256:0123456789abcdef", "sha256:fedcba9876543210"}, []string{"any text"}, []string{"", "\n"}},
		{[]string{"k3j9", "", "zzz1"}, []string{"", "a"}, nil},
	} {
		var runs []*Run
		for _, text := range c.runs {
			runs = append(runs, file(text))
		}
		g, reference := NewWithT(t), referenceOf(NewMasks(nil), runs...)
		g.Expect(reference.Steps[0]).To(HaveLen(1), c.runs[0])
		for _, text := range c.right {
			g.Expect(reference.tell(file(text))).To(BeEmpty(), text)
		}
		for _, text := range c.wrong {
			g.Expect(reference.tell(file(text))).To(HavePrefix("ConfigMap a has data.v = "), text)
		}
	}
}

func TestAnArgumentThatVariesHidesNoOther(t *testing.T) {
	pod := func(args string) *Run { return holding("Pod a: args: [" + args + "]") }
	g, reference := NewWithT(t), referenceOf(NewMasks(nil), pod("copy, k3j9, --fast"), pod("copy, zzz1, --fast"))
	g.Expect(reference.tell(pod("copy, abc, --fast"))).To(BeEmpty())
	g.Expect(reference.tell(pod("move, abc, --fast"))).To(ContainSubstring("args[] = "))
	g.Expect(reference.tell(pod("abc, copy, --fast"))).To(ContainSubstring("args = "))
}

func TestRandomWordsRaiseNoAlarm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each has its run's number at both ends, as no two random words begin or end alike.
		password := func(n int) string {
			return fmt.Sprintf("p%d%s%dq", n, rapid.StringMatching(`[a-zA-Z0-9+/=_;:@<>*."-]{0,50}`).Draw(t, "password"), n)
		}
		form := rapid.SampledFrom([]string{"pass %s\nmode %s", "pass=%s mode=%s", "db://app:%s@host/%s"}).Draw(t, "form")
		run := func(n int, mode string) *Run { return file(fmt.Sprintf(form, password(n), mode)) }
		g, reference := NewWithT(t), referenceOf(NewMasks(nil), run(1, "on"), run(2, "on"), run(3, "on"))
		g.Expect(reference.tell(run(4, "on"))).To(BeEmpty())
		g.Expect(reference.tell(run(4, "off"))).NotTo(BeEmpty())
	})
}

func TestMoreRunsOnlyAddMasks(t *testing.T) {
	text := rapid.StringMatching(`(?:(?:aa|bb|c1|<time>|2031-01-01T00:00:0[12]Z)[ \n=,]?){0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		var runs []*Run
		for _, texts := range rapid.SliceOfN(rapid.SliceOfN(text, 2, 2), 4, 4).Draw(t, "runs") {
			runs = append(runs, holding(fmt.Sprintf("Pod a: args: %s", history.ValueOf(texts))))
		}
		few := referenceOf(NewMasks(nil), runs[:2]...)
		more := referenceOf(few.Masks, runs[:3]...)
		g.Expect(referenceOf(few.Masks, runs[:3]...)).To(Equal(more))
		g.Expect(slices.Equal(more.Masks.Fields[:len(few.Masks.Fields)], few.Masks.Fields)).To(BeTrue())
		g.Expect(more.Steps[0]).To(HaveLen(1))
		for i, run := range runs {
			if i < 3 || few.tell(run) == "" {
				g.Expect(more.tell(run)).To(BeEmpty())
			}
		}
	})
}

func TestValuesThatAreEqualInEveryRunStayEqual(t *testing.T) {
	const a, b, c = "sha256:0a0a0a0a0a0a0a0a", "sha256:1b1b1b1b1b1b1b1b", "sha256:2c2c2c2c2c2c2c2c"
	run := func(server, client, inFile string) *Run {
		return holding(withText("Secret server", server), withText("Secret client", client), withText("ConfigMap conf", "requirepass "+inFile))
	}
	g, reference := NewWithT(t), referenceOf(NewMasks(nil), run(a, a, a), run(b, b, b))
	g.Expect(reference.tell(run(c, c, c))).To(BeEmpty())
	g.Expect(reference.tell(run(c, a, c))).To(Equal("Secret client has data.v = a value of its own instead of the value in data.v of Secret server"))
	g.Expect(reference.tell(run(c, c, a))).To(HavePrefix("ConfigMap conf has data.v = a value of its own"))
	g.Expect(reference.tell(run(c, "", c))).To(Equal(`Secret client has data.v = "" instead of <varies>`))
	g.Expect(run(c, a, c).View(reference.Masks).Equal(reference.Steps[0][0])).To(BeFalse())
	g.Expect(run(c, c, c).View(reference.Masks).Equal(reference.Steps[0][0])).To(BeTrue())

	witnessed := referenceOf(reference.Masks, run(a, a, a), run(b, b, b), run(c, a, c))
	g.Expect(witnessed.tell(run(b, c, b))).To(BeEmpty())
	g.Expect(witnessed.tell(run(b, b, c))).NotTo(BeEmpty())

	for _, values := range [][2]string{{"Running", "Pending"}, {"1000001", "2000001"}} {
		x, y := values[0], values[1]
		g.Expect(referenceOf(NewMasks(nil), run(x, x, x), run(y, y, y)).tell(run(x, y, x))).To(BeEmpty(), "such values agree by chance")
	}
}

func TestAMessageShowsWhereLongValuesPart(t *testing.T) {
	start := strings.Repeat("setting on\n", 50)
	reference := referenceOf(NewMasks(nil), file(start+"mode strict"))
	NewWithT(t).Expect(reference.tell(file(start + "mode loose"))).To(And(ContainSubstring("mode loose"), ContainSubstring("mode strict")))
}
