package toxics_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// etcdLab is one member, with a client behind the gate and one past it.
type etcdLab struct {
	Site
	gated, direct *clientv3.Client
}

func newEtcdLab(t *testing.T, runtime string) etcdLab {
	site := NewSite(t, runtime, Etcd)
	member := Must(site.Etcd(site.Ctx, fixtures.EtcdOptions{}))(t).Members()[0]
	return etcdLab{site, Must(member.Client(site.Ctx, "writer"))(t), member.Admin()}
}

func etcdStore(t *testing.T, runtime string) store {
	lab := newEtcdLab(t, runtime)
	return store{
		Site: lab.Site,
		create: func(ctx context.Context, name string) error {
			response, err := lab.gated.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(name), "=", 0)).Then(clientv3.OpPut(name, "x")).Commit()
			if err == nil && !response.Succeeded {
				err = errors.New("the key exists")
			}
			return err
		},
		has: func(name string) bool { return Must(lab.direct.Get(lab.Ctx, name))(t).Count == 1 },
		failure: func(err error) toxics.Failure {
			return map[bool]toxics.Failure{true: toxics.ServerError}[errors.Is(err, rpctypes.ErrTimeout)]
		},
		noConflictOnCreate: true,
	}
}

func etcdOperations() *rapid.Generator[clientv3.Op] {
	return rapid.Custom(func(t *rapid.T) clientv3.Op {
		key := rapid.SampledFrom([]string{"/a", "/ab", "/b", "\xff\xfe", ""}).Draw(t, "key")
		value := rapid.SampledFrom([]string{"", "text", `{"a": 1}`, "\x00\xff", "k8s\x00cut"}).Draw(t, "value")
		put := clientv3.OpPut(key, value, clientv3.WithPrevKV())
		return rapid.SampledFrom([]clientv3.Op{
			put, clientv3.OpPut(key, value, clientv3.WithLease(7)),
			clientv3.OpGet(key), clientv3.OpGet(key, clientv3.WithPrefix(), clientv3.WithLimit(2)), clientv3.OpGet(key, clientv3.WithRev(1<<40)),
			clientv3.OpDelete(key, clientv3.WithPrefix(), clientv3.WithPrevKV()),
			clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.Value(key), "=", value)}, []clientv3.Op{clientv3.OpDelete(key)}, []clientv3.Op{put}),
		}).Draw(t, "operation")
	})
}

// Two members that get the same calls stay equal, and differ only in their ids.
func TestEtcdAnswersAreTheSameThroughTheGate(t *testing.T) {
	t.Parallel()
	lab, twin := newEtcdLab(t, ""), newEtcdLab(t, "")
	answer := func(client *clientv3.Client, op clientv3.Op) string {
		response, err := client.Do(lab.Ctx, op)
		text := history.ValueOf([]any{response.Put(), response.Get(), response.Del(), response.Txn(), fmt.Sprint(err)}).String()
		return memberIDs.ReplaceAllString(text, "")
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, op := range rapid.SliceOfN(etcdOperations(), 1, 4).Draw(t, "operations") {
			NewWithT(t).Expect(answer(lab.gated, op)).To(Equal(answer(twin.direct, op)))
		}
	})

	// Each revision is one call that the gate recorded as committed.
	var commits int64
	for op := range lab.History(t).Operations() {
		if op.Result.Committed {
			commits++
		}
		NewWithT(t).Expect(op.Result.Unchanged).To(Equal(op.Commits && op.Result.Outcome == history.OK && !op.Result.Committed))
		NewWithT(t).Expect(op.Result.Outcome).NotTo(Equal(history.Unknown), op.Result.Error)
	}
	NewWithT(t).Expect(commits).To(Equal(Must(lab.direct.Get(lab.Ctx, "/a"))(t).Header.Revision - 1))
}

var memberIDs = regexp.MustCompile(`"(cluster_id|member_id|raft_term)":\d+,?`)

func TestEtcdLargeValuesLeasesAndStreamsCrossTheGate(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab := newEtcdLab(t, "")
	for i := range 5 { // Together they pass gRPC's default limit of 4 MiB.
		Must(lab.gated.Put(lab.Ctx, fmt.Sprint("/large/", i), strings.Repeat(fmt.Sprint(i), 1<<20)))(t)
	}
	want := Must(lab.direct.Get(lab.Ctx, "/large/", clientv3.WithPrefix()))(t).Kvs
	g.Expect(reflect.DeepEqual(Must(lab.gated.Get(lab.Ctx, "/large/", clientv3.WithPrefix()))(t).Kvs, want)).To(BeTrue())
	fragments := lab.gated.Watch(lab.Ctx, "/large/", clientv3.WithPrefix(), clientv3.WithRev(1), clientv3.WithFragment())
	g.Expect(receive(t, fragments, 5)).To(HaveLen(5))
	g.Expect(lab.gated.Put(lab.Ctx, "/huge", strings.Repeat("x", 1<<21-1024))).Error().To(MatchError(rpctypes.ErrRequestTooLarge))

	lease := Must(lab.gated.Grant(lab.Ctx, 600))(t)
	g.Expect(lab.gated.KeepAliveOnce(lab.Ctx, lease.ID)).To(HaveField("TTL", int64(600)))
	snapshot := Must(lab.gated.Snapshot(lab.Ctx))(t)
	g.Expect(io.Copy(io.Discard, snapshot)).To(BeNumerically(">", 5<<20))
	Must(lab.gated.Compact(lab.Ctx, 4))(t)
	g.Expect(<-lab.gated.Watch(lab.Ctx, "/large/0", clientv3.WithRev(2))).To(HaveField("CompactRevision", int64(4)))
}

