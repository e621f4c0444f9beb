package kubernetes

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	typedrbacv1 "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/input/manifests"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/toxics"
)

const withAccount = `
operator: {command: [./manager], serviceAccount: manager}
manifests:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: manager, namespace: system}}
  - {RBAC, kind: Role, metadata: {name: own, namespace: system}, rules: [
      {apiGroups: [""], resources: [secrets], verbs: [list, create, update]}, {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}]}
  - {RBAC, kind: RoleBinding, metadata: {name: own, namespace: system}, roleRef: {kind: Role, name: own}, SUBJECTS}
  - {RBAC, kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: all}}]}}
  - {RBAC, kind: ClusterRole, metadata: {name: part, labels: {part: all}}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]}
  - {RBAC, kind: ClusterRoleBinding, metadata: {name: all}, roleRef: {kind: ClusterRole, name: all}, SUBJECTS}
workloads: [{name: any, steps: [{exec: [./client]}]}]`

func TestTheAPIServerAuthorizesAnActorOnASharedControlPlane(t *testing.T) {
	g := NewWithT(t)
	text := strings.NewReplacer("RBAC", "apiVersion: rbac.authorization.k8s.io/v1",
		"SUBJECTS", "subjects: [{kind: ServiceAccount, name: manager, namespace: system}]").Replace(withAccount)
	c := Must(config.Parse(t.Context(), filepath.Join(t.TempDir(), "racelab.yaml"), []byte(text), &manifests.Helm{}))(t)
	site := NewSite(t, "", fixtures.Stock("etcd", ""), fixtures.Stock("kube-apiserver", ""), fixtures.Stock("kube-controller-manager", ""))
	ctx, pool := site.Ctx, NewPool(Host(t, ""), c, t.TempDir(), 1)
	defer func() { Check(t, pool.Close(ctx)) }()
	s, _ := Must(pool.Open(ctx, site.Site, store.Needs{}))(t).(*Session)
	defer func() { Check(t, s.Close(ctx)) }()
	as := Must(Must(s.ViewOf(ctx, "operator"))(t).Config(ctx, "operator"))(t)
	Check(t, s.Install(ctx, config.Variables{config.Namespace: s.Namespace}))
	core := typedcorev1.NewForConfigOrDie(as)

	g.Expect(core.ConfigMaps("").List(ctx, metav1.ListOptions{})).
		NotTo(HaveField("Items", ContainElement(HaveField("Namespace", Not(Equal(s.Namespace))))), "an aggregated role holds, and other namespaces are hidden")
	secret := Must(core.Secrets(s.Namespace).Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{}))(t)
	site.Gate.Fail(toxics.Match{Client: "operator", Verb: "update"}, toxics.Conflict)
	_, err := core.Secrets(s.Namespace).Update(ctx, secret, metav1.UpdateOptions{})
	g.Expect(err).To(Satisfy(apierrors.IsConflict))
	g.Expect(site.Calls(t, "patch")).To(ContainElement(HaveField("Result.Committed", true)), "the gate's own write needs no right of the account's")

	// A requested token has the rights of its own account, even from an administrator.
	issued := Must(typedcorev1.NewForConfigOrDie(s.Admin()).ServiceAccounts("system").CreateToken(ctx, "manager", &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))(t)
	withToken := func(token string) typedcorev1.CoreV1Interface {
		tenant := Must(s.Config(ctx, "tenant-"+strconv.Itoa(len(token))))(t)
		tenant.BearerToken = token
		return typedcorev1.NewForConfigOrDie(tenant)
	}
	tenant := withToken(issued.Status.Token)
	g.Expect(tenant.Secrets(s.Namespace).List(ctx, metav1.ListOptions{})).To(HaveField("Items", HaveLen(1)))
	_, err = tenant.Secrets("").List(ctx, metav1.ListOptions{})
	g.Expect(err).To(Satisfy(apierrors.IsForbidden))
	_, err = withToken(issued.Status.Token+"x").Secrets(s.Namespace).List(ctx, metav1.ListOptions{})
	g.Expect(err).To(Satisfy(apierrors.IsUnauthorized))

	// Each is judged by itself, in the server's own words.
	g.Expect(Must(check.Authorized{Actors: c.Traffic(), Accounts: c.Users()}.Check(ctx, site.History(t)))(t)).To(BeNil())
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "more"}, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}}}}
	for client, forbidden := range map[string]struct {
		want string
		call func(*rest.Config) error
	}{
		"deleter": {"delete secrets;", func(as *rest.Config) error {
			return typedcorev1.NewForConfigOrDie(as).Secrets(s.Namespace).Delete(ctx, "a", metav1.DeleteOptions{})
		}},
		"lister": {"list secrets at the cluster scope", func(as *rest.Config) error {
			_, err := typedcorev1.NewForConfigOrDie(as).Secrets("").List(ctx, metav1.ListOptions{})
			return err
		}},
		"reader": {"get pods/log", func(as *rest.Config) error {
			return typedcorev1.NewForConfigOrDie(as).Pods(s.Namespace).GetLogs("a", &corev1.PodLogOptions{}).Do(ctx).Error()
		}},
		"granter": {`escalate roles.rbac.authorization.k8s.io, to hand out {APIGroups:[""], Resources:["pods"]`, func(as *rest.Config) error {
			_, err := typedrbacv1.NewForConfigOrDie(as).Roles(s.Namespace).Create(ctx, role, metav1.CreateOptions{})
			return err
		}},
	} {
		g.Expect(forbidden.call(Must(Must(s.ViewOf(ctx, "operator"))(t).Config(ctx, client))(t))).To(Satisfy(apierrors.IsForbidden), client)
		authorized := check.Authorized{Actors: traffic.Actors{{Name: "operator", Clients: []string{client}}}, Accounts: c.Users()}
		g.Expect(authorized.Check(ctx, site.History(t))).To(HaveField("Summary", ContainSubstring(forbidden.want)))
	}
}
