package toxics

import (
	"context"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// discoveryPatience bounds how long a stalled server keeps a call out of the history.
const discoveryPatience = 2 * time.Second

// kindIndex has what discovery has said of each resource, such as "gateways.example.com".
type kindIndex struct{ byResource sync.Map }

func (x *kindIndex) listed(resource string) (listed metav1.APIResource, known bool) {
	stored, _ := x.byResource.Load(resource)
	listed, known = stored.(metav1.APIResource)
	return listed, known
}

func (x *kindIndex) of(resource string) (kind string, known bool) {
	listed, known := x.listed(resource)
	return listed.Kind, known
}

func (x *kindIndex) isClusterScoped(resource string) bool {
	listed, known := x.listed(resource)
	return known && !listed.Namespaced
}

// discoverKind reads the target's group version, unless its resource is known.
func (x *kubeProxy) discoverKind(ctx context.Context, target kubewire.Target) {
	if _, known := x.gate.kinds.of(target.Kind()); known {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryPatience)
	defer cancel()
	_, body, _ := x.send(ctx, http.MethodGet, target.Root, nil, nil) // After a failure, the next call asks again.
	list, _ := history.Decode[metav1.APIResourceList](body)
	for _, resource := range list.APIResources {
		target.Resource = resource.Name
		x.gate.kinds.byResource.Store(target.Kind(), resource)
	}
}
