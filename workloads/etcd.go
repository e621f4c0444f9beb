package workloads

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// UniquePuts returns a round that puts a key under prefix that no other round writes.
func UniquePuts(client clientv3.KV, prefix string) func(context.Context, Writer) {
	return func(ctx context.Context, w Writer) {
		id := fmt.Sprintf("%d-%d", w.Number, w.Round)
		_, _ = client.Put(ctx, prefix+id, id) // The gate records the outcome.
	}
}

// Registers returns a round that gets, puts, deletes or swaps one of a few shared
// keys under prefix, through the writer's own client. Values are unique and keys
// are soon replaced, which keeps the search for a linearization small.
func Registers(clients []*clientv3.Client, prefix string, reads ...clientv3.OpOption) func(context.Context, Writer) {
	const keysAtOnce, callsPerGeneration = 2, 120
	var calls atomic.Int64
	return func(ctx context.Context, w Writer) {
		client, value := clients[w.Number%len(clients)], fmt.Sprintf("%d-%d", w.Number, w.Round)
		key := fmt.Sprintf("%s%06d-%d", prefix, calls.Add(1)/callsPerGeneration, w.Rand.IntN(keysAtOnce))
		// The gate records each outcome.
		switch choice := w.Rand.IntN(10); {
		case choice < 4:
			_, _ = client.Get(ctx, key, reads...)
		case choice < 7:
			_, _ = client.Put(ctx, key, value)
		case choice < 8:
			_, _ = client.Delete(ctx, key)
		default:
			if seen, err := client.Get(ctx, key, reads...); err == nil && len(seen.Kvs) > 0 {
				same := clientv3.Compare(clientv3.Value(key), "=", string(seen.Kvs[0].Value))
				_, _ = client.Txn(ctx).If(same).Then(clientv3.OpPut(key, value)).Commit()
			}
		}
	}
}

// Watch follows the prefix until ctx ends. After a compaction it goes on from
// the oldest revision that is left.
func Watch(ctx context.Context, client clientv3.Watcher, prefix string) {
	for next := int64(1); ; {
		for response := range client.Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithRev(next)) {
			next = max(next, response.CompactRevision)
			for _, event := range response.Events {
				next = event.Kv.ModRevision + 1
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}
