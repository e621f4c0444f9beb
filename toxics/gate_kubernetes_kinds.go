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

// kindIndex has the kind of each resource that discovery has listed, such as
// "Gateway" for "gateways.example.com".
type kindIndex struct{ byResource sync.Map }

func (x *kindIndex) of(resource string) (kind string, known bool) {
	stored, _ := x.byResource.Load(resource)
	kind, known = stored.(string)
	return kind, known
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
		x.gate.kinds.byResource.Store(target.Kind(), resource.Kind)
	}
}
