package check_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/traffic"
)

func TestOnlyADenialOfTheActorsAccountBreaksAuthorized(t *testing.T) {
	const user = `"system:serviceaccount:system:manager"`
	type refusal struct{ client, kind, text string }
	secret := refusal{"operator", "secrets", `403 secrets "a" is forbidden: User ` + user + ` cannot delete resource "secrets" in API group "" in the namespace "lab-1"`}
	event := refusal{"operator", "events", `403 events is forbidden: User ` + user + ` cannot create resource "events" in API group "" in the namespace "lab-1"`}
	judge := func(refusals ...refusal) *check.Violation {
		var events []history.Event
		for i, r := range refusals {
			events = append(events,
				history.Event{Call: &history.Call{Client: r.client, Server: "apiserver", Store: history.Kubernetes, Verb: "patch", Kind: r.kind}},
				history.Event{Return: &history.Return{Call: 2*i + 1, Outcome: history.Failed, Error: r.text}})
		}
		h, err := history.New(history.Header{}, events...)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		actors := traffic.Actors{{Name: "operator", Clients: []string{"operator"}}}
		found, err := check.Authorized{Actors: actors, Accounts: map[string]string{"operator": user[1 : len(user)-1]}}.Check(t.Context(), h)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return found
	}

	g := NewWithT(t)
	g.Expect(judge(secret)).To(And(HaveField("Summary", HavePrefix("Forbidden: the operator may not delete secrets;")), HaveField("Warning", false)))
	g.Expect(judge(refusal{traffic.User, secret.kind, secret.text})).To(BeNil())
	g.Expect(judge(event)).To(HaveField("Warning", true))
	g.Expect(judge(event, secret)).To(HaveField("Damage", "operator delete secrets"))
	g.Expect(judge(refusal{"operator", "caches.example.com", `403 caches.example.com "a" is forbidden: User ` + user +
		` cannot patch resource "caches/status" in API group "example.com" at the cluster scope`})).
		To(HaveField("Summary", ContainSubstring("patch caches.example.com/status at the cluster scope")))
	for _, text := range []string{
		`403 pods "a" is forbidden: exceeded quota: small, requested: pods=1`,
		`403 secrets "a" is forbidden: unable to create new content in namespace lab-1 because it is being terminated`,
		`403 admission webhook "a" denied the request: ` + secret.text[4:],
		`403 secrets "a" is forbidden: User "tenant" cannot delete resource "secrets" in API group "" in the namespace "lab-1"`,
	} {
		g.Expect(judge(refusal{"operator", "secrets", text})).To(BeNil(), text)
	}
}
