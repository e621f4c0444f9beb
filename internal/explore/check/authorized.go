package check

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/traffic"
)

// Authorized holds if RBAC forbids a program nothing. A lost Event is a warning. A refusal by admission, as for a quota, does not
// count.
//
//   - Level: error
//   - Fix: Add the verb to the role.
//   - Real bug: https://github.com/lyft/flinkk8soperator/pull/8
type Authorized struct {
	Actors traffic.Actors `json:"actors"`
	// Accounts has the user name of each actor that runs as a service account.
	Accounts map[string]string `json:"accounts"`
}

// Name is "authorized".
func (Authorized) Name() string { return "authorized" }

// For implements [Check].
func (Authorized) For(in Input) []Check {
	return only(len(in.Accounts) > 0, Authorized{in.Actors, in.Accounts})
}

// The server's words. They name the verb that is missing, which for an apply may be create.
var (
	denial     = regexp.MustCompile(`^403 \S+(?: ".*?")? is forbidden: User "([^"]+)" cannot (\w+) resource "([^"/]+)(/[^"]+)?" in API group "([^"]*)"( at the cluster scope)?`)
	escalation = regexp.MustCompile(`^403 (\S+) ".*?" is forbidden: user "([^"]+)" .* is attempting to grant RBAC permissions not currently held:\s*(.*)`)
)

// Check implements [Check].
func (a Authorized) Check(_ context.Context, h *history.History) (*Violation, error) {
	var warning *Violation
	for _, e := range h.Events {
		if e.Return == nil || !strings.HasPrefix(e.Return.Error, "403 ") {
			continue
		}
		call := h.Events[e.Return.Call]
		actor := a.Actors.Of(call.Call.Client)
		user, action, detail := readDenial(e.Return.Error)
		if user == "" || user != a.Accounts[actor] {
			continue
		}
		violation := &Violation{
			Summary: fmt.Sprintf("Forbidden: %s may not %s%s; no role of the ServiceAccount %s grants that.",
				traffic.Title(actor), action, detail, user[strings.LastIndex(user, ":")+1:]),
			Evidence: withFaults(h.Events[:call.Seq], cite(call, "%s asks to %s %s", call.Call.Client, call.Call.Verb, call.Call.Key), cite(e, "%s", e.Return.Error)),
			Damage:   actor + " " + action,
		}
		if call.Call.Kind != "events" && call.Call.Kind != "events.events.k8s.io" {
			return violation, nil
		}
		warning = cmp.Or(warning, violation.warning("An owner may have chosen to do without Events."))
	}
	return warning, nil
}

// readDenial returns no user if the error is not the authorizer's.
func readDenial(text string) (user, action, detail string) {
	if m := denial.FindStringSubmatch(text); m != nil {
		return m[1], m[2] + " " + strings.TrimSuffix(m[3]+"."+m[5], ".") + m[4], m[6]
	}
	if m := escalation.FindStringSubmatch(text); m != nil {
		return m[2], "escalate " + m[1], ", to hand out " + m[3]
	}
	return "", "", ""
}
