// Package booking gives each guest one seat.
package booking

import (
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Prefix starts the key of each seat. The value is the guest's name.
const Prefix = "/seats/"

// Office books seats. Several may share one etcd.
type Office struct {
	Etcd clientv3.KV
	// Serializable lets a member answer a read from what it has, which may be old.
	Serializable bool
	// CheckThenPut is the bug: take a seat because it was free a moment ago.
	CheckThenPut bool
}

// Book returns the key of the guest's seat, taking the next free one if need be.
func (o Office) Book(ctx context.Context, guest string) (string, error) {
	options := []clientv3.OpOption{clientv3.WithPrefix()}
	if o.Serializable {
		options = append(options, clientv3.WithSerializable())
	}
	for {
		taken, err := o.Etcd.Get(ctx, Prefix, options...)
		if err != nil {
			return "", err
		}
		for _, seat := range taken.Kvs {
			if string(seat.Value) == guest {
				return string(seat.Key), nil
			}
		}
		seat := fmt.Sprint(Prefix, taken.Count+1)
		var guards []clientv3.Cmp
		if !o.CheckThenPut {
			guards = append(guards, clientv3.Compare(clientv3.CreateRevision(seat), "=", 0))
		}
		result, err := o.Etcd.Txn(ctx).If(guards...).Then(clientv3.OpPut(seat, guest)).Commit()
		if err != nil || result.Succeeded {
			return seat, err
		}
		options = options[:1] // What was read is old, so ask the majority.
	}
}
