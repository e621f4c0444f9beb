package access

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Resource is one as a rule names it, such as "deployments/scale" in "apps".
type Resource struct{ Group, Name string }

// resourceOf takes a kind as a history has it, such as "deployments.apps".
func resourceOf(kind, subresource string) Resource {
	name, group, _ := strings.Cut(kind, ".")
	return Resource{group, strings.TrimSuffix(name+"/"+subresource, "/")}
}

// String is the form that `kubectl describe role` prints.
func (r Resource) String() string {
	name, subresource, _ := strings.Cut(r.Name, "/")
	return strings.TrimSuffix(strings.TrimSuffix(name+"."+r.Group, ".")+"/"+subresource, "/")
}

// Permission is a verb on a resource. That of a rule may have wildcards.
type Permission struct {
	Verb string
	Resource
}

func (p Permission) covers(other Permission) bool {
	fits := func(pattern, word string) bool { return pattern == "*" || pattern == word }
	_, subresource, _ := strings.Cut(other.Name, "/")
	return fits(p.Verb, other.Verb) && fits(p.Group, other.Group) && (fits(p.Name, other.Name) || p.Name == "*/"+subresource)
}

// Permissions spells the rules out, whatever objects they are limited to.
func Permissions(rules []rbacv1.PolicyRule) []Permission {
	var all []Permission
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			for _, name := range rule.Resources {
				for _, verb := range rule.Verbs {
					all = append(all, Permission{verb, Resource{group, name}})
				}
			}
		}
	}
	return all
}

// Allows reports whether the rules give each of the permissions, for some object.
func Allows(rules []rbacv1.PolicyRule, wanted ...Permission) bool {
	given := Permissions(rules)
	return !slices.ContainsFunc(wanted, func(w Permission) bool {
		return !slices.ContainsFunc(given, func(p Permission) bool { return p.covers(w) })
	})
}

// narrowed returns what the rules say of one resource.
func narrowed(rules []rbacv1.PolicyRule, to Resource) []rbacv1.PolicyRule {
	var kept []rbacv1.PolicyRule
	for _, rule := range rules {
		if len(rule.Verbs) > 0 && Allows([]rbacv1.PolicyRule{rule}, Permission{rule.Verbs[0], to}) {
			rule.APIGroups, rule.Resources = []string{to.Group}, []string{to.Name}
			kept = append(kept, rule)
		}
	}
	return kept
}

// Gathered returns the rules that a role has, or will have once those of the roles
// that it aggregates are copied into it.
func Gathered(role rbacv1.ClusterRole, all []rbacv1.ClusterRole) []rbacv1.PolicyRule {
	if role.AggregationRule == nil {
		return role.Rules
	}
	// Leaving the role out ends any cycle.
	others := slices.DeleteFunc(slices.Clone(all), func(other rbacv1.ClusterRole) bool { return other.Name == role.Name })
	var rules []rbacv1.PolicyRule
	for _, other := range others {
		if slices.ContainsFunc(role.AggregationRule.ClusterRoleSelectors, func(s metav1.LabelSelector) bool {
			selector, err := metav1.LabelSelectorAsSelector(&s)
			return err == nil && selector.Matches(labels.Set(other.Labels))
		}) {
			rules = append(rules, Gathered(other, others)...)
		}
	}
	return rules
}

// rulesOf returns those of the binding's role, if the objects have it.
func rulesOf(objects []manifests.Object, binding rbacv1.RoleBinding) []rbacv1.PolicyRule {
	var roles []rbacv1.ClusterRole // A Role has the same fields, or fewer.
	for _, o := range objects {
		var role rbacv1.ClusterRole
		if o.GetKind() == binding.RoleRef.Kind && (o.GetKind() == "ClusterRole" || namespaceOf(o) == binding.Namespace) && read(o, &role) {
			roles = append(roles, role)
		}
	}
	for _, role := range slices.Backward(roles) { // The last to be applied stays.
		if role.Name == binding.RoleRef.Name {
			return Gathered(role, roles)
		}
	}
	return nil
}

// asBinding reads either kind of binding. Only a ClusterRoleBinding has no namespace.
func asBinding(o manifests.Object) (binding rbacv1.RoleBinding, ok bool) {
	if !strings.HasSuffix(o.GetKind(), "RoleBinding") || !read(o, &binding) {
		return rbacv1.RoleBinding{}, false
	}
	binding.Namespace = namespaceOf(o)
	if o.GetKind() == "ClusterRoleBinding" {
		binding.Namespace = ""
	}
	return binding, true
}

// read fails for a malformed object, which the API server then refuses with its place.
func read[T any](o manifests.Object, into *T) bool {
	return o.GroupVersionKind().Group == rbacv1.GroupName && runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, into) == nil
}

func rbacType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

func toObject(typed runtime.Object, place yamlfile.Place) manifests.Object {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // It cannot fail for an API type.
	return manifests.Object{Unstructured: &unstructured.Unstructured{Object: fields}, Place: place}
}
