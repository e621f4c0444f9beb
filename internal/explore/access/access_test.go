package access

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/input/manifests"
)

const shipped = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.example.com}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: pools-manager, namespace: system}}
---
{RBAC, kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}
---
{RBAC, kind: ClusterRole, metadata: {name: part, labels: {part: "yes"}}, rules: [
 {apiGroups: [example.com], resources: [pools], verbs: [list, watch, create, patch, delete]},
 {apiGroups: [example.com], resources: [pools/status, pools/finalizers], verbs: [update]},
 {apiGroups: [apps], resources: ["*"], verbs: ["*"]}, {apiGroups: [batch], resources: [jobs], verbs: ["*"]}]}
---
{RBAC, kind: ClusterRoleBinding, metadata: {name: all}, roleRef: {kind: ClusterRole, name: all}, SUBJECTS}
---
{RBAC, kind: Role, metadata: {name: own, namespace: system}, rules: [{apiGroups: ["", coordination.k8s.io], resources: [configmaps, leases], verbs: [get]}]}
---
{RBAC, kind: RoleBinding, metadata: {name: own, namespace: system}, roleRef: {kind: Role, name: own}, SUBJECTS}`

func install(t *testing.T, knowsNamespace bool, edits ...string) (Account, []manifests.Object) {
	text := strings.NewReplacer("RBAC", "apiVersion: rbac.authorization.k8s.io/v1",
		"SUBJECTS", "subjects: [{kind: ServiceAccount, name: pools-manager, namespace: system}]").Replace(strings.NewReplacer(edits...).Replace(shipped))
	objects, err := manifests.Parse("all.yaml", []byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	account, err := Find(objects, "manager")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return account.Install(objects, knowsNamespace)
}

func TestRolesHoldInTheRunsNamespaceIfItMayBeTheProgramsOwn(t *testing.T) {
	g := NewWithT(t)
	inRun := func(a Account, _ []manifests.Object) string {
		var words []string
		for _, p := range Permissions(a.Grants[slices.IndexFunc(a.Grants, func(g Grant) bool { return g.Namespace == manifests.RunNamespace })].Rules) {
			words = append(words, p.Verb+" on "+p.String())
		}
		slices.Sort(words)
		return strings.Join(words, "; ")
	}
	g.Expect(inRun(install(t, false))).To(Equal("get on leases.coordination.k8s.io"))
	g.Expect(inRun(install(t, true))).To(HavePrefix("get on configmaps;"))
	g.Expect(inRun(install(t, false, "list, watch, ", ""))).To(HavePrefix("get on configmaps;"), "it does not watch the cluster")

	_, objects := install(t, true, "roleRef: {kind: Role, name: own}", "roleRef: {kind: ClusterRole, name: edit}")
	g.Expect(objects[len(objects)-1].MarshalJSON()).To(And(ContainSubstring(`"name":"edit"`), ContainSubstring(`"metadata":{"name":"racelab:system:pools-manager:own"}`)))
}

func TestAnAccountWithoutANamespaceHasOneIdentityForAllRuns(t *testing.T) {
	g := NewWithT(t)
	account, objects := install(t, false, ", namespace: system", "")
	g.Expect(account.User()).To(Equal("system:serviceaccount:default:pools-manager"))
	g.Expect(account.Grants).To(HaveExactElements(HaveField("Namespace", ""), HaveField("Namespace", manifests.RunNamespace)))
	g.Expect(objects).To(ContainElement(And(HaveField("String()", "ServiceAccount pools-manager"), HaveField("GetNamespace()", "default"))))

	misbound, _ := install(t, false, "pools-manager, namespace: system", "pools-manager, namespace: elsewhere")
	g.Expect(misbound.Grants).To(BeEmpty())
}

func TestCoverageListsWhatNoCallNeeded(t *testing.T) {
	g := NewWithT(t)
	account, _ := install(t, true, `["", coordination.k8s.io], resources: [configmaps, leases]`, `[""], resources: [configmaps]`)
	var events []history.Event
	for _, call := range []history.Call{
		{Client: "operator", Verb: "watch", Kind: "pools.example.com"},
		{Client: "operator", Verb: "patch", Kind: "pools.example.com", Input: history.Value(`{"kind":"Pool"}`)},
		{Client: "operator", Verb: "update", Kind: "deployments.apps", Subresource: "scale"},
		{Client: "operator", Verb: "get", Kind: "configmaps", Namespace: "lab"},
		{Client: "user", Verb: "delete", Kind: "pools.example.com"},
	} {
		call.Store, call.Server = history.Kubernetes, "apiserver"
		events = append(events, history.Event{Call: &call})
	}
	h, err := history.New(history.Header{}, events...)
	g.Expect(err).NotTo(HaveOccurred())
	var usage Usage
	usage.Add(h, "lab")
	unused, local := usage.Coverage(account, []string{"operator"})
	words := func(p Permission) string { return p.Verb + " " + p.String() }
	allow := func(text string) OmegaMatcher { return WithTransform(words, Equal(text)) }
	g.Expect(unused).To(ConsistOf(allow("* jobs.batch"), allow("delete pools.example.com"), allow("update pools.example.com/status")))
	g.Expect(local).To(ConsistOf(allow("get configmaps")))
}
