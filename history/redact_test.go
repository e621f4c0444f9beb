package history_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
)

const secret = "aHVudGVyMg"

func written(t testing.TB, e history.Event) string {
	var file bytes.Buffer
	recorder := history.NewRecorder(&file, history.Header{})
	recorder.Begin(history.Call{})
	recorder.Add(e)
	NewWithT(t).Expect(recorder.Finish(history.End{})).To(Succeed())
	return file.String()
}

// with puts the secret in place of each §.
func with(text string) string { return strings.ReplaceAll(text, "§", secret) }

func change(key, value string) history.Event {
	return history.Event{Change: &history.Change{Record: history.Record{Key: key, Value: history.Value(with(value))}}}
}

func sql(statement, input string) history.Event {
	return history.Event{Call: &history.Call{Store: history.Postgres, Statement: with(statement), Input: history.Value(with(input))}}
}

func TestSecretsNeverReachTheFile(t *testing.T) {
	const lastApplied = `{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\"data\":{\"a\":\"§\"}}"}}`
	listed := []history.Record{{Key: "secrets/ns/db", Value: history.Value(with(`{"data":{"a":"§"}}`))}}
	for name, e := range map[string]history.Event{
		"Secret":             change("secrets/ns/db", `{"data":{"a":"§"},"stringData":{"b":"§"}}`),
		"kubectl's copy":     change("secrets/ns/db", `{"metadata":`+lastApplied+`}`),
		"kubectl's table":    change("secrets//", `{"kind":"Table","rows":[{"object":{"metadata":`+lastApplied+`,"data":{"a":"§"}}}]}`),
		"Secret in etcd":     change("/registry/x", `{"kind":"Secret","data":{"a":"§"}}`),
		"embedded Secret":    change("bundles/ns/a", `{"spec":{"items":[{"kind":"Secret","data":{"a":"§"}}]}}`),
		"environment":        change("pods/ns/a", `{"env":[{"name":"DB_PASSWORD","value":"§"}]}`),
		"flag":               change("pods/ns/a", `{"args":["--token=§"]}`),
		"token request":      change("serviceaccounts/ns/a", `{"status":{"token":"§"}}`),
		"column":             change("users/1", `{"api_key":"§"}`),
		"URL":                change("configmaps/ns/a", `{"data":{"url":"postgres://app:§@db/app"}}`),
		"etcd key":           change("/app/db-password", `"§"`),
		"merge patch":        {Call: &history.Call{Kind: "secrets", Input: history.Value(with(`{"data":{"a":"§"}}`))}},
		"JSON patch":         {Call: &history.Call{Kind: "secrets", Input: history.Value(with(`[{"path":"/data/a","value":"§"}]`))}},
		"etcd comparison":    {Call: &history.Call{Store: history.Etcd, Key: "/app/db-password", Input: history.ValueOf(secret)}},
		"write":              {Call: &history.Call{Writes: listed}},
		"list":               {Return: &history.Return{Call: 1, Outcome: history.OK, Records: listed}},
		"watch":              {Shown: &history.Shown{Call: 1, Records: listed}},
		"snapshot":           {Snapshot: &history.Snapshot{Records: listed}},
		"SQL literal":        sql(`ALTER ROLE app PASSWORD 'it''s §'`, ""),
		"SQL escaped string": sql(`ALTER ROLE app PASSWORD E'it\'s §'`, ""),
		"SQL dollar quotes":  sql(`ALTER ROLE app PASSWORD $p$§$p$`, ""),
		"SQL parameter":      sql(`UPDATE users SET password = $1`, `["§"]`),
		"URL in SQL":         sql(`INSERT INTO links VALUES ('postgres://app:§@db/app')`, ""),
		"SQL row":            {Return: &history.Return{Call: 1, Outcome: history.OK, Output: history.Value(with(`{"rows":[{"password":"§"}]}`))}},
		"error":              {Return: &history.Return{Call: 1, Outcome: history.Failed, Error: with("Authorization: Bearer §")}},
		"log":                {Process: &history.Process{Log: with("-----BEGIN EC PRIVATE KEY-----\n§\n-----END EC PRIVATE KEY-----")}},
		"note":               {Note: &history.Note{Text: with("host=db password=§")}},
		"end":                {End: &history.End{Error: with(`{"token": "§"}`)}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(written(t, e)).To(And(Not(ContainSubstring(secret)), ContainSubstring("sha256:")))
			g.Expect(history.ValueOf(e).String()).To(ContainSubstring(secret), "the caller's event was changed")
		})
	}
}

func TestOtherValuesAreKept(t *testing.T) {
	for _, value := range []string{
		`{"secretName":"§"}`, `{"key":"§","n":12345678901234567890}`, `{"url":"https://§:8443/a"}`, `{"automountServiceAccountToken":true}`,
	} {
		NewWithT(t).Expect(written(t, change("pods/ns/a", value))).To(ContainSubstring(with(value)))
	}
	NewWithT(t).Expect(written(t, sql(`UPDATE users SET name = '§'`, `["§"]`))).NotTo(ContainSubstring("sha256:"))
}

// Invariants compare redacted values, so a digest must stand for its secret alone.
func TestRedactionKeepsEquality(t *testing.T) {
	word := rapid.StringMatching(`[A-Z0-9]{8,10}`)
	form := rapid.SampledFrom([]string{"password=%s", "Bearer %s", "postgres://u:%s@h/d", `"api_key": "%s"`, "PASSWORD '%s'"})
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		a, b, form := word.Draw(t, "a"), word.Draw(t, "b"), form.Draw(t, "form")
		redacted := history.RedactText(fmt.Sprintf(form, a))
		g.Expect(redacted).NotTo(ContainSubstring(a))
		g.Expect(history.RedactText(redacted)).To(Equal(redacted))
		g.Expect(redacted == history.RedactText(fmt.Sprintf(form, b))).To(Equal(a == b))
		g.Expect(redacted).To(ContainSubstring(redact.Column("token", a)))
	})
}
