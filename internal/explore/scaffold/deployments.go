package scaffold

import (
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// deployment is a program as the manifests run it.
type deployment struct {
	*pod.Template
	// name is what a config calls it.
	name                                  string
	isManager, hasAccount, servesWebhooks bool
	// watched counts the project's kinds that it may watch.
	watched int
}

// readDeployments returns the operator's, and that of the webhooks if it is another. Either may be nil.
func (p *project) readDeployments() (operator, webhooks *deployment) {
	var all []*deployment
	for _, t := range pod.All(p.objects) {
		all = append(all, p.newDeployment(t))
	}
	clues := func(d *deployment) []bool {
		isOutwatched := slices.ContainsFunc(all, func(other *deployment) bool { return other.watched > d.watched })
		return []bool{d.isManager && d.watched > 0, !isOutwatched, d.isManager, d.hasAccount, !d.servesWebhooks}
	}
	for _, d := range all {
		if operator == nil || outweighs(clues(d), clues(operator)) {
			operator = d
		}
	}
	for _, d := range all {
		switch {
		case d == operator:
		case d.servesWebhooks && webhooks == nil:
			webhooks = d
		case d.watched > 0:
			p.warn("the %s may also watch the project's kinds, and its program is not run; if the operator needs it, add it under programs", d.Owner)
		}
	}
	return operator, webhooks
}

func (p *project) newDeployment(t *pod.Template) *deployment {
	d := &deployment{Template: t, name: t.Owner.GetName()}
	if _, err := pod.Find(p.objects, d.name); err != nil {
		d.name = t.Namespace + "/" + d.name
	}
	_, d.isManager = t.Owner.Manager()
	selecting := t.Services(p.objects)
	for _, o := range p.objects {
		d.servesWebhooks = d.servesWebhooks || slices.ContainsFunc(o.WebhookServices(), func(s kubewire.Service) bool { return selecting[s] != 0 })
	}
	for _, written := range []string{t.Namespace + "/" + t.Account(), t.Account()} {
		if account, err := access.Find(p.objects, written); err == nil && account.Name == t.Account() {
			account, _ = account.Install(p.objects, true)
			d.hasAccount, d.watched = true, p.countWatched(account)
			break
		}
	}
	return d
}

func (p *project) countWatched(account access.Account) (count int) {
	for _, crd := range p.objects {
		resource, group, _ := strings.Cut(crd.GetName(), ".")
		watch := access.Permission{Verb: "watch", Resource: access.Resource{Group: group, Name: resource}}
		if crd.IsCRD() && slices.ContainsFunc(account.Grants, func(g access.Grant) bool { return access.Allows(g.Rules, watch) }) {
			count++
		}
	}
	return count
}
