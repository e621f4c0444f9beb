package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// builtInRule selects items of one of Kubernetes' own kinds, or fields of them.
type builtInRule struct {
	group string
	Rule
}

// bookkeeping is what Kubernetes keeps of the path to a state, not of the state.
var bookkeeping = []builtInRule{
	{"", Rule{Kind: "Event"}},
	{"events.k8s.io", Rule{Kind: "Event"}},
	{"coordination.k8s.io", Rule{Kind: "Lease"}},
	{"apps", Rule{Kind: "ControllerRevision"}},
	{"", Rule{Kind: "ServiceAccount", Name: "default"}},
	{"", Rule{Kind: "ConfigMap", Name: "kube-root-ca.crt"}},
	{"", Rule{Kind: "Namespace", Name: "<namespace>"}},
	{"", Rule{Kind: "Service", Path: "spec.clusterIP"}},
	{"", Rule{Kind: "Service", Path: "spec.clusterIPs"}},
	{"networking.k8s.io", Rule{Kind: "IPAddress"}},
	{"", Rule{Kind: "Pod", Path: "status.podIP*"}},
	{"policy", Rule{Kind: "PodDisruptionBudget", Path: "status"}},
	{"apps", Rule{Kind: "Deployment", Path: "status.conditions[*].message"}},
	{"apps", Rule{Kind: "Deployment", Path: "status.conditions[*].reason"}},
	{"", Rule{Kind: history.Kubernetes, Path: "metadata.annotations[deployment.kubernetes.io/*]"}},
	{"", Rule{Kind: history.Kubernetes, Path: "*[" + model.OtherWriterKey + "]"}},
}

// rulesFor returns the built-in rules and the user's that select the item.
func (m Masks) rulesFor(id Identity) []Rule {
	var rules []Rule
	builtIn := bookkeeping
	if m.ClusterTraces {
		builtIn = withClusterTraces
	}
	for _, r := range builtIn {
		ofKind := id.Store == history.Kubernetes && (r.Kind == id.Store || r.Kind == id.Kind && r.group == id.Group)
		if (ofKind || !m.ByGroup) && r.selects(id) {
			rules = append(rules, r.Rule)
		}
	}
	if m.Collisions && id.Group == "apps" && id.Kind == "Deployment" {
		rules = append(rules, Rule{Path: "status.collisionCount"})
	}
	for _, r := range m.Ignore {
		if r.selects(id) {
			rules = append(rules, r)
		}
	}
	return rules
}

func (e *entry) readObject() {
	_, e.group, _ = strings.Cut(e.kind, ".")
	e.kind = cmp.Or(text(e.tree, "kind"), e.kind)
	e.namespace, e.uid = text(e.tree, "metadata", "namespace"), text(e.tree, "metadata", "uid")
	if prefix := text(e.tree, "metadata", "generateName"); strings.HasPrefix(e.name, prefix[:min(len(prefix), 58)]) &&
		len(e.name) == min(len(prefix), 58)+5 { // A StatefulSet's pods set both.
		e.generateName = prefix
	}
}

// isRetired spots the ReplicaSet of an old revision, which exists only if the
// Deployment went through that revision.
func (e *entry) isRetired() bool {
	return e.kind == "ReplicaSet" && e.group == "apps" &&
		scalar(lookup(e.tree, "spec", "replicas")) == "0" && lookup(e.tree, "metadata", "ownerReferences") != nil
}

// addCollidedHashes gives ReplicaSets of one template the hash of the first. After a
// collision, a Deployment hashes the same template to another name.
func (r *Run) addCollidedHashes(s *symbols) {
	first := map[string]string{}
	for _, e := range r.born {
		hash := text(e.tree, "metadata", "labels", "pod-template-hash")
		if e.kind != "ReplicaSet" || e.group != "apps" || hash == "" {
			continue
		}
		template := strings.ReplaceAll(e.key+history.ValueOf(lookup(e.tree, "spec", "template")).String(), hash, "")
		if first[template] = cmp.Or(first[template], hash); first[template] != hash {
			s.add(hash, first[template])
		}
	}
}

// awaitsDependents spots an object that is being deleted in the foreground.
func (e *entry) awaitsDependents() bool {
	finalizers, _ := lookup(e.tree, "metadata", "finalizers").([]any)
	return slices.Contains(finalizers, any("foregroundDeletion"))
}
