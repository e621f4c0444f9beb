package check_test

import (
	"fmt"
	"strings"
)

const account = "system:serviceaccount:system:manager"

// denied returns the authorizer's answer, and makes the operator run as account.
func denied(r *run, who, verb, resource, group string) string {
	r.told.Accounts = map[string]string{operator: account}
	plain, _, _ := strings.Cut(resource, "/")
	return fmt.Sprintf(`403 %s "a" is forbidden: User %q cannot %s resource %q in API group %q in the namespace "lab-n%04d"`, plain, who, verb, resource, group, r.Number)
}

var authorizedTwins = []twins{
	{name: "a quota is no missing permission", fails: "Forbidden: the operator may not create pods;", write: func(r *run) {
		r.Call(r.About(operator, "create", "Pod a"), either(r, `403 pods "a" is forbidden: exceeded quota: small`, denied(r, account, "create", "pods", "")))
	}},
	{name: "nor is what a webhook quotes", fails: "patch caches.example.com/status", write: func(r *run) {
		text := denied(r, account, "patch", "caches/status", "example.com")
		r.Call(r.About(operator, "patch", "Cache a"), either(r, `403 admission webhook "a" denied the request: `+text[4:], text))
	}},
	{name: "only actors count", fails: "delete secrets", write: func(r *run) {
		r.Call(r.About(either(r, user, operator), "delete", "Secret a"), denied(r, account, "delete", "secrets", ""))
	}},
	{name: "a user whom it impersonates may be refused", fails: "get secrets", write: func(r *run) {
		r.Call(r.About(operator, "get", "Secret a"), denied(r, either(r, "tenant", account), "get", "secrets", ""))
	}},
	{name: "a lost Event only warns", warns: "create events", write: func(r *run) {
		r.Call(r.About(operator, "create", "Event a"), either(r, "", denied(r, account, "create", "events", "")))
	}},
	{name: "and hides no error", fails: "delete secrets", write: func(r *run) {
		r.Call(r.About(operator, "create", "Event a"), either(r, "", denied(r, account, "create", "events", "")))
		r.Call(r.About(operator, "delete", "Secret a"), either(r, "", denied(r, account, "delete", "secrets", "")))
	}},
}
