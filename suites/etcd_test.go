package suites

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// Only the member that a client called runs a transaction's reads, so only that
// member rejects it. See https://github.com/etcd-io/etcd/issues/18667.
var rejectedTxnRace = race{name: "etcd", kind: "stock etcd", subjects: []string{"3.6", "3.7"}, needs: etcdReleases, extended: true}

var _ = rejectedTxnRace.schedule("rejected-txn", row{"3.6": "members-agree", "3.7": held}, func(ctx context.Context, s *scene) {
	cluster := must(s.Etcd(ctx, fixtures.EtcdOptions{Members: 3, Release: s.subject}))
	s.Require(invariants.MembersAgree{})
	client := must(cluster.Members()[0].Client(ctx, "client"))

	s.by("a key is written twice, and the first revision is compacted")
	first := must(client.Put(ctx, "/key", "first")).Header.Revision
	must(client.Compact(ctx, must(client.Put(ctx, "/key", "second")).Header.Revision))

	s.by("one transaction puts the key, and reads it at the compacted revision")
	_, err := client.Txn(ctx).Then(clientv3.OpPut("/key", "rejected"), clientv3.OpGet("/key", clientv3.WithRev(first))).Commit()
	Expect(err).To(MatchError(rpctypes.ErrCompacted))
})

// The subject is the kind of read. Serializable reads promise no more than they
// give: they are the control that shows that the check can fail.
var registersRace = race{name: "etcd", kind: "stock etcd", subjects: []string{"linearizable", negativeControl}, needs: needing(etcd)}

var _ = registersRace.schedule(soak, row{"linearizable": held, negativeControl: "linearizable"}, func(ctx context.Context, s *scene) {
	const prefix = "/registers/"
	cluster := must(s.Etcd(ctx, fixtures.EtcdOptions{Members: 3}))
	s.Require(invariants.Linearizable{Prefix: prefix}, invariants.WatchesComplete{Prefix: prefix}, invariants.MembersAgree{})
	var reads []clientv3.OpOption
	if s.subject == negativeControl {
		reads = append(reads, clientv3.WithSerializable())
	}

	n := s.newNemesis()
	n.Cluster(cluster)
	var clients []*clientv3.Client
	for i, m := range slices.Repeat(cluster.Members(), 3) {
		name := fmt.Sprint("client-", i)
		clients = append(clients, must(m.Client(ctx, name)))
		n.Links(toxics.Path{From: name, To: m.Name()})
	}
	for _, m := range cluster.Members() {
		go workloads.Watch(ctx, must(m.Client(ctx, "watcher-"+m.Name())), prefix)
		n.Links(toxics.Path{From: "watcher-" + m.Name(), To: m.Name()})
	}
	s.write(ctx, len(clients), 25*time.Millisecond, workloads.Registers(clients, prefix, reads...))

	compactor := must(cluster.Members()[0].Client(ctx, "compactor"))
	s.write(ctx, 1, time.Second, func(ctx context.Context, _ workloads.Writer) {
		// It stays behind the observer, which must miss nothing.
		var observed int64
		s.Recorder.View(func(h *history.History) {
			for _, record := range h.Contents(history.Etcd, prefix) {
				observed = max(observed, record.Revision)
			}
		})
		if observed > 20 {
			_, _ = compactor.Compact(ctx, observed-20) // The gate records the outcome.
		}
	})
	s.unleash(ctx, n)
})