// receive returns the next n events, as "key@revision".
func receive(t *testing.T, watch clientv3.WatchChan, n int) (events []string) {
	t.Helper()
	for len(events) < n {
		response, open := <-watch
		if !open || response.Err() != nil {
			t.Fatalf("the watch ended after %v: %v", events, response.Err())
		}
		for _, e := range response.Events {
			events = append(events, fmt.Sprintf("%s@%d", e.Kv.Key, e.Kv.ModRevision))
		}
	}
	return events
}

func (lab etcdLab) watch(ctx context.Context, prefix string) clientv3.WatchChan {
	watch := lab.gated.Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithCreatedNotify())
	<-watch
	return watch
}

func (lab etcdLab) put(t *testing.T, keys ...string) {
	for _, key := range keys {
		Must(lab.direct.Put(lab.Ctx, key, "x"))(t)
	}
}

func shown(t *testing.T, site Site) (keys []string) {
	for _, e := range site.History(t).Events {
		if e.Shown != nil {
			for _, record := range e.Shown.Records {
				keys = append(keys, record.Key)
			}
		}
	}
	return keys
}

func TestEtcdLongWatchSurvivesCutsWithNothingLost(t *testing.T) {
	t.Parallel()
	const events = 1000
	lab := newEtcdLab(t, "")
	gated, direct := lab.watch(lab.Ctx, "/"), lab.direct.Watch(lab.Ctx, "/", clientv3.WithPrefix(), clientv3.WithRev(1))
	for i := range events {
		if lab.put(t, fmt.Sprint("/", i%7)); i%250 == 0 {
			lab.Gate.CutWatches(toxics.Match{Client: "writer"})
		}
	}
	NewWithT(t).Expect(receive(t, gated, events)).To(Equal(receive(t, direct, events)))
	NewWithT(t).Expect(len(lab.Calls(t, "watch"))).To(BeNumerically(">", 1))
}

func TestEtcdEventsAreHeldAndReleasedInOrder(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab := newEtcdLab(t, "")
	held, free := lab.watch(lab.Ctx, "/held/"), lab.watch(lab.Ctx, "/free/")
	hold := lab.Gate.HoldEvents(toxics.Match{Key: "/held/"})
	Must(lab.direct.Txn(lab.Ctx).Then(clientv3.OpPut("/held/a", ""), clientv3.OpPut("/held/b", "")).Commit())(t)
	lab.put(t, "/held/c", "/held/d", "/free/e")
	g.Expect(hold.Await(lab.Ctx, 4)).To(HaveLen(4))
	g.Expect(receive(t, free, 1)).To(Equal([]string{"/free/e@5"}))
	g.Expect(shown(t, lab.Site)).To(Equal([]string{"/free/e"}))

	Check(t, hold.ReleaseOne(lab.Ctx))
	g.Expect(receive(t, held, 2)).To(Equal([]string{"/held/a@2", "/held/b@2"}))
	g.Expect(hold.Await(lab.Ctx, 1)).To(HaveLen(2))
	Check(t, lab.gated.RequestProgress(lab.Ctx))
	Must(lab.gated.Get(lab.Ctx, "/"))(t)
	g.Consistently(held, silence).ShouldNot(Receive(), "a progress notice would claim the held events")

	hold.Release()
	lab.put(t, "/held/f")
	g.Expect(receive(t, held, 3)).To(Equal([]string{"/held/c@3", "/held/d@4", "/held/f@6"}))
}

func TestEtcdCoalesceLooksLikeACompaction(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab := newEtcdLab(t, "")
	held, free := lab.watch(lab.Ctx, "/held/"), lab.watch(lab.Ctx, "/free/")
	hold := lab.Gate.HoldEvents(toxics.Match{Key: "/held/"})
	lab.put(t, "/held/a", "/held/a")
	Must(hold.Await(lab.Ctx, 2))(t)
	hold.Coalesce()
	response := <-held
	g.Expect(response.Err()).To(MatchError(rpctypes.ErrCompacted))
	g.Expect(response.Events).To(BeEmpty())

	again := lab.watch(lab.Ctx, "/held/")
	lab.put(t, "/held/b", "/free/c")
	g.Expect(append(receive(t, again, 1), receive(t, free, 1)...)).To(Equal([]string{"/held/b@4", "/free/c@5"}))
}

