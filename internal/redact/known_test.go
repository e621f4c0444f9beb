package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/internal/redact"
)

func declared(values ...string) *redact.Known {
	known := new(redact.Known)
	for _, value := range values {
		known.Declare(value)
	}
	return known
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func inJSON(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func TestAValueIsFoundHoweverItIsWritten(t *testing.T) {
	forms := map[string]func(string) string{
		"plain":       func(v string) string { return "db:5432/" + v + "x" },
		"Go":          func(v string) string { return fmt.Sprintf("%q", v) },
		"JSON twice":  func(v string) string { return inJSON(inJSON(v)) },
		"query":       func(v string) string { return "?a=" + url.QueryEscape(v) },
		"URL":         func(v string) string { return url.UserPassword("app", v).String() },
		"SQL":         func(v string) string { return strings.ReplaceAll(v, "'", "''") },
		"base64":      inBase64,
		"basic auth":  func(v string) string { return inBase64("app:" + v + "\n") },
		"basic auth2": func(v string) string { return inBase64("user:" + v) },
		"hex":         func(v string) string { return fmt.Sprintf("%x", v) },
		"bytes":       func(v string) string { return fmt.Sprintf("%d", []byte(v)) },
	}
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		value := rapid.StringMatching(`XQ1z[ -~é]{4,20}Z`).Draw(t, "value")
		known := declared(value, value+"2")
		for name, form := range forms {
			redacted := known.InValue(form(value))
			g.Expect(redacted).To(And(ContainSubstring("sha256:"), Not(ContainSubstring("XQ1z"))), name)
			g.Expect(known.InValue(redacted)).To(Equal(redacted), name)
			g.Expect(known.InValue(form(value+"2"))).NotTo(Equal(redacted), name)
			g.Expect(known.MayBeIn(inJSON(form(value)))).To(BeTrue(), name)
		}
		g.Expect(known.InValue(value)).To(And(Equal(redact.Digest(value)), Not(Equal(known.InValue(inBase64(value))))))
	})
}

func TestPartsOfAValueAreFound(t *testing.T) {
	known := declared("postgres://app:sword%21fish@db/app", "[default]\naws_key = wJalrXUtnFEMI/K7MDENG\n", "Tr0ub4dor\n",
		"-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END KEY-----\n")
	for _, part := range []string{"sword!fish", "wJalrXUtnFEMI/K7MDENG", "Tr0ub4dor", "MIIEvQIBADANBgkqhkiG9w0B"} {
		NewWithT(t).Expect(known.InText("  a: " + part + "\n")).To(Equal("  a: " + redact.Digest(part) + "\n"))
	}
}

func TestWordsAreReplacedOnlyWhereTheyAreTheValue(t *testing.T) {
	g, known := NewWithT(t), new(redact.Known)
	known.Spare("demo-db")
	for _, value := range []string{"true", "5432", "postgres", "demo-db", "widget", "123456"} {
		known.Declare(value)
	}
	for _, text := range []string{"true 5432 postgres:16 demo-db", "widgets 91234567", "\t/src/widget/main.go:12", "example.com/widget.(*R).Run(0x1)"} {
		g.Expect(known.InText(text)).To(Equal(text))
	}
	g.Expect(known.InValue(`pin 123456\nwidget`)).To(Equal("pin " + redact.Digest("123456") + `\n` + redact.Digest("widget")))
	g.Expect(known.InName("widget/1")).To(Equal("widget/1"))
}

func TestWhatAProgramStoresStaysWhereItMayHaveAnotherSource(t *testing.T) {
	g, known := NewWithT(t), new(redact.Known)
	known.Publish("licence AB12cd-99X")
	known.SpareNamespace("lab-x7k2p")
	for key, value := range map[string]string{"a": "AB12cd-99X", "database": "inventory", "host": "db.lab-x7k2p.svc", "b": "k7Hq2mZp", "uri": "db://app:Pq7zz1@db.lab-x7k2p.svc/app?tls=on", "password": "swordfish"} {
		known.Meet(key, value)
	}
	known.Meet("c", "x7k2p9qq")
	known.Spare("x7k2p9qq")
	const kept = "AB12cd-99X inventory db.lab-x7k2p.svc x7k2p9qq "
	g.Expect(known.InValue(kept + "k7Hq2mZp swordfish")).To(Equal(kept + redact.Digest("k7Hq2mZp") + " " + redact.Digest("swordfish")))
	g.Expect(known.InText(kept)).To(MatchRegexp(`^sha256:\w+ sha256:\w+ db.lab-x7k2p.svc x7k2p9qq $`))
	g.Expect(known.InValue("db://app:Pq7zz1@db.lab-x7k2p.svc/app?tls=on")).To(Equal("db://app:" + redact.Digest("Pq7zz1") + "@db.lab-x7k2p.svc/app?tls=on"))
	g.Expect(redact.Text("k7Hq2mZp inventory")).To(Equal(redact.Digest("k7Hq2mZp") + " inventory"))
}

func TestNamesThatSuggestACredential(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{
		"db-pass", "PWD", "tls.key", "licence", "credentials", "Authorization", "Cookie", "X-Api-Key", "X-Hub-Signature",
		"X-Session", "body.jwt", "TOKEN", "clientSecret",
	} {
		g.Expect(redact.SuggestsCredential(name)).To(BeTrue(), name)
	}
	for _, name := range []string{"username", "host", "Accept", "Content-Type", "body.id", "header.Location"} {
		g.Expect(redact.SuggestsCredential(name)).To(BeFalse(), name)
	}
}
