package release_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/client-go/discovery"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

func TestReleasedAPIFailsEtcd(t *testing.T) {
	ctx, lab := startLab(t, Etcd)
	g := NewWithT(t)
	etcd := Must(lab.Etcd(ctx, fixtures.EtcdOptions{Members: 3}))(t)
	leader, others, err := etcd.Leader(ctx)
	Check(t, err)
	writer, reader := Must(leader.Client(ctx, "writer"))(t), Must(others[0].Client(ctx, "reader"))(t)

	release := lab.Gate.Steer(toxics.Match{Client: "reader"}, others[0].Name())
	cut := Must(etcd.Isolate(ctx, others[0]))(t)
	lease := Must(writer.Grant(ctx, 600))(t).ID
	put := Must(writer.Put(ctx, "/lock", "held", clientv3.WithLease(lease)))(t)
	g.Expect(Must(reader.Get(ctx, "/lock", clientv3.WithSerializable()))(t).Count).To(BeZero())
	release()
	Check(t, cut.Heal(ctx))
	Check(t, others[0].CatchUp(ctx))

	Check(t, etcd.ExpireLease(ctx, int64(lease)))
	g.Expect(Must(writer.Get(ctx, "/lock"))(t).Count).To(BeZero())
	Check(t, etcd.Compact(ctx))
	g.Expect(writer.Get(ctx, "/lock", clientv3.WithRev(put.Header.Revision))).Error().To(MatchError(ContainSubstring("compacted")))
	Check(t, etcd.Upgrade(ctx, "3.6"))
}

func TestReleasedAPISecuresEtcd(t *testing.T) {
	ctx, lab := startLab(t, Etcd)
	member := Must(lab.Etcd(ctx, fixtures.EtcdOptions{Password: "open-sesame", TLS: true}))(t).Members()[0]
	Must(Must(member.Client(ctx, "shop"))(t).Put(ctx, "/orders/1", "tea"))(t)
	NewWithT(t).Expect(lab.Authority()).To(ContainSubstring("BEGIN CERTIFICATE"))
}

func TestReleasedAPIFailsPostgres(t *testing.T) {
	NeedPostgres(t)
	ctx, lab := startLab(t)
	g := NewWithT(t)
	postgres := Must(lab.DedicatedPostgres(ctx, fixtures.PostgresOptions{Replicas: 1}))(t)
	Check(t, postgres.Exec(ctx, "CREATE TABLE orders (item text PRIMARY KEY)"))
	replica := Must(pgx.Connect(ctx, Must(postgres.ReplicaURL(ctx, "shop"))(t)))(t)
	defer replica.Close(ctx)
	orders := func() (count int, err error) {
		err = replica.QueryRow(ctx, "SELECT count(*) FROM orders").Scan(&count)
		return count, err
	}

	lag := Must(postgres.LagReplica(ctx))(t)
	Check(t, postgres.Exec(ctx, "INSERT INTO orders VALUES ('tea')"))
	g.Expect(orders()).To(BeZero())
	Check(t, lag.Heal(ctx))
	g.Expect(orders()).To(Equal(1))

	Check(t, postgres.EndBackends(ctx, "shop"))
	g.Expect(orders()).Error().To(HaveOccurred())
	Check(t, Must(postgres.Restart(ctx))(t).Heal(ctx))
	Check(t, Must(postgres.FailOver(ctx))(t).Heal(ctx))
	g.Expect(postgres.Exec(ctx, "INSERT INTO orders VALUES ('tea')")).To(MatchError(ContainSubstring("duplicate key")))
}

func TestReleasedAPIMovesAClientToAnotherAPIServer(t *testing.T) {
	ctx, lab := startLab(t, Etcd, APIServer)
	g := NewWithT(t)
	cluster := Must(lab.Kubernetes(ctx, fixtures.KubernetesOptions{Dedicated: true}))(t)
	g.Expect(cluster.Etcd().Members()).To(HaveLen(1))
	client := Must(discovery.NewDiscoveryClientForConfig(Must(cluster.Config(ctx, "operator"))(t)))(t)
	second := Must(cluster.AddAPIServer(ctx, "apiserver-b"))(t)
	Check(t, second.Start(ctx))

	cluster.Move("operator", second)
	Must(client.ServerVersion())(t)
	Must(toxics.Kill(ctx, lab.Recorder, second))(t)
	g.Expect(client.ServerVersion()).Error().To(HaveOccurred())
}

// The tests of package toxics show what these do. This keeps their names and types.
var (
	_ func(*toxics.Gate, toxics.Match, time.Duration) *toxics.Trap                     = (*toxics.Gate).Delay
	_ func(*toxics.Gate, toxics.Match, int64) *toxics.Trap                             = (*toxics.Gate).ListFromPast
	_ func(*toxics.Gate, toxics.Match)                                                 = (*toxics.Gate).CutWatches
	_ func(*toxics.Network, context.Context, toxics.Paths, int) (*toxics.Fault, error) = (*toxics.Network).Throttle
	_ func(*toxics.Network, context.Context, toxics.Paths) (*toxics.Fault, error)      = (*toxics.Network).Reset
	_ func(*history.Recorder, func() func()) *toxics.Fault                             = toxics.DelayTermination

	_ func(*history.Recorder, toxics.MemberFate, string, func() (func(context.Context) error, error)) (*toxics.Fault, error) = toxics.FailMember
)
