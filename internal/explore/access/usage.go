package access

import (
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// Usage gathers the permissions that clients' calls needed.
type Usage struct {
	used map[use]bool
}

type use struct {
	Permission
	client string
	// inRun tells that the call stayed in the run's namespace.
	inRun bool
}

// Add takes in a run that had the given namespace.
func (u *Usage) Add(h *history.History, namespace string) {
	if u.used == nil {
		u.used = map[use]bool{}
	}
	for op := range h.Operations() {
		if op.Store != history.Kubernetes || strings.HasPrefix(op.Result.Error, "403 ") {
			continue
		}
		verbs := []string{op.Verb}
		if applied, _ := history.Decode[model.Object](op.Input); op.Verb == "patch" && applied.Kind != "" {
			verbs = append(verbs, "create") // An apply needs it if there is no such object.
		} else if op.Verb == "watch" {
			verbs = append(verbs, "list") // An informer needs it on a server that streams no lists.
		}
		for _, verb := range verbs {
			u.used[use{Permission{verb, resourceOf(op.Kind, op.Subresource)}, op.Client, op.Namespace == namespace}] = true
		}
	}
}

// Coverage returns what the account is granted and its clients never used, and
// what they may have used only because a lab has one namespace.
func (u *Usage) Coverage(a Account, clients []string) (unused, local []Permission) {
	uses := slices.DeleteFunc(slices.Collect(maps.Keys(u.used)), func(use use) bool { return !slices.Contains(clients, use.client) })
	var granted, everywhere, here []Permission
	for _, grant := range a.Grants {
		permissions := Permissions(grant.Rules)
		granted = append(granted, permissions...)
		switch grant.Namespace {
		case "":
			everywhere = append(everywhere, permissions...)
		case manifests.RunNamespace:
			here = append(here, permissions...)
		}
	}
	unused = slices.DeleteFunc(granted, func(p Permission) bool {
		return !p.showsInHistory() || slices.ContainsFunc(uses, func(use use) bool { return p.covers(use.Permission) })
	})
	for _, use := range uses {
		covers := func(p Permission) bool { return p.covers(use.Permission) }
		if len(everywhere) > 0 && use.inRun && use.String() != model.Leases && slices.ContainsFunc(here, covers) && !slices.ContainsFunc(everywhere, covers) {
			local = append(local, use.Permission)
		}
	}
	return unused, local
}

// showsInHistory is false for what admission asks about, and for raw streams.
func (p Permission) showsInHistory() bool {
	_, subresource, _ := strings.Cut(p.Name, "/")
	return slices.Contains([]string{"*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}, p.Verb) &&
		subresource != "finalizers" && !kubewire.Target{Subresource: subresource}.Streams()
}
