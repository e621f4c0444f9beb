package kubernetes

import (
	"context"
	"errors"
	"path"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// keptElsewhere has the resources that the API server does not store under their own
// names. A Service must also give its address and its ports back.
var keptElsewhere = []string{"services", "endpoints", "replicationcontrollers", "ingresses.networking.k8s.io"}

// purge takes one step in emptying the namespace of a past session. No run sees that, so
// it removes each kind from etcd in one call, where the API server takes one or two for
// each object. Kinds whose objects have owners go first, which leaves the collector nothing to do.
func (p *controlPlane) purge(ctx context.Context, namespace string, records []history.Record) error {
	var oneByOne []history.Record
	all, dependent := map[string]bool{}, map[string]bool{}
	for _, record := range records {
		resource := resourceOf(record.Key)
		if slices.Contains(keptElsewhere, resource) {
			oneByOne = append(oneByOne, record)
			continue
		}
		all[resource] = true
		if !dependent[resource] && len(model.ObjectOf(record).Metadata.OwnerReferences) > 0 {
			dependent[resource] = true
		}
	}
	if len(dependent) == 0 {
		dependent = all
	}
	err := p.deleteAll(ctx, oneByOne, true)
	for resource := range dependent {
		err = errors.Join(err, p.purgeKind(ctx, schema.ParseGroupResource(resource), namespace))
	}
	return err
}

// purgeKind tries both layouts: only the key of a custom resource has its group.
func (p *controlPlane) purgeKind(ctx context.Context, kind schema.GroupResource, namespace string) error {
	under := func(group string) clientv3.Op {
		return clientv3.OpDelete(path.Join("/registry", group, kind.Resource, namespace)+"/", clientv3.WithPrefix())
	}
	_, err := p.kubernetes.Etcd().Members()[0].Admin().Txn(ctx).Then(under(""), under(kind.Group)).Commit()
	return err
}