func TestEtcdCutOfAnEndedWatchDoesNotFire(t *testing.T) {
	t.Parallel()
	lab := newEtcdLab(t, "")
	lab.watch(lab.Ctx, "/other/") // which keeps the stream open
	lab.put(t, "/a", "/a", "/a")
	Must(lab.direct.Compact(lab.Ctx, 4))(t)
	NewWithT(t).Expect(<-lab.gated.Watch(lab.Ctx, "/a", clientv3.WithRev(2))).To(HaveField("Canceled", true))
	lab.watch(lab.Ctx, "/later/") // The gate takes a stream's replies in turn.
	lab.Gate.CutWatches(toxics.Match{Key: "/a"})
	NewWithT(t).Expect(lab.History(t).Faults()).To(ConsistOf(HaveField("Fired", BeNil())))
}

func TestEtcdThrottlesWritesAlone(t *testing.T) {
	t.Parallel()
	lab := newEtcdLab(t, "")
	lab.Gate.FailEach(toxics.Match{}, toxics.Throttled)
	Must(lab.gated.Get(lab.Ctx, "/a"))(t)
	NewWithT(t).Expect(lab.gated.Put(lab.Ctx, "/a", "")).Error().To(MatchError(rpctypes.ErrTooManyRequests))
}

func TestEtcdConflictIsAFailedComparison(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newEtcdLab(t, "")
	lab.put(t, "/a", "/a")
	swap := func(revision int64) bool {
		return Must(lab.gated.Txn(lab.Ctx).If(clientv3.Compare(clientv3.ModRevision("/a"), "=", revision)).Then(clientv3.OpPut("/a", "y")).Commit())(t).Succeeded
	}
	lab.Gate.Fail(toxics.Match{}, toxics.Conflict)
	Must(lab.gated.Get(lab.Ctx, "/a"))(t)
	g.Expect(swap(2)).To(BeFalse())
	g.Expect(lab.History(t).Faults()[0].Fired).To(BeNil(), "a read and a stale write are passed over")
	g.Expect(swap(3)).To(BeFalse())
	g.Expect(lab.direct.Get(lab.Ctx, "/a")).To(HaveField("Kvs", ConsistOf(And(HaveField("Value", []byte("x")), HaveField("ModRevision", int64(4))))))
	g.Expect(swap(4)).To(BeTrue())

	lab.Gate.Fail(toxics.Match{}, toxics.ServerError)
	g.Expect(status.Code(errorOf(lab.gated.Get(lab.Ctx, "/a")))).To(Equal(codes.Internal))
}

func TestEtcdClientThatSyncsStaysBehindTheGate(t *testing.T) {
	t.Parallel()
	EachRuntime(t, func(t *testing.T, runtime string) {
		g, site := NewWithT(t), NewSite(t, runtime, Etcd)
		members := Must(site.Etcd(site.Ctx, fixtures.EtcdOptions{Members: 2}))(t).Members()
		Check(t, members[0].CatchUp(site.Ctx))
		client := Must(members[0].Client(site.Ctx, "writer"))(t)
		Check(t, client.Sync(site.Ctx))
		endpoints := client.Endpoints()
		Check(t, client.Sync(site.Ctx))
		g.Expect(client.Endpoints()).To(And(HaveLen(2), Equal(endpoints)))
		puts := 0
		g.Eventually(func() []history.Operation { // The client takes its endpoints in turn, once it has connected.
			Must(client.Put(site.Ctx, "/a", ""))(t)
			puts++
			return site.Calls(t, "put")
		}, Patience).Should(ContainElements(HaveField("Server", "m0"), HaveField("Server", "m1")))
		g.Expect(site.Calls(t, "put")).To(HaveLen(puts))
	})
}

func TestDeadEtcdMemberLooksDeadBehindTheGate(t *testing.T) {
	t.Parallel()
	g, site := NewWithT(t), NewSite(t, "", Etcd)
	member := Must(site.Etcd(site.Ctx, fixtures.EtcdOptions{}))(t).Members()[0]
	client := Must(member.Client(site.Ctx, "writer"))(t)
	reply, result := site.Gate.HoldReply(writes), make(chan error, 1)
	go func() { result <- errorOf(client.Put(site.Ctx, "/a", "")) }()
	Must(reply.Reached(site.Ctx))(t)

	kill := Must(toxics.Kill(site.Ctx, site.Recorder, member))(t)
	g.Eventually(client.ActiveConnection().GetState, Patience).Should(Equal(connectivity.TransientFailure))
	reply.Release()
	g.Expect(<-result).To(Succeed(), "the reply had left the member")
	Check(t, kill.Heal(site.Ctx))
	Must(client.Put(site.Ctx, "/b", ""))(t)
}
