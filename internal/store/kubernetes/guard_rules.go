package kubernetes

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	typedrbacv1 "k8s.io/client-go/kubernetes/typed/rbac/v1"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

const (
	notItsNamespace reason = "the run did not make that namespace"
	notItsObject    reason = "the run did not make it"
	actsOnOthers    reason = "it would act on objects that the run did not make"
	servesAllRuns   reason = "all runs need it, and others' objects could go with it"
)

const (
	clusterRoleResource   = "clusterroles.rbac.authorization.k8s.io"
	priorityClassResource = "priorityclasses.scheduling.k8s.io"
	storageClassResource  = "storageclasses.storage.k8s.io"
	ingressClassResource  = "ingressclasses.networking.k8s.io"
	volumeResource        = "persistentvolumes"
)

// inertInCluster has the built-in cluster-scoped kinds whose new objects can leave
// all others alone. Webhooks, admission policies, APIServices and Nodes do not.
var inertInCluster = []string{
	namespaceResource, crdResource, clusterRoleResource, "clusterrolebindings.rbac.authorization.k8s.io",
	priorityClassResource, storageClassResource, ingressClassResource, volumeResource, "runtimeclasses.node.k8s.io",
}

// inertInNamespace has the kinds that a manifest may add to a namespace of the user's. A
// policy or a quota would bind its pods. A workload could adopt them, and take them along when it goes.
var inertInNamespace = []string{
	"serviceaccounts", "configmaps", "secrets", "services", "roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io",
}

func (g *guard) owns(uid types.UID) bool { return g.made.has(uid) || g.cluster.installer.made.has(uid) }

// judge decides on a write outside the run's namespaces, and tells whether it would make
// a new object. If its object is missing, the error is the server's NotFound.
func (g *guard) judge(ctx context.Context, w write) (creates bool, why reason, err error) {
	inOthers := w.Namespace != "" && !g.cluster.installer.made.hasNamespace(w.Namespace)
	objects := g.cluster.collection(w.Target)
	if w.Name == "" && w.request.Method == http.MethodDelete {
		if inOthers {
			return false, notItsNamespace, nil
		}
		why, err = g.judgeCollection(ctx, w, objects)
		return false, why, err
	}
	if w.name != "" {
		current, err := objects.Get(ctx, w.name, metav1.GetOptions{})
		switch {
		case err == nil && w.Name == "" && !inOthers:
			return false, "", nil // The server will say that it exists.
		case err == nil:
			return false, g.judgeChange(w, current), nil
		case apierrors.IsNotFound(err) && w.mayCreate():
		case inOthers:
			return false, notItsNamespace, nil
		default:
			return false, "", err
		}
	}
	switch {
	case inOthers && !g.installs():
		return false, notItsNamespace, nil
	case inOthers && !slices.Contains(inertInNamespace, w.Kind()):
		return false, actsOnOthers, nil
	case w.Namespace != "" || slices.Contains(inertInCluster, w.Kind()):
		return true, "", nil
	}
	crds := g.cluster.dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	if _, err = crds.Get(ctx, w.Kind(), metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return false, actsOnOthers, nil
	}
	return true, "", err
}

// mayCreate also holds for an update, which creates the objects of some kinds.
func (w write) mayCreate() bool {
	isApply := strings.Contains(strings.ToLower(w.request.Header.Get("Content-Type")), "apply-patch")
	return w.Subresource == "" && (w.request.Method == http.MethodPost || w.request.Method == http.MethodPut || w.request.Method == http.MethodPatch && isApply)
}

func (g *guard) judgeChange(w write, current *unstructured.Unstructured) reason {
	switch {
	case !g.owns(current.GetUID()):
		return notItsObject
	case w.request.Method == http.MethodDelete && holdsObjects(w.Kind()) && !g.made.has(current.GetUID()):
		return servesAllRuns
	}
	return ""
}

func holdsObjects(resource string) bool {
	return resource == namespaceResource || resource == crdResource
}

func (g *guard) judgeCollection(ctx context.Context, w write, objects dynamic.ResourceInterface) (reason, error) {
	query := w.request.URL.Query()
	if query.Has("continue") || query.Has("resourceVersionMatch") { // It would go by the objects of an earlier time.
		return actsOnOthers, nil
	}
	list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: query.Get("labelSelector"), FieldSelector: query.Get("fieldSelector")})
	if err != nil {
		return "", err
	}
	for _, item := range list.Items {
		if g.judgeChange(w, &item) != "" {
			return actsOnOthers, nil
		}
	}
	return "", nil
}

// contentMatters tells for which kinds [existing.judgeContent] must see what a write comes to.
func contentMatters(resource string) bool {
	return holdsObjects(resource) || slices.Contains([]string{clusterRoleResource, priorityClassResource, storageClassResource, ingressClassResource, volumeResource}, resource)
}

// judgeContent refuses an object of the run's own that would change others through the cluster's controllers.
func (x *existing) judgeContent(ctx context.Context, resource string, o *unstructured.Unstructured, owns func(types.UID) bool) (reason, error) {
	switch resource {
	case namespaceResource, crdResource:
		if len(o.GetOwnerReferences()) > 0 && x.installer.made.has(o.GetUID()) {
			return servesAllRuns, nil
		}
		if kind, isCRD := (manifests.Object{Unstructured: o}).Stored(); isCRD {
			dependent, err := x.dependentOn(ctx, kind.GroupKind())
			if err != nil || dependent != "" {
				return reason("the collector would then delete " + dependent + ", which has an owner of that kind"), err
			}
		}
	case clusterRoleResource:
		gathering, err := x.gatheringLabels(ctx, o.GetLabels(), owns)
		if err != nil || len(gathering) > 0 {
			return "its rules would be gathered into a ClusterRole that the run did not make", err
		}
	case volumeResource:
		namespace, _, _ := unstructured.NestedString(o.Object, "spec", "claimRef", "namespace")
		if namespace == "" {
			return "it has no claimRef, so others' claims could be bound to it", nil
		}
		home, err := x.collection(kubewire.Target{Root: "/api/v1", Resource: namespaceResource}).Get(ctx, namespace, metav1.GetOptions{})
		if err != nil || !owns(home.GetUID()) {
			return actsOnOthers, err
		}
	default:
		isDefault := o.Object["globalDefault"] == true
		for key, value := range o.GetAnnotations() {
			isDefault = isDefault || path.Base(key) == "is-default-class" && value == "true"
		}
		if isDefault {
			return "it would be the default for the whole cluster", nil
		}
	}
	return "", nil
}

// gatheringLabels returns the keys by which the user's aggregated ClusterRoles, such as
// "edit", select one with these labels.
func (x *existing) gatheringLabels(ctx context.Context, own labels.Set, owns func(types.UID) bool) (keys []string, err error) {
	if len(own) == 0 {
		return nil, nil
	}
	rbac, err := typedrbacv1.NewForConfig(x.admin)
	if err != nil {
		return nil, err
	}
	roles, err := rbac.ClusterRoles().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, role := range slices.DeleteFunc(roles.Items, func(role rbacv1.ClusterRole) bool { return role.AggregationRule == nil || owns(role.UID) }) {
		for _, written := range role.AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&written)
			if err != nil || !selector.Matches(own) {
				continue
			}
			requirements, _ := selector.Requirements()
			for _, requirement := range requirements {
				keys = append(keys, requirement.Key())
			}
		}
	}
	return keys, nil
}

// collection reads past the guard.
func (x *existing) collection(target kubewire.Target) dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: target.Group, Version: path.Base(target.Root), Resource: target.Resource}
	return x.dynamic.Resource(resource).Namespace(target.Namespace)
}
