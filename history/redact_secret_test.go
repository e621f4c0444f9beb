package history_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
)

func patch(input string) history.Event {
	return history.Event{Call: &history.Call{Store: history.Kubernetes, Kind: "secrets", Verb: "patch", Input: history.Value(with(input))}}
}

func command(words ...string) history.Event {
	return history.Event{Call: &history.Call{Client: "user", Verb: "exec", Input: history.Value(with(history.ValueOf(words).String()))}}
}

func failure(text string) history.Event {
	return history.Event{Return: &history.Return{Call: 1, Outcome: history.Failed, Error: with(text)}}
}

func recorded(t interface{ Fatal(...any) }, events ...history.Event) (*history.History, string) {
	var file bytes.Buffer
	recorder := history.NewRecorder(&file, history.Header{})
	for _, e := range events {
		recorder.Add(e)
	}
	if err := recorder.Finish(history.End{}); err != nil {
		t.Fatal(err)
	}
	text := file.String()
	h, err := history.Read(&file)
	if err != nil {
		t.Fatal(err)
	}
	return h, text
}

func TestNoWayLeadsASecretsValueIntoAHistory(t *testing.T) {
	stored := change("secrets/ns/db", `{"data":{"a":"`+base64.StdEncoding.EncodeToString([]byte(secret))+`"}}`)
	label := patch(`{"metadata":{"labels":{"a":1}}}`)
	for name, events := range map[string][]history.Event{
		"strategic patch":       {patch(`{"stringData":{"$patch":"replace","a":"§"}}`)},
		"apply patch":           {patch(`{"apiVersion":"v1","kind":"Secret","stringData":{"a":"§"}}`)},
		"misspelt field":        {patch(`{"stringdata":{"a":"§"}}`)},
		"JSON patch of the map": {patch(`[{"op":"add","path":"/stringData","value":{"a":"§"}}]`)},
		"JSON patch of it all":  {patch(`[{"op":"replace","path":"","value":{"data":{"a":"§"}}}]`)},
		"JSON patch of a copy":  {patch(`[{"op":"add","path":"/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration","value":"§"}]`)},
		"malformed patches":     {patch(`[{"data":{"a":"§"}}]`), patch(`"§"`), patch(`{"data":§`)},
		"list":                  {change("bundles/ns/a", `{"kind":"SecretList","items":[{"data":{"a":"§"}}]}`)},
		"metadata alone":        {change("secrets/ns/db", `{"kind":"PartialObjectMetadata","metadata":{"annotations":{"kapp.k14s.io/original":"§"}}}`)},
		"any tool's copy":       {change("secrets/ns/db", `{"metadata":{"annotations":{"copy":"{\"data\":{\"a\":\"§\"}}"}}}`)},
		"copy of an owner":      {change("bundles/ns/a", `{"metadata":{"annotations":{"copy":"{\"kind\":\"Secret\",\"data\":{\"a\":\"§\"}}"}}}`)},
		"embedded YAML":         {change("bundles/ns/a", `{"yaml":"kind: Secret\nstringData:\n  a: |\n\n    §\ntype: Opaque"}`)},
		"error with JSON":       {label, failure(`422 patch: Invalid value: "{\"data\":{\"a\":\"}\\\"\",\"b\":\"§\"}}": no`)},
		"error with a Go map":   {label, failure(`422 patch: Invalid value: "map[data:map[a:§] metadata:map[]]": no`)},
		"error with the value":  {patch(`{"stringData":{"a":"§"}}`), failure(`400 the webhook denied it: § is weak`)},
		"error of another call": {command("./client"), stored, failure(`cannot log in with §`)},
		"panic":                 {stored, {Process: &history.Process{State: history.Panicked, Log: with("panic: bad DSN §")}}},
		"plain word":            {patch(`{"stringData":{"a":"swordfish"}}`), {Note: &history.Note{Text: "it is swordfish."}}},
		"fault":                 {stored, {Fault: &history.Fault{Phase: history.Planned, Text: with("set a to §")}}},
		"Kubernetes event":      {stored, change("events/ns/e", `{"involvedObject":{},"message":"using §"}`)},
		"command's argument":    {stored, command("./client", "§")},
		"kubectl create":        {command("kubectl", "create", "secret", "generic", "s", "--from-literal=a=§")},
		"kubectl patch":         {command("kubectl", "patch", "secret", "s", "-p", `{"data":{"a":"§"}}`)},
		"kubectl in a shell":    {command("sh", "-c", `kubectl create secret generic s --from-literal=a=1 --from-literal b='x §'`)},
		"printed struct":        {{Note: &history.Note{Text: fmt.Sprint(&corev1.Secret{StringData: map[string]string{"a": secret}})}}},
	} {
		_, text := recorded(t, events...)
		NewWithT(t).Expect(text).To(And(Not(MatchRegexp(secret+"|swordfish")), ContainSubstring("sha256:")), name)
	}
}

