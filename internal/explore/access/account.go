// Package access works out what the manifests let a service account do in a lab,
// and how much of that the runs used. It decides no call: the API server does.
package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// home holds an account that the manifests put into the run's namespace. With one
// identity for all runs, its ClusterRoleBindings are applied once, and runs can
// share a control plane.
const home = metav1.NamespaceDefault

// Account is a service account, as a lab has it.
type Account struct {
	Namespace, Name string
	Grants          []Grant
}

// User is the account's name for the API server.
func (a Account) User() string { return "system:serviceaccount:" + a.Namespace + ":" + a.Name }

// Grant is what one binding allows.
type Grant struct {
	// Role is its kind and name.
	Role string
	// Namespace is empty for the whole cluster, or may be [manifests.RunNamespace].
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// Find returns the account of that name among the objects. A name may be written
// NAMESPACE/NAME, and may leave out a prefix that kustomize or Helm adds.
func Find(objects []manifests.Object, name string) (Account, error) {
	var names []string
	var exact, prefixed []Account
	for _, a := range accounts(objects) {
		names = append(names, a.Name)
		if name == a.Name || name == a.Namespace+"/"+a.Name {
			exact = append(exact, a)
		} else if strings.HasSuffix(a.Name, "-"+name) {
			prefixed = append(prefixed, a)
		}
	}
	if exact == nil {
		exact = prefixed
	}
	switch {
	case len(exact) == 1:
		return exact[0], nil
	case len(exact) > 1:
		return Account{}, fmt.Errorf("%q fits several ServiceAccounts; write one in full, as %s/%s or %s/%s",
			name, exact[0].Namespace, exact[0].Name, exact[1].Namespace, exact[1].Name)
	case names == nil:
		return Account{}, fmt.Errorf("the manifests have no ServiceAccount %q, nor any other; add it with its roles and bindings", name)
	}
	return Account{}, fmt.Errorf("the manifests have no ServiceAccount %q; %s", name, yamlfile.Suggest(name, names))
}

// accounts lists those that the objects define, and any "default" that they bind.
func accounts(objects []manifests.Object) []Account {
	var found []Account
	add := func(namespace, name string) {
		if !slices.ContainsFunc(found, func(a Account) bool { return a.Namespace == namespace && a.Name == name }) {
			found = append(found, Account{Namespace: namespace, Name: name})
		}
	}
	for _, o := range objects {
		if o.GetKind() == rbacv1.ServiceAccountKind {
			add(namespaceOf(o), o.GetName())
		} else if binding, ok := asBinding(o); ok {
			for _, subject := range binding.Subjects {
				if subject.Kind == rbacv1.ServiceAccountKind && subject.Name == "default" {
					add(cmp.Or(subject.Namespace, namespaceOf(o)), subject.Name)
				}
			}
		}
	}
	return found
}

func namespaceOf(o manifests.Object) string { return cmp.Or(o.GetNamespace(), manifests.RunNamespace) }

// Install takes an account from [Find]. It returns it with its grants, and the objects
// with what a program needs to act as it in a run's namespace. knowsNamespace tells
// that the program is given that namespace, and so may take it for its own.
func (a Account) Install(objects []manifests.Object, knowsNamespace bool) (Account, []manifests.Object) {
	objects = slices.Clone(objects)
	moves := a.Namespace == manifests.RunNamespace
	if moves {
		a.move(objects)
	}
	if !slices.ContainsFunc(objects, func(o manifests.Object) bool {
		return o.GetKind() == rbacv1.ServiceAccountKind && o.GetNamespace() == a.Namespace && o.GetName() == a.Name
	}) {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": rbacv1.ServiceAccountKind}}
		object.SetNamespace(a.Namespace)
		object.SetName(a.Name)
		objects = append(objects, manifests.Object{Unstructured: object, Place: objects[0].Place})
	}
	for _, o := range objects {
		if binding, ok := asBinding(o); ok && slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return a.isAmong(s, binding.Namespace) }) {
			a.Grants = append(a.Grants, Grant{binding.RoleRef.Kind + " " + binding.RoleRef.Name, binding.Namespace, rulesOf(objects, binding)})
		}
	}
	if !moves {
		objects = a.follow(objects, knowsNamespace)
	}
	return a, objects
}

// WatchesEverywhere reports whether an account from [Find] may watch the objects' own
// namespaced kinds in all namespaces. If they define none, any right to the whole cluster counts.
func (a Account) WatchesEverywhere(objects []manifests.Object) bool {
	a, objects = a.Install(objects, false)
	kinds := slices.DeleteFunc(objects, func(o manifests.Object) bool { return !o.IsCRD() || o.DefinesClusterScoped() })
	return slices.ContainsFunc(a.Grants, func(g Grant) bool {
		isBuiltIn := g.Rules == nil && g.Role != "ClusterRole system:auth-delegator" // The rules of such a role are not among the objects.
		return g.Namespace == "" && (isBuiltIn || len(kinds) == 0 && g.Rules != nil || slices.ContainsFunc(kinds, func(crd manifests.Object) bool {
			return Allows(g.Rules, Permission{"watch", resourceOf(crd.GetName(), "")})
		}))
	})
}