func TestAShortNumberIsRedactedInARequestAndItsRefusal(t *testing.T) {
	h, _ := recorded(t, patch(`{"stringData":{"pin":4711}}`), failure("500 expected string, got &value.valueUnstructured{Value:4711}"))
	NewWithT(t).Expect(h.Events[1].Call.Input.String()).To(MatchRegexp(`^{"stringData":{"pin":"sha256:\w+"}}$`))
	NewWithT(t).Expect(h.Events[2].Return.Error).To(MatchRegexp(`^500 expected string, .*{Value:sha256:\w+}$`))
}

func TestWhatIsNoSecretStaysReadable(t *testing.T) {
	g := NewWithT(t)
	const (
		owned     = `{"metadata":{"ownerReferences":[{"kind":"Secret","name":"db"}]}}`
		unrelated = `[{"op":"remove","path":"/data/a"},{"op":"add","path":"/metadata/finalizers/0","value":"keep"}]`
		copied    = `{"data":{"user":"inventory"}}`
	)
	h, _ := recorded(t, patch(`{"stringData":{"user":"inventory","port":"5432","role":"operator","a":"secret"}}`), patch(owned), patch(unrelated),
		change("configmaps/ns/a", copied), history.Event{Process: &history.Process{Name: "operator", Log: "operator on 5432 lists secrets"}})
	g.Expect(h.Events[2].Call.Input.String()).To(MatchJSON(owned))
	g.Expect(h.Events[3].Call.Input.String()).To(MatchJSON(unrelated))
	g.Expect(h.Events[4].Change.Value.String()).To(Equal(copied), "a run that ends before the Secret is made would differ")
	g.Expect(h.Events[5].Process.Log).To(Equal("operator on 5432 lists secrets"))
}

func TestAValueHasOneDigestInEveryFormAndRun(t *testing.T) {
	value := rapid.StringMatching(`[A-Z]{3}[ -~]{3,20}[A-Z]`)
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		plain, other := value.Draw(t, "plain"), value.Draw(t, "other")
		digestOf := func(plain string) string {
			h, _ := recorded(t, change("secrets/ns/a", fmt.Sprintf(`{"data":{"a":%s}}`, history.ValueOf([]byte(plain)))))
			return strings.Split(h.Events[1].Change.Value.String(), `"`)[5]
		}
		sum := digestOf(plain)
		g.Expect(sum == digestOf(other)).To(Equal(plain == other))
		h, _ := recorded(t, patch(fmt.Sprintf(`{"stringData":{"a":%s}}`, history.ValueOf(plain))), failure(fmt.Sprintf("bad %q", plain)),
			patch(fmt.Sprintf(`[{"path":"/data/a","value":%s}]`, history.ValueOf([]byte(plain)))))
		g.Expect([]string{h.Events[1].Call.Input.String(), h.Events[3].Call.Input.String()}).To(HaveEach(ContainSubstring(`"` + sum + `"`)))
		g.Expect(h.Events[2].Return.Error).To(MatchRegexp(`^bad "sha256:\w+"$`))

		quoted := "kind: Secret " + history.ValueOf(map[string]map[string]string{"data": {"a": plain}}).String() + " the end"
		for range rapid.IntRange(0, 2).Draw(t, "depth") {
			quoted = history.ValueOf(quoted).String()
		}
		redacted := history.RedactText(quoted)
		g.Expect(redacted).To(MatchRegexp(`":{sha256:\w+}} the end`))
		g.Expect(history.RedactText(redacted)).To(Equal(redacted))
	})
}

func TestALogLosesTheValuesOfItsHistorysSecrets(t *testing.T) {
	h, _ := recorded(t, patch(`{"stringData":{"a":"§","b":"two words!","c":"p@ss:w0rd"}}`))
	log := with(`using §. {"dsn":"two words!"} login=p@ss:w0rd map[a:` + base64.StdEncoding.EncodeToString([]byte(secret)) + "] reconciled")
	NewWithT(t).Expect(h.LogRedactor()(log)).To(MatchRegexp(strings.ReplaceAll(`^using §\. {"dsn":"§"} login=§ map\[a:§\] reconciled$`, "§", `sha256:\w{16}`)))
}