// May reports whether an installed account has a permission anywhere.
func (a Account) May(wanted Permission) bool {
	return slices.ContainsFunc(a.Grants, func(g Grant) bool { return Allows(g.Rules, wanted) })
}

// EditsWebhooks reports whether an installed account has a rule that names the webhook configurations, and lets it change some.
func (a Account) EditsWebhooks() bool {
	return slices.ContainsFunc(a.Grants, func(g Grant) bool {
		return g.Namespace == "" && slices.ContainsFunc(g.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.ContainsFunc(rule.Resources, func(resource string) bool { return strings.HasSuffix(resource, "webhookconfigurations") }) &&
				slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb == "update" || verb == "patch" || verb == rbacv1.VerbAll })
		})
	})
}

// move takes the account home. Its bindings may name any namespace, since the
// author knew where it would be installed, unless that has its own such account.
func (a *Account) move(objects []manifests.Object) {
	others := accounts(objects)
	a.Namespace = home
	for i, o := range objects {
		binding, _ := asBinding(o)
		for j, subject := range binding.Subjects {
			isOther := slices.ContainsFunc(others, func(other Account) bool {
				return other.Name == a.Name && other.Namespace == cmp.Or(subject.Namespace, binding.Namespace) && other.Namespace != manifests.RunNamespace
			})
			if subject.Kind == rbacv1.ServiceAccountKind && subject.Name == a.Name && !isOther {
				binding.Subjects[j].Namespace = home
				objects[i] = toObject(&binding, o.Place)
			}
		}
	}
}

func (a Account) isAmong(subject rbacv1.Subject, bindingNamespace string) bool {
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		return subject.Name == a.Name && cmp.Or(subject.Namespace, bindingNamespace) == a.Namespace
	case rbacv1.UserKind:
		return subject.Name == a.User()
	}
	return slices.Contains([]string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + a.Namespace}, subject.Name)
}

// follow repeats in the run's namespace what the account may do in its own.
//
// A program that watches the whole cluster, and is not given the run's namespace,
// meets that as any user's, where its Roles do not hold. Only its Leases follow,
// since it may elect a leader in the kubeconfig's namespace.
func (a *Account) follow(objects []manifests.Object, knowsNamespace bool) []manifests.Object {
	isVisitor := !knowsNamespace && slices.ContainsFunc(a.Grants, func(g Grant) bool {
		return g.Namespace == "" && slices.ContainsFunc(objects, func(o manifests.Object) bool {
			return o.IsCRD() && !o.DefinesClusterScoped() && Allows(g.Rules, Permission{"watch", resourceOf(o.GetName(), "")})
		})
	})
	var rules []rbacv1.PolicyRule
	for _, grant := range a.Grants {
		if grant.Namespace != a.Namespace {
			continue
		}
		grant.Namespace = manifests.RunNamespace
		if isVisitor {
			grant.Rules = narrowed(grant.Rules, Resource{"coordination.k8s.io", "leases"})
		}
		a.Grants, rules = append(a.Grants, grant), append(rules, grant.Rules...)
	}
	place, name := objects[0].Place, metav1.ObjectMeta{Name: "racelab:" + a.Namespace + ":" + a.Name}
	// A ClusterRole that a RoleBinding names may have rules for URLs, which no Role can.
	rules = slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool { return len(rule.NonResourceURLs) > 0 })
	if len(rules) > 0 {
		objects = append(objects,
			toObject(&rbacv1.Role{TypeMeta: rbacType("Role"), ObjectMeta: name, Rules: rules}, place),
			a.bind(name, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name.Name}, place))
	}
	// The rules of a built-in role, such as edit, are not among the objects.
	for _, o := range objects {
		binding, _ := asBinding(o)
		isOwn := binding.Namespace == a.Namespace && slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return a.isAmong(s, a.Namespace) })
		if isOwn && !isVisitor && binding.RoleRef.Kind == "ClusterRole" && rulesOf(objects, binding) == nil {
			objects = append(objects, a.bind(metav1.ObjectMeta{Name: name.Name + ":" + binding.Name}, binding.RoleRef, o.Place))
		}
	}
	return objects
}

func (a Account) bind(name metav1.ObjectMeta, role rbacv1.RoleRef, place yamlfile.Place) manifests.Object {
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: a.Namespace, Name: a.Name}
	return toObject(&rbacv1.RoleBinding{TypeMeta: rbacType("RoleBinding"), ObjectMeta: name, RoleRef: role, Subjects: []rbacv1.Subject{subject}}, place)
}
